"""A character-level transformer learns to spell out numbers, by predicting each next character."""

import numpy as np

import inkgrad
from inkgrad import Learner, nn, optim, plots

ONES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
ALPHABET = " .=0123456789efghinorstuvwxz"
LENGTH = 32  # "7378=seven three seven eight." and the others fit


def encode(lines):
    return np.array([[ALPHABET.index(letter) for letter in line.ljust(LENGTH + 1)] for line in lines])


def sentences(count):
    """(characters, the ones that follow them). Only the answer can be predicted, so the rest is marked -100."""
    numbers = [f"{number:04}" for number in np.random.default_rng(0).permutation(10_000)[:count]]
    lines = [f"{number}={' '.join(ONES[int(digit)] for digit in number)}." for number in numbers]
    tokens, places = encode(lines), np.arange(1, LENGTH + 1)
    in_answer = (places > 4) & (places < np.array([len(line) for line in lines])[:, None])
    return tokens[:, :-1], np.where(in_answer, tokens[:, 1:], -100)


class Block(nn.Module):
    def __init__(self, width, heads):
        self.norm, self.attention = nn.LayerNorm(width), nn.MultiheadAttention(width, heads)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        x = x + self.attention(self.norm(x), is_causal=True)[0]  # no character sees the ones after it
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self, width=64, heads=4, depth=2):
        self.letters = nn.Embedding(len(ALPHABET), width)
        self.positions = nn.Parameter(inkgrad.randn(LENGTH, width))
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(depth)), nn.LayerNorm(width))
        self.head = nn.Linear(width, len(ALPHABET))

    def forward(self, tokens):
        return self.head(self.blocks(self.letters(tokens) + self.positions))  # (n, LENGTH, letters)


def complete(learner, line):
    while not line.endswith(".") and len(line) <= LENGTH:
        logits = learner.as_model().outputs(encode([line])[:, :-1])[0]
        line += ALPHABET[logits[len(line) - 1].argmax()]
    return line


def main(epochs=5, samples=5000):
    train, valid = inkgrad.split(sentences(samples))
    model = Transformer()
    learner = Learner((train, valid), model, optim.AdamW(model.parameters()), metrics=inkgrad.accuracy, batch_size=32)
    learner.fit(epochs, lr=5e-3, schedule=optim.one_cycle)
    learner.save("transformer.safetensors")

    figure, axes = plots.blank(height=2.6)
    for row, tokens in enumerate(valid.x[:8].astype(int)):
        question = "".join(ALPHABET[token] for token in tokens[:5])
        axes.text(0, 0.9 - row / 8, complete(learner, question), family="monospace", size=12)
    axes.set_title("Numbers that it never saw, completed", loc="left")
    axes.set_axis_off()
    figure.savefig("transformer.png")
    return model, valid.x


if __name__ == "__main__":
    main()
