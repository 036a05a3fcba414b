"""A 784-512-10 network with dropout, trained by backpropagation in plain NumPy. inkgrad only loads the digits."""

import numpy as np

from inkgrad import datasets

HIDDEN, DROPOUT, LR, BATCH, EPOCHS = 512, 0.2, 0.2, 20, 5
Array = np.ndarray


def initial_weights(rng: np.random.Generator) -> list[Array]:
    """Dividing by sqrt(inputs) keeps each layer's outputs about as large as its inputs."""
    w1, w2 = (rng.standard_normal((n, m), np.float32) / n**0.5 for n, m in ((784, HIDDEN), (HIDDEN, 10)))
    return [w1, np.zeros(HIDDEN, np.float32), w2, np.zeros(10, np.float32)]


def loss_and_gradients(weights: list[Array], x: Array, labels: Array, kept: Array) -> tuple[float, list[Array]]:
    """For x of shape (n, 784). `kept` is (n, HIDDEN), and False where dropout silences a unit."""
    w1, b1, w2, b2 = weights
    z = x @ w1 + b1
    hidden = np.maximum(z, 0) * kept / (1 - DROPOUT)  # the survivors grow, so that the mean stays the same
    logits = hidden @ w2 + b2
    shifted = logits - logits.max(1, keepdims=True)  # the same softmax, and exp cannot overflow
    log_chances = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
    loss = -log_chances[np.arange(len(x)), labels].mean()

    # The same steps in reverse. Each dthing is the loss's gradient with respect to thing, and has its shape.
    dlogits = (np.exp(log_chances) - (labels[:, None] == np.arange(10))) / len(x)  # the loss is a mean
    dw2, db2 = hidden.T @ dlogits, dlogits.sum(0)
    dhidden = dlogits @ w2.T
    dz = dhidden * kept / (1 - DROPOUT) * (z > 0)  # the survivors' gradients grow too
    dw1, db1 = x.T @ dz, dz.sum(0)
    return float(loss), [dw1, db1, dw2, db2]


def train_epoch(weights: list[Array], x: Array, labels: Array, rng: np.random.Generator) -> float:
    """Update the weights in place, and return the mean loss."""
    total = 0.0
    for rows in np.split(rng.permutation(len(x)), range(BATCH, len(x), BATCH)):
        loss, gradients = loss_and_gradients(weights, x[rows], labels[rows], rng.random((len(rows), HIDDEN)) >= DROPOUT)
        total += loss * len(rows)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight -= LR * gradient
    return total / len(x)


def accuracy(weights: list[Array], x: Array, labels: Array) -> float:
    w1, b1, w2, b2 = weights  # no dropout here: it is for training alone
    return float(np.mean((np.maximum(x @ w1 + b1, 0) @ w2 + b2).argmax(1) == labels))


if __name__ == "__main__":
    data, rng = datasets.mnist(valid=10_000, shuffle=False), np.random.default_rng(0)
    parts = filter(None, (data.train, data.valid, data.test))
    train, valid, test = ((part.x.reshape(-1, 784) / np.float32(255), part.y) for part in parts)
    weights = initial_weights(rng)
    for epoch in range(1, EPOCHS + 1):
        loss = train_epoch(weights, *train, rng)
        print(f"epoch {epoch}  loss {loss:.4f}  validation accuracy {accuracy(weights, *valid):.2%}")
    print(f"training accuracy {accuracy(weights, *train):.2%}  test accuracy {accuracy(weights, *test):.2%}")
