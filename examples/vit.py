"""A vision transformer cuts each digit into patches, and lets every patch look at every other."""

import inkgrad
from inkgrad import Data, Learner, datasets, nn, optim, plots


class Block(nn.Module):
    def __init__(self, width, heads):
        self.norm, self.attention = nn.LayerNorm(width), nn.MultiheadAttention(width, heads)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x):
        h = self.norm(x)
        x = x + self.attention(h, h, h)[0]
        return x + self.mlp(x)


class ViT(nn.Module):
    def __init__(self, width=64, heads=4, patch=4, depth=2):
        self.embed = nn.Sequential(nn.Normalize(), nn.Conv2d(1, width, patch, stride=patch))
        self.positions = nn.Parameter(0.2 * inkgrad.randn((28 // patch) ** 2, width))
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(depth)), nn.LayerNorm(width))
        self.head = nn.Linear(width, 10)

    def forward(self, x):
        tokens = self.embed(x).reshape(-1, *self.positions.shape) + self.positions  # (n, patches, width)
        return self.head(self.blocks(tokens).mean(1))


def main(epochs=4, samples=48_000):
    mnist, model = datasets.mnist(), ViT()
    data = Data(mnist.train[:samples], mnist.valid[:samples])
    learner = Learner(data, model, optim.AdamW(model.parameters()))
    learner.fit(epochs, lr=4e-3, schedule=optim.one_cycle)
    learner.save("vit.safetensors")

    plots.learning_curves(learner).savefig("vit.png")
    return model, data.valid.x


if __name__ == "__main__":
    main()
