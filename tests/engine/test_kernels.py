"""The float32 kernels against float64 NumPy, on awkward sizes."""

import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

import inkgrad
from inkgrad import Tensor, nn, optim
from inkgrad.autograd import convolution, normalization, trace
from inkgrad.kernels import indexing
from inkgrad.kernels.products import winograd
from inkgrad.kernels.runtime.views import constant

awkward = st.sampled_from([1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 47, 48, 63, 64, 65, 100, 129, 257])
small = st.integers(1, 4)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def leaves(*arrays):
    return [Tensor(array, requires_grad=True) for array in arrays]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=2e-5 * max(1, np.abs(expected).max()))


@given(awkward, awkward, awkward, st.sampled_from([False, 0.8, -0.3, -2]), st.booleans())
@example(64, 784, 128, True, False)
@example(2100, 70, 5, True, False)
@example(5, 2100, 300, False, True)
@example(600, 600, 200, False, False)
def test_linear(n, inputs, outputs, sparse, relu):
    """`sparse` sets how many inputs are zero, which decides the tile."""
    x, w, b = normal(n, inputs) * (normal(n, inputs, seed=1) > sparse), normal(inputs, outputs, seed=2), normal(outputs)
    tensors, dy = leaves(x, w, b), normal(n, outputs, seed=3)

    @inkgrad.compile
    def step(x, w, b):
        y = (x @ w + b).relu() if relu else x @ w + b
        y.backward(dy)
        return y

    y, scaled = step(*tensors), x.astype(float)
    assert_close(y.data, np.maximum(scaled @ w + b, 0 if relu else -np.inf))
    dz = dy.astype(float) * ((y.data > 0) | (not relu))
    for tensor, expected in zip(tensors, (dz @ w.T, scaled.T @ dz, dz.sum(0)), strict=True):
        assert_close(tensor.grad, expected)


@given(awkward, st.sampled_from([256, 300, 784]), awkward, st.sampled_from([0, 7, 255]))
def test_standardised_pixels_keep_their_values_when_the_background_is_skipped(n, inputs, outputs, background):
    pixels = np.where(normal(n, inputs) > 0.9, np.abs(normal(n, inputs, seed=1)) * 60, background).astype(np.uint8)
    (w,), dy, scaled = leaves(normal(inputs, outputs)), normal(n, outputs), (pixels - 33.0) / 79
    y = inkgrad.compile(lambda: nn.Normalize(33, 79)(pixels) @ w)()
    y.backward(dy)
    assert_close(y.data, scaled @ w.data)
    assert_close(w.grad, scaled.T @ dy)


@given(awkward, awkward)
def test_linear_on_raw_pixels(n, inputs):
    pixels, w = np.clip(normal(n, inputs) * 200 - 100, 0, 255).astype(np.uint8), normal(inputs, 5)
    assert_close((Tensor(pixels) @ Tensor(w)).data, pixels.astype(float) @ w)


def windows(x, size, stride):
    """(n, rows, columns, channels, *size)"""
    return sliding_window_view(x, size, (1, 2), writeable=True)[:, :: stride[0], :: stride[1]]


def spread(values, shape, size, stride):
    """The adjoint of `windows`."""
    total = np.zeros(shape)
    for i, j in np.ndindex(size):
        windows(total, size, stride)[..., i, j] += values[..., i, j]
    return total


def max_pool(x, size, stride):
    """The maxima, and a function from their gradient to x's."""
    seen = windows(x, size, stride)
    first = np.eye(size[0] * size[1])[seen.reshape(*seen.shape[:4], -1).argmax(-1)].reshape(seen.shape)
    return seen.max((4, 5)), lambda dy: spread(first * dy[..., None, None], x.shape, size, stride)


@given(
    n=small,
    extra=st.tuples(st.integers(3, 12), st.integers(3, 12)),
    inputs=st.sampled_from([1, 3, 8, 16, 17, 32]),
    outputs=st.sampled_from([1, 5, 16, 33, 48, 70]),
    size=st.tuples(st.integers(1, 5), st.integers(1, 5)),
    stride=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    padding=st.tuples(st.integers(0, 3), st.integers(0, 3)),
    fused=st.booleans(),
)
@example(9, (23, 23), 1, 16, (5, 5), (1, 1), (0, 0), True)
@example(9, (30, 40), 16, 32, (3, 3), (1, 1), (1, 1), True)
@example(9, (30, 40), 16, 32, (3, 3), (1, 1), (1, 1), False)
def test_convolution(n, extra, inputs, outputs, size, stride, padding, fused):
    with mock.patch.object(winograd, "pays", return_value=False):
        check_convolution(n, extra, inputs, outputs, size, stride, padding, fused)


@given(
    n=st.integers(1, 11),
    extra=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    inputs=st.sampled_from([1, 3, 16, 17, 40]),
    outputs=st.sampled_from([1, 5, 16, 33, 70]),
    padding=st.tuples(st.integers(0, 3), st.integers(0, 3)),
    fused=st.booleans(),
)
@example(35, (37, 41), 33, 35, (1, 1), False)  # several chunks in each lane
@example(1, (140, 130), 2, 3, (1, 0), False)  # more squares than one task takes
def test_winograd_convolution(n, extra, inputs, outputs, padding, fused):
    with mock.patch.object(winograd, "pays", return_value=True):
        # It rounds ten times more than the direct way, which in float32 would now and then change a pool's winner.
        check_convolution(n, extra, inputs, outputs, (3, 3), (1, 1), padding, fused, "f8" if fused else "f4")


def check_convolution(n, extra, inputs, outputs, size, stride, padding, fused, dtype="f4"):
    x = normal(n, size[0] + extra[0], size[1] + extra[1], inputs)
    w, b = normal(*size, inputs, outputs), normal(outputs)
    tensors = leaves(*(array.astype(dtype) for array in (x, w, b)))
    trace.memory.forget()  # or a graph that took the other way would be used again

    @inkgrad.compile
    def step():
        y = convolution.conv2d(*tensors, stride, padding)
        y = nn.max_pool2d(y.relu(), 2) if fused else y
        y.backward(normal(*y.shape))
        return y

    dy = normal(*(y := step()).shape)
    trace.memory.forget()

    padded = np.pad(x.astype(float), [(0, 0), (padding[0],) * 2, (padding[1],) * 2, (0, 0)])
    patches = windows(padded, size, stride)
    expected, dz = np.einsum("nyxcij,ijco->nyxo", patches, w, optimize=True) + b, dy
    if fused:
        expected, unpool = max_pool(expected, (2, 2), (2, 2))
        expected, dz = np.maximum(expected, 0), unpool(dy * (expected > 0))
    assert_close(y.data, expected)
    dpadded = spread(np.einsum("nyxo,ijco->nyxcij", dz, w, optimize=True), padded.shape, size, stride)
    assert_close(tensors[0].grad, dpadded[:, padding[0] :, padding[1] :][:, : x.shape[1], : x.shape[2]])
    assert_close(tensors[1].grad, np.einsum("nyxcij,nyxo->ijco", patches, dz, optimize=True))
    assert_close(tensors[2].grad, dz.sum((0, 1, 2), float))


@given(small, awkward, st.tuples(small, small), st.tuples(small, small))
def test_pooling(n, channels, size, stride):
    x = normal(n, 7, 9, channels).round(1)  # with ties
    largest, mean = leaves(x, x)
    y, average = convolution.max_pool2d(largest, size, stride), convolution.avg_pool2d(mean, size, stride)
    y.backward(dy := normal(*y.shape))
    average.backward(dy)
    expected, unpool = max_pool(x, size, stride)
    assert_close(y.data, expected)
    assert_close(largest.grad, unpool(dy))
    assert_close(average.data, windows(x, size, stride).mean((4, 5), float))
    assert_close(mean.grad, spread(dy[..., None, None] * np.full(size, 1 / np.prod(size)), x.shape, size, stride))


@given(awkward.filter(lambda n: n > 3), awkward)
@example(5000, 20)
def test_batch_norm(n, channels):
    x, w, b = normal(n, channels) + 10, normal(channels), normal(channels, seed=1)
    tensors, running = leaves(x, w, b), (Tensor(np.zeros(channels, "f4")), Tensor(np.ones(channels, "f4")))
    with nn.training():
        y = normalization.batch_norm(*tensors, *running)
    y.backward(dy := normal(n, channels, seed=2))
    deviation = np.sqrt(x.var(0, float) + 1e-5)
    unit = (x - x.mean(0, float)) / deviation
    assert_close(y.data, unit * w + b)
    assert_close(running[0].data, 0.1 * x.mean(0, float))
    assert_close(running[1].data, 0.9 + 0.1 * x.var(0, float, ddof=1))
    assert_close(tensors[0].grad, w / deviation * (dy - dy.mean(0) - unit * (dy * unit).mean(0)))
    assert_close(tensors[1].grad, (dy * unit).sum(0))
    assert_close(tensors[2].grad, dy.sum(0, float))


@given(awkward, awkward, st.sampled_from([0, 0.1]), st.sampled_from([1, 1000]))
def test_cross_entropy_is_exact_even_for_huge_logits(n, classes, smoothing, size):
    (logits,), labels = leaves(normal(n, classes) * size), np.arange(n) * 7 % classes
    loss = nn.cross_entropy(logits, labels, smoothing)
    loss.backward()
    target = np.eye(classes)[labels] * (1 - smoothing) + smoothing / classes
    assert_close(loss.data, -(target * special.log_softmax(logits.data.astype(float), 1)).sum(1).mean())
    assert_close(logits.grad * n, special.softmax(logits.data.astype(float), 1) - target)


@given(awkward, awkward)
def test_squared_error(n, width):
    (a,), b = leaves(normal(n, width)), normal(n, width, seed=1)
    loss = nn.mse_loss(a, b)
    loss.backward()
    assert_close(loss.data, np.mean((a.data.astype(float) - b) ** 2))
    assert_close(a.grad * a.size, 2 * (a.data - b))


@given(st.lists(st.integers(1, 2), max_size=3), st.integers(5, 6))
def test_ctc_equals_the_sum_over_every_path(label, frames):
    logits = normal(1, 7, 3, seed=len(label)) * 3
    chances = special.softmax(logits[0].astype(float), 1)
    total = sum(
        chances[range(frames), path].prod()
        for path in itertools.product(range(3), repeat=frames)
        if [c for c, _ in itertools.groupby(path) if c] == label
    )
    loss = nn.ctc_loss(logits, [label + [-1] * (4 - len(label))], [frames])
    assert_close(loss.data, -np.log(total) / max(len(label), 1))


@given(small, awkward, awkward)
def test_moving_and_elementwise_kernels(n, height, width):
    a, b = normal(n, height, width), normal(n, height, width, seed=1)
    x = Tensor(a)
    np.testing.assert_array_equal(x.mT.data, a.swapaxes(1, 2))
    np.testing.assert_array_equal((x * 3 + b[0] / b[:, :, :1]).data, a * 3 + b[0] / b[:, :, :1])
    np.testing.assert_array_equal(x.relu().data, np.maximum(a, 0))
    np.testing.assert_array_equal(x.pad(((0, 0), (1, 2), (3, 0))).data, np.pad(a, ((0, 0), (1, 2), (3, 0))))
    for axis in (0, 1, 2, (0, 1), (1, 2), (0, 2), None):
        assert_close(x.sum(axis).data, a.sum(axis, float))
        np.testing.assert_array_equal(x.max(axis).data, a.max(axis))


@pytest.mark.parametrize("shape, axis", [((3_000_017,), 0), ((300_001, 3), 0), ((2, 100_003), 1)])
def test_long_sums_keep_their_digits(shape, axis):
    x = normal(*shape) + 10
    np.testing.assert_allclose(Tensor(x).sum(axis).data, x.sum(axis, float), rtol=3e-6)


@pytest.mark.parametrize("name", ["exp", "log", "log1p", "sin", "cos", "erf", "sqrt"])
def test_float32_functions_are_right_to_their_last_digits(name):
    sizes = np.geomspace(1e-36, 80 if name == "exp" else 1e6, 20_000)
    x = np.float32([*sizes, *-sizes, *np.linspace(-6, 6, 5000), 0, -1, 1e-42, 200, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        exact = getattr(special if name == "erf" else np, name)(x.astype(float)).astype("f4")
    near_zeros = 2e-7 * np.abs(x).clip(0, 1) if name in ("sin", "cos") else 1e-44
    ours = getattr(Tensor(x), name)().data
    assert (np.isclose(ours, exact, rtol=6e-7, atol=np.nan_to_num(near_zeros), equal_nan=True)).all()


@pytest.mark.parametrize("layer, exact", [(nn.Tanh(), np.tanh), (nn.Sigmoid(), special.expit)])
@given(size=awkward, spread=st.sampled_from([1e-9, 1e-3, 1, 10, 1e30]))
@example(size=70_001, spread=5)
def test_curves_keep_their_digits_near_zero_and_in_the_tails(layer, exact, size, spread):
    x = np.r_[normal(size) * spread, np.float32([0, np.inf, -np.inf, np.nan])]
    np.testing.assert_allclose(layer(x).data, exact(x.astype(float)), rtol=2e-5, atol=5e-18)
    np.testing.assert_allclose(layer(x).data, exact(x.astype(float)), rtol=0, atol=4e-7)


@given(awkward, st.sampled_from([0, 0.9]), st.sampled_from([0, 0.1]), st.booleans())
@example(70_001, 0.9, 0.1, False)
def test_sgd(size, momentum, decay, nesterov):
    weights, expected, velocity = nn.Parameter(normal(size)), normal(size).astype(float), 0
    optimizer = optim.SGD([weights], 0.1, momentum, decay, nesterov=nesterov)
    for step in range(3):
        weights.grad = normal(size, seed=step + 1)
        optimizer.step()
        gradient = weights.grad + decay * expected
        velocity = momentum * velocity + gradient
        expected -= 0.1 * (gradient + momentum * velocity if nesterov else velocity)
    assert_close(weights.data, expected)


@given(awkward, st.sampled_from([optim.Adam, optim.AdamW]))
@example(70_001, optim.Adam)
def test_adam(size, kind):
    weights, expected, mean, square = nn.Parameter(normal(size)), normal(size).astype(float), 0, 0
    optimizer = kind([weights], 0.01, (0.8, 0.95), eps=1e-3, weight_decay=0.1)
    for step in range(1, 4):
        weights.grad = normal(size, seed=step)
        optimizer.step()
        gradient = weights.grad + (0.1 * expected if kind is optim.Adam else 0)
        expected *= 1 if kind is optim.Adam else 1 - 0.01 * 0.1
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        expected -= 0.01 * mean / (1 - 0.8**step) / (np.sqrt(square / (1 - 0.95**step)) + 1e-3)
    assert_close(weights.data, expected)


@pytest.mark.parametrize("shape", [(33, 47), (257, 32), (3, 3, 17, 65)])
def test_muon_follows_the_singular_value_decomposition(shape):
    weights, expected, velocity = nn.Parameter(normal(*shape)), normal(*shape).astype(float), 0
    optimizer = optim.Muon([weights], 0.5, 0.8, weight_decay=0.1)
    for step in range(1, 4):
        weights.grad = normal(*shape, seed=step)
        optimizer.step()
        velocity = 0.8 * velocity + weights.grad.astype(float)
        u, s, v = np.linalg.svd((0.8 * velocity + weights.grad).reshape(-1, shape[-1]), full_matrices=False)
        s /= np.linalg.norm(s)
        for _ in range(5):
            s = np.polyval([2.0315, 0, -4.7750, 0, 3.4445, 0], s)
        assert 0.65 < s.min() < s.max() < 1.25
        expected -= 0.5 * (0.2 * max(len(u), shape[-1]) ** 0.5 * (u * s @ v).reshape(shape) + 0.1 * expected)
    assert_close(weights.data, expected)


@pytest.mark.parametrize("shape", [(), (40,), (31, 64)])
def test_muon_leaves_small_parameters_to_adamw(shape):
    pair = [nn.Parameter(np.ones(shape)) for _ in range(2)]
    for weights, kind in zip(pair, (optim.Muon, optim.AdamW), strict=True):
        weights.grad = np.asarray(normal(*shape))
        kind([weights], 0.1).step()
    assert (pair[0].data == pair[1].data).all() and (pair[0].data != 1).all()


def test_dropout_draws_independently_for_each_seed_step_and_layer():
    ones = np.ones(100_000, np.float32)
    outputs = []
    for key, layers in [((0, 0), 2), ((1, 0), 1), ((0, 1), 1)]:
        with nn.training(key):
            outputs += [nn.dropout(ones, 0.2).data for _ in range(layers)]
    outputs = np.array(outputs)
    assert set(np.unique(outputs)) == {0, 1.25}
    np.testing.assert_allclose(outputs.mean(1), 1, atol=0.01)
    np.testing.assert_allclose(np.corrcoef([*outputs, np.roll(outputs[0], 1)]), np.eye(5), atol=0.015)


def test_a_kernel_refuses_an_array_that_it_would_misread():
    with pytest.raises(TypeError, match="contiguous"):
        indexing.running_sums(constant(normal(4, 4)).permute((1, 0)), 0)
    with pytest.raises(TypeError, match="int64"):
        indexing.take(constant(normal(4)), constant(np.ones(4)))
