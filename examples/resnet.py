"""A small residual network: each block learns what to add to its input."""

import inkgrad
from inkgrad import Data, Learner, datasets, nn, optim, plots


def conv_norm(inputs, outputs, size=3, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm(outputs))


class Residual(nn.Module):
    def __init__(self, inputs, outputs, stride=1):
        self.change = nn.Sequential(conv_norm(inputs, outputs, 3, stride), nn.ReLU(), conv_norm(outputs, outputs))
        same_shape = stride == 1 and inputs == outputs
        self.shortcut = nn.Identity() if same_shape else conv_norm(inputs, outputs, 1, stride)

    def forward(self, x):
        return nn.relu(self.change(x) + self.shortcut(x))


def resnet(width=16):
    return nn.Sequential(
        nn.Normalize(),
        conv_norm(1, width),
        nn.ReLU(),
        Residual(width, width),  # 28 x 28
        Residual(width, 2 * width, stride=2),  # 14 x 14
        Residual(2 * width, 4 * width, stride=2),  # 7 x 7
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * width, 10),
    )


def main(epochs=2, samples=48_000):
    mnist, model = datasets.mnist(), resnet()
    data = Data(mnist.train[:samples], mnist.valid[:samples])
    learner = Learner(data, model, optim.AdamW(model.parameters()), augment=inkgrad.Augment(shift=2))
    learner.fit(epochs, lr=1e-2, schedule=optim.one_cycle)
    learner.save("resnet.safetensors")

    plots.mistakes(learner, data.valid).savefig("resnet.png")
    return model, data.valid.x


if __name__ == "__main__":
    main()
