"""Seven networks as their authors would write them: a class with a `forward`. Each takes (n, 28, 28)."""

import numpy as np

from networks import Case, kit


class MLP(kit.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = kit.Linear(784, width), kit.Linear(width, width // 2)
        self.head = kit.Linear(width // 2, 10)

    def forward(self, x):
        return self.head(kit.relu(self.second(kit.relu(self.first(x.reshape(-1, 784))))))


class VAE(kit.Module):
    """Its output is each image's loss, the negative evidence lower bound."""

    def __init__(self, width, latent):
        super().__init__()
        self.encode = kit.Linear(784, width)
        self.mean, self.log_variance = kit.Linear(width, latent), kit.Linear(width, latent)
        self.decode, self.draw = kit.Linear(latent, width), kit.Linear(width, 784)

    def forward(self, x):
        x = x.reshape(-1, 784)
        h = kit.relu(self.encode(x))
        mean, log_variance = self.mean(h), self.log_variance(h)
        z = mean + kit.exp(0.5 * log_variance) * kit.randn(*mean.shape) if kit.is_training() else mean
        logits = self.draw(kit.relu(self.decode(z)))
        divergence = 0.5 * (mean**2 + kit.exp(log_variance) - 1 - log_variance).sum(1)
        return kit.binary_cross_entropy(logits, x).sum(1) + divergence


class ConvNorm(kit.Module):
    def __init__(self, inputs, outputs, size=3, stride=1):
        super().__init__()
        self.conv = kit.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        self.norm = kit.BatchNorm(outputs)

    def forward(self, x):
        return self.norm(self.conv(x))


class Residual(kit.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.first, self.second = ConvNorm(inputs, outputs, 3, stride), ConvNorm(outputs, outputs)
        self.shortcut = ConvNorm(inputs, outputs, 1, stride) if stride > 1 else None

    def forward(self, x):
        return kit.relu(self.second(kit.relu(self.first(x))) + (x if self.shortcut is None else self.shortcut(x)))


class ResNet(kit.Module):
    def __init__(self, width):
        super().__init__()
        self.stem = ConvNorm(1, width)
        blocks = Residual(width, width, 1), Residual(width, 2 * width, 2), Residual(2 * width, 4 * width, 2)
        self.blocks, self.head = kit.Sequential(*blocks), kit.Linear(4 * width, 10)

    def forward(self, x):
        return self.head(self.blocks(kit.relu(self.stem(kit.image(x)))).mean(kit.SPACE))


class TwoConvs(kit.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.second = kit.Conv2d(inputs, outputs, 3, 1, 1), kit.Conv2d(outputs, outputs, 3, 1, 1)

    def forward(self, x):
        return kit.relu(self.second(kit.relu(self.first(x))))


class UNet(kit.Module):
    def __init__(self, width):
        super().__init__()
        self.down1, self.down2 = TwoConvs(1, width), TwoConvs(width, 2 * width)
        self.bottom, self.pool = TwoConvs(2 * width, 4 * width), kit.MaxPool2d(2)
        self.up2, self.up1 = TwoConvs(6 * width, 2 * width), TwoConvs(3 * width, width)
        self.head = kit.Conv2d(width, 1, 1)

    def forward(self, x):
        full = self.down1(kit.image(x))
        half = self.down2(self.pool(full))
        x = self.bottom(self.pool(half))
        x = self.up2(kit.concatenate([kit.upsample(x), half], kit.CHANNELS))
        x = self.up1(kit.concatenate([kit.upsample(x), full], kit.CHANNELS))
        return self.head(x).reshape(-1, 28, 28)


class Encoder(kit.Module):
    def __init__(self, width, heads, growth=2, is_causal=False):
        super().__init__()
        self.options = {"is_causal": True} if is_causal else {}
        self.heads, self.norm1, self.norm2 = heads, kit.LayerNorm(width), kit.LayerNorm(width)
        self.qkv, self.out = kit.Linear(width, 3 * width), kit.Linear(width, width)
        self.up, self.down = kit.Linear(width, growth * width), kit.Linear(growth * width, width)

    def forward(self, x):
        n, tokens, width = x.shape
        qkv = self.qkv(self.norm1(x)).reshape(n, tokens, 3, self.heads, width // self.heads)
        q, k, v = kit.permute(qkv, (2, 0, 3, 1, 4))  # each (n, heads, tokens, a head's width)
        mixed = kit.attention(q, k, v, **self.options)
        x = x + self.out(kit.permute(mixed, (0, 2, 1, 3)).reshape(n, tokens, width))
        return x + self.down(kit.gelu(self.up(self.norm2(x))))


class ViT(kit.Module):
    def __init__(self, width, heads, patch, depth):
        super().__init__()
        self.patch, self.embed = patch, kit.Linear(patch**2, width)
        self.positions = kit.Parameter(np.random.default_rng(0).normal(0, 0.02, ((28 // patch) ** 2, width)))
        self.blocks = kit.Sequential(*(Encoder(width, heads) for _ in range(depth)))
        self.norm, self.head = kit.LayerNorm(width), kit.Linear(width, 10)

    def forward(self, x):
        side, patch = 28 // self.patch, self.patch
        patches = kit.permute(x.reshape(-1, side, patch, side, patch), (0, 1, 3, 2, 4)).reshape(-1, side**2, patch**2)
        return self.head(self.norm(self.blocks(self.embed(patches) + self.positions)).mean(1))


class RowGRU(kit.Module):
    """Reads an image row by row."""

    def __init__(self, width):
        super().__init__()
        self.last_state, self.head = kit.LastStateOfGRU(28, width), kit.Linear(width, 10)

    def forward(self, x):
        return self.head(self.last_state(x))


class Gated(kit.Module):
    def __init__(self, width):
        super().__init__()
        self.norm, self.down = kit.LayerNorm(width), kit.Linear(2 * width, width)
        self.gate, self.up = kit.Linear(width, 2 * width), kit.Linear(width, 2 * width)

    def forward(self, x):
        h = self.norm(x)
        return x + self.down(kit.silu(self.gate(h)) * self.up(h))


class GatedMLP(kit.Module):
    def __init__(self, width, depth):
        super().__init__()
        self.embed, self.head = kit.Linear(784, width), kit.Linear(width, 10)
        self.blocks = kit.Sequential(*(Gated(width) for _ in range(depth)))

    def forward(self, x):
        return self.head(self.blocks(self.embed(x.reshape(-1, 784))))


def mean(losses, labels):
    return losses.mean()


def strong_ink(x, y):
    return x, (x > 0.5).astype(np.float32)


CASES = {
    "mlp": Case(lambda: MLP(256), 128, 300, kit.cross_entropy),
    "vae": Case(lambda: VAE(400, 20), 128, 100, mean),
    "resnet": Case(lambda: ResNet(16), 64, 16, kit.cross_entropy),
    "unet": Case(lambda: UNet(16), 32, 12, kit.mse_loss, strong_ink),
    "vit": Case(lambda: ViT(64, 4, 4, 2), 64, 20, kit.cross_entropy),
    "gru": Case(lambda: RowGRU(128), 64, 40, kit.cross_entropy),
    "gated": Case(lambda: GatedMLP(128, 3), 128, 100, kit.cross_entropy),
}
# Nothing was tuned to these.
UNTUNED = {
    "mlp": Case(lambda: MLP(600), 50, 300, kit.cross_entropy),
    "vae": Case(lambda: VAE(256, 12), 200, 100, mean),
    "resnet": Case(lambda: ResNet(24), 40, 16, kit.cross_entropy),
    "unet": Case(lambda: UNet(12), 50, 12, kit.mse_loss, strong_ink),
    "vit": Case(lambda: ViT(96, 3, 7, 3), 100, 16, kit.cross_entropy),
    "gru": Case(lambda: RowGRU(72), 100, 40, kit.cross_entropy),
    "gated": Case(lambda: GatedMLP(200, 2), 80, 100, kit.cross_entropy),
}
