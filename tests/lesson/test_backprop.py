import numpy as np
import pytest

from inkgrad import Tensor, nn
from inkgrad.lesson import backprop


def test_the_gradients_by_hand_are_the_librarys(mnist, rng):
    x, labels = mnist.train.x[:17].reshape(-1, 784) / np.float32(255), mnist.train.y[:17]
    weights = [weight + rng.normal(0, 0.05, weight.shape).astype("f4") for weight in backprop.initial_weights(rng)]
    dropout, key = nn.Dropout(backprop.DROPOUT), np.array([5, 0])
    network = nn.Sequential(nn.Linear(784, backprop.HIDDEN), nn.ReLU(), dropout, nn.Linear(backprop.HIDDEN, 10))
    for parameter, weight in zip(network.parameters(), weights, strict=True):
        parameter.data = weight
    with nn.training(key):
        kept = dropout(Tensor(np.ones((17, backprop.HIDDEN), "f4"))).data > 0
    with nn.training(key):  # the same key drops the same units
        expected = nn.cross_entropy(network(x), labels)
    expected.backward()

    loss, gradients = backprop.loss_and_gradients(weights, x, labels, kept)
    assert 0.7 < kept.mean() < 0.9
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    for gradient, parameter in zip(gradients, network.parameters(), strict=True):
        np.testing.assert_allclose(gradient, parameter.grad, rtol=1e-4, atol=1e-6)


def test_it_learns(mnist, rng):
    (x, labels), weights = mnist.train[:4000], backprop.initial_weights(rng)
    x = x.reshape(-1, 784) / np.float32(255)
    assert backprop.train_epoch(weights, x[:3003], labels[:3003], rng) < 0.8
    assert backprop.accuracy(weights, x[3003:], labels[3003:]) > 0.75
