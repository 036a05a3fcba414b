"""A GRU reads a digit one row at a time, and makes up its mind on the way down."""

from inkgrad import Data, Learner, datasets, nn, optim, plots


class RowReader(nn.Module):
    def __init__(self, width=128):
        self.scale, self.gru, self.head = nn.Normalize(), nn.GRU(28, width), nn.Linear(width, 10)

    def forward(self, x):
        _, last = self.gru(self.scale(x))  # an image is 28 steps of 28 numbers
        return self.head(last[-1])

    def after_each_row(self, x):
        states, _ = self.gru(self.scale(x))
        return nn.softmax(self.head(states))  # (n, rows, classes)


def main(epochs=3, samples=48_000):
    mnist, model = datasets.mnist(), RowReader()
    data = Data(mnist.train[:samples], mnist.valid[:samples])
    # Gradients that pass through many steps can explode, so their length is limited.
    learner = Learner(data, model, optim.Adam(model.parameters(), max_grad_norm=1.0))
    learner.fit(epochs, lr=1e-2, schedule=optim.one_cycle)
    learner.save("gru.safetensors")

    images = data.valid.x[:3]
    figure, axes = plots.blank(6, width=1.7, height=2.2)
    for image, chances, left, right in zip(
        images, model.after_each_row(images).numpy(), axes[::2], axes[1::2], strict=True
    ):
        left.imshow(image, cmap="gray", aspect="auto")
        left.set_axis_off()
        right.imshow(chances, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        right.set(xticks=range(10), yticks=[], title="belief by row")
        right.grid(False)
    figure.savefig("gru.png")
    return model, data.valid.x


if __name__ == "__main__":
    main()
