"""JAX with donated buffers: a jit for each step, or a whole epoch as one scan."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np

from inkgrad.files import cache_folder
from networks import FRAMEWORK, LR

relu, gelu, silu, exp = jax.nn.relu, jax.nn.gelu, jax.nn.silu, jnp.exp
permute, concatenate = jnp.transpose, jnp.concatenate
sigmoid, tanh, softplus = jax.nn.sigmoid, jnp.tanh, jax.nn.softplus
leaky_relu, log_softmax = jax.nn.leaky_relu, jax.nn.log_softmax
SPACE, CHANNELS = (1, 2), 3

jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "peers" / "jax"))
_rng, _keys = np.random.default_rng(0), []  # while a step is traced, `_keys` holds its random key


class Parameter:
    """Marks an attribute to be learned. While a step is traced, the attribute is the traced array."""

    def __init__(self, values):
        self.values = jnp.asarray(values, "float32")


class Statistic(Parameter):
    """One that `forward` updates."""


class Module:
    def __call__(self, *inputs):
        return self.forward(*inputs)

    def slots(self, kind):
        for name, part in vars(self).items():
            if type(part) is kind:
                yield self, name
            elif isinstance(part, Module):
                yield from part.slots(kind)


class Sequential(Module):
    def __init__(self, *layers):
        vars(self).update(zip(map(str, itertools.count()), layers, strict=False))

    def forward(self, x):
        for layer in vars(self).values():
            x = layer(x)
        return x


class Linear(Module):
    def __init__(self, *shape, bias=True):
        self.weight = Parameter(_rng.uniform(-1, 1, shape) / math.prod(shape[:-1]) ** 0.5)
        self.bias = Parameter(np.zeros(shape[-1])) if bias else 0

    def forward(self, x):
        return (x.reshape(-1, x.shape[-1]) @ self.weight + self.bias).reshape(*x.shape[:-1], -1)


class Conv2d(Linear):
    def __init__(self, inputs, outputs, size, stride=1, padding=0, bias=True):
        super().__init__(size, size, inputs, outputs, bias=bias)
        self.window = (stride, stride), [(padding, padding)] * 2

    def forward(self, x):
        layout = "NHWC", "HWIO", "NHWC"
        return jax.lax.conv_general_dilated(x, self.weight, *self.window, dimension_numbers=layout) + self.bias


class ConvTranspose2d(Conv2d):
    def forward(self, x):
        strides, margin = self.window[0], len(self.weight) - 1 - self.window[1][0][0]
        return jax.lax.conv_transpose(x, self.weight, strides, [(margin, margin)] * 2) + self.bias


class Embedding(Module):
    def __init__(self, *shape):
        self.weight = Parameter(_rng.normal(size=shape))

    def forward(self, tokens):
        return self.weight[tokens]


class LayerNorm(Module):
    def __init__(self, width):
        self.weight, self.bias = Parameter(np.ones(width)), Parameter(np.zeros(width))

    def forward(self, x):
        return jax.nn.standardize(x, -1) * self.weight + self.bias


class BatchNorm(LayerNorm):
    def __init__(self, channels):
        super().__init__(channels)
        self.running = Statistic([np.zeros(channels), np.ones(channels)])

    def forward(self, x):
        mean = x.mean((0, 1, 2))
        variance = (x * x).mean((0, 1, 2)) - mean * mean
        self.running += 0.1 * (jnp.stack([mean, variance]) - self.running)
        return (x - mean) * (jax.lax.rsqrt(variance + 1e-5) * self.weight) + self.bias


class LastStateOfGRU(Module):
    def __init__(self, inputs, width):
        self.width, self.from_input, self.from_state = width, Linear(inputs, 3 * width), Linear(width, 3 * width)

    def forward(self, x):
        def cell(h, projected):
            a, b = jnp.split(projected, 3, 1), jnp.split(self.from_state(h), 3, 1)
            reset, keep = jax.nn.sigmoid(a[0] + b[0]), jax.nn.sigmoid(a[1] + b[1])
            return (1 - keep) * jnp.tanh(a[2] + reset * b[2]) + keep * h, None

        return jax.lax.scan(cell, jnp.zeros((len(x), self.width)), self.from_input(x.swapaxes(0, 1)))[0]


def MaxPool2d(size):
    return lambda x: x.reshape(len(x), x.shape[1] // size, size, x.shape[2] // size, size, -1).max((2, 4))


def frozen(block):
    """A convolution and its BatchNorm, as constants."""
    for slot in [*block.slots(Parameter), *block.slots(Statistic)]:
        setattr(*slot, getattr(*slot).values)
    norm, (mean, variance) = block.norm, block.norm.running
    return lambda x: (block.conv(x) - mean) * (jax.lax.rsqrt(variance + 1e-5) * norm.weight) + norm.bias


def is_training():
    return True


def randn(*shape):
    _keys[0], key = jax.random.split(_keys[0])
    return jax.random.normal(key, shape)


def image(x):
    return x[..., None]


def flatten(x):
    return x.reshape(len(x), -1)


def unflatten(x, height, width):
    return x.reshape(len(x), height, width, -1)


def upsample(x):
    return x.repeat(2, 1).repeat(2, 2)


def attention(q, k, v, is_causal=False):
    scores = q @ k.swapaxes(2, 3) / q.shape[-1] ** 0.5
    return jax.nn.softmax(jnp.where(np.tri(q.shape[2]), scores, -1e30) if is_causal else scores) @ v


def binary_cross_entropy(logits, targets):
    return jax.nn.softplus(logits) - logits * targets


def cross_entropy(logits, labels, ignore_index=None):
    total = -(jax.nn.one_hot(labels, logits.shape[-1]) * jax.nn.log_softmax(logits)).sum()
    return total / (len(labels) if ignore_index is None else (labels != ignore_index).sum())


def mse_loss(predictions, targets):
    return ((predictions - targets) ** 2).mean()


def adam(weights, moments, gradients, count):
    means = [m + 0.1 * (g - m) for m, g in zip(moments[0], gradients, strict=True)]
    squares = [v + 0.001 * (g * g - v) for v, g in zip(moments[1], gradients, strict=True)]
    first, second = LR / (1 - 0.9**count), 1 / (1 - 0.999**count)
    updated = [w - first * m / (jnp.sqrt(v * second) + 1e-8) for w, m, v in zip(weights, means, squares, strict=True)]
    return updated, (means, squares)


def fill(slots, arrays):
    for slot, values in zip(slots, arrays, strict=True):
        setattr(*slot, values)


def start(slots):
    """Their values, and Adam's moments for them."""
    weights = [getattr(*slot).values for slot in slots]
    return weights, tuple([jnp.zeros_like(w) for w in weights] for _ in range(2))


def trainer(case):
    network = case.network()
    learned, running = list(network.slots(Parameter)), list(network.slots(Statistic))

    def loss_of(weights, statistics, x, y):
        fill(learned + running, weights + statistics)
        return case.loss(network(x), y), [getattr(*slot) for slot in running]

    def update(state, x, y, count):
        (weights, moments), statistics = state
        (loss, statistics), gradients = jax.value_and_grad(loss_of, has_aux=True)(weights, statistics, x, y)
        return (adam(weights, moments, gradients, count), statistics), loss

    return epochs(case, update, (start(learned), start(running)[0]))


def game(case):
    gan = case.network()
    generator, critic = list(gan.generator.slots(Parameter)), list(gan.critic.slots(Parameter))

    def update(state, x, y, count):
        drawing, judging = state
        drawn, backward = jax.vjp(lambda weights: fill(generator, weights) or gan.draw(len(x)), drawing[0])
        gradients = jax.grad(lambda weights: fill(critic, weights) or gan.critic_loss(x, drawn))(judging[0])
        judging = adam(*judging, gradients, count)
        fill(critic, judging[0])
        loss, gradient = jax.value_and_grad(gan.generator_loss)(drawn)
        return (adam(*drawing, *backward(gradient), count), judging), loss

    return epochs(case, update, (start(generator), start(critic)))


def epochs(case, update, first):
    state, (x, y) = (first, jnp.int32(1)), map(jnp.asarray, case.samples())

    def step(state, rows, x, y):
        held, count = state
        _keys[:] = [jax.random.fold_in(jax.random.key(0), count)]
        held, loss = update(held, x[rows], y[rows], count)
        return (held, count + 1), loss

    def scan(state, order, x, y):
        state, losses = jax.lax.scan(lambda state, rows: step(state, rows, x, y), state, order)
        return state, losses[-1]

    run = jax.jit(scan if FRAMEWORK == "jax_scan" else step, donate_argnums=0)

    def epoch():
        nonlocal state
        for rows in [case.batches(_rng)] if FRAMEWORK == "jax_scan" else case.batches(_rng):
            state, loss = run(state, rows, x, y)
        return float(loss)

    return epoch
