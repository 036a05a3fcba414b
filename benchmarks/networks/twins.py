"""For the peers: the networks of examples/ that suite.py does not have."""

import numpy as np

from networks import kit
from networks.suite import ConvNorm, Encoder


class Autoencoder(kit.Module):
    def __init__(self, width, latent):
        super().__init__()
        self.down1, self.down2 = kit.Conv2d(1, width, 3, 2, 1), kit.Conv2d(width, 2 * width, 3, 2, 1)
        self.encode, self.decode = kit.Linear(98 * width, latent), kit.Linear(latent, 98 * width)
        self.up2, self.up1 = kit.ConvTranspose2d(2 * width, width, 4, 2, 1), kit.ConvTranspose2d(width, 1, 4, 2, 1)

    def forward(self, x):
        code = self.encode(kit.flatten(kit.relu(self.down2(kit.relu(self.down1(kit.image(x)))))))
        x = kit.unflatten(kit.relu(self.decode(code)), 7, 7)
        return kit.sigmoid(self.up1(kit.relu(self.up2(x)))).reshape(-1, 28, 28)


class Player(kit.Module):
    def __init__(self, inputs, width, outputs):
        super().__init__()
        self.first, self.second = kit.Linear(inputs, width), kit.Linear(width, width)
        self.head = kit.Linear(width, outputs)

    def forward(self, x):
        return self.head(kit.leaky_relu(self.second(kit.leaky_relu(self.first(x), 0.2)), 0.2))


class GAN(kit.Module):
    def __init__(self, width):
        super().__init__()
        self.generator, self.critic = Player(64, width, 784), Player(784, width, 1)

    def draw(self, count):
        return kit.tanh(self.generator(kit.randn(count, 64)))

    def critic_loss(self, images, drawn):
        real = images.reshape(-1, 784) * 2 - 1
        return kit.softplus(-self.critic(real)).mean() + kit.softplus(self.critic(drawn)).mean()

    def generator_loss(self, drawn):
        return kit.softplus(-self.critic(drawn)).mean()


class Transformer(kit.Module):
    def __init__(self, width, heads, depth):
        super().__init__()
        self.letters = kit.Embedding(28, width)
        self.positions = kit.Parameter(np.random.default_rng(0).normal(size=(32, width)))
        self.blocks = kit.Sequential(*(Encoder(width, heads, 4, is_causal=True) for _ in range(depth)))
        self.norm, self.head = kit.LayerNorm(width), kit.Linear(width, 28)

    def forward(self, tokens):
        return self.head(self.norm(self.blocks(self.letters(tokens) + self.positions)))


def next_letters(logits, labels):
    return kit.cross_entropy(logits.reshape(-1, 28), labels.reshape(-1), ignore_index=-100)


class Convolutional(kit.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = kit.Conv2d(1, width, 5), kit.Conv2d(width, 2 * width, 5)
        self.pool, self.head = kit.MaxPool2d(2), kit.Linear(32 * width, 10)

    def forward(self, x):  # pooling first gives the same, with less work
        x = kit.relu(self.pool(self.first(kit.image(x))))
        return self.head(kit.flatten(kit.relu(self.pool(self.second(x)))))


class Student(kit.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.head = kit.Linear(784, width), kit.Linear(width, 10)

    def forward(self, x):
        return self.head(kit.relu(self.first(x.reshape(-1, 784))))


def imitation(logits, teacher_logits):
    student, teacher = kit.log_softmax(logits / 4, -1), kit.log_softmax(teacher_logits / 4, -1)
    return (kit.exp(teacher) * (teacher - student)).sum() * (16 / len(logits))


class FrozenBody(Convolutional):
    def __init__(self, width):
        super().__init__(width)
        self.first, self.second = kit.frozen(ConvNorm(1, width)), kit.frozen(ConvNorm(width, 2 * width))
        self.head = kit.Linear(98 * width, 5)
