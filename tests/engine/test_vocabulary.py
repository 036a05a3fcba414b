"""The layers and losses beyond the tutorial's, against formulas in NumPy and central differences."""

import numpy as np
import pytest
from gradients import assert_gradients_match
from scipy import ndimage, special

from inkgrad import InkgradError, Tensor, nn

IMAGES, SEQUENCES = (2, 5, 4, 4), (2, 3, 4)
LAYERS = {
    "layer norm": (lambda: nn.LayerNorm((3, 4)), SEQUENCES),
    "rms norm": (lambda: nn.RMSNorm(4), SEQUENCES),
    "group norm": (lambda: nn.GroupNorm(2, 4), SEQUENCES),
    "conv1d": (lambda: nn.Conv1d(4, 2, 2, padding="same", groups=2), SEQUENCES),
    "transposed": (lambda: nn.ConvTranspose2d(4, 1, 3, 2, 1, 1), (1, 2, 3, 4)),
    "bilinear": (lambda: nn.Upsample(2, "bilinear"), (1, 2, 3, 2)),
    "padded pool": (lambda: nn.MaxPool2d(3, 2, 1), (1, 4, 3, 2)),
    "adaptive pool": (lambda: nn.AdaptiveAvgPool2d((2, 3)), (1, 5, 4, 2)),
    "attention": (lambda: nn.MultiheadAttention(4, 2), SEQUENCES),
    "gru": (lambda: nn.GRU(4, 2, bidirectional=True), SEQUENCES),
    "lstm": (lambda: nn.LSTM(4, 2, 2), SEQUENCES),
    "by column": (lambda: nn.Normalize([1, 2, 3, 4], 2), SEQUENCES),
}


def first(result):
    return result[0] if isinstance(result, tuple) else result


@pytest.mark.parametrize("name", LAYERS)
def test_a_layers_gradients_match_central_differences(name, rng):
    make, shape = LAYERS[name]
    layer = make()
    holders = [layer, *getattr(layer, "cells", ()), *(part for part in vars(layer).values() if type(part) is nn.Linear)]
    slots = [(part, key) for part in holders for key, value in vars(part).items() if isinstance(value, nn.Parameter)]

    def forward(x, *weights):
        for slot, weight in zip(slots, weights, strict=True):
            setattr(*slot, weight)
        return first(layer(x))

    assert_gradients_match(forward, rng.normal(size=shape), *(rng.normal(size=getattr(*slot).shape) for slot in slots))


@pytest.mark.parametrize("name", LAYERS)
def test_settings_make_the_same_layer_again(name, rng):
    make, shape = LAYERS[name]
    layer, x = make(), rng.normal(size=shape).astype(np.float32)
    again = type(layer)(**layer.settings())
    for ours, theirs in zip(again.parameters(), layer.parameters(), strict=True):
        ours.data[...] = theirs.data
    assert (first(again(x)).data == first(layer(x)).data).all()


def test_the_norms_standardise_what_they_say(rng):
    x = rng.normal(3, 2, IMAGES).astype(np.float32)
    groups = x.reshape(2, 20, 2, 2)
    grouped = (groups - groups.mean((1, 3), keepdims=True)) / groups.std((1, 3), keepdims=True)
    expected = {
        nn.LayerNorm(4, eps=1e-12): (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True),
        nn.RMSNorm(4): x / np.sqrt((x**2).mean(-1, keepdims=True)),
        nn.GroupNorm(2, 4): grouped.reshape(IMAGES),
        nn.Normalize.of(x): (x - x.mean((0, 1, 2))) / x.std((0, 1, 2)),
    }
    for layer, values in expected.items():
        np.testing.assert_allclose(layer(x).data, values, atol=1e-5)
    assert nn.Normalize.of([[1, 0.1], [3, 0.1], [2, 0.1]]).settings()["std"][1] == 1  # a constant column


def test_sliding_layers_match_scipy(rng):
    x, conv = rng.normal(size=(1, 6, 7, 1)).astype(np.float32) - 3, nn.Conv1d(1, 1, 3, padding="same", dilation=2)
    image, taps = x[0, :, :, 0], np.insert(conv.weight.data.ravel(), [1, 2], 0)
    expected = {
        nn.MaxPool2d(3, 1, 1): ndimage.maximum_filter(image, 3, mode="nearest"),
        nn.AvgPool2d(kernel_size=3, stride=1, padding=1): ndimage.uniform_filter(image, 3, mode="constant"),
        nn.Upsample(3, "bilinear"): ndimage.zoom(image, 3, order=1, mode="nearest", grid_mode=True),
        nn.AdaptiveAvgPool2d(1): image.mean(keepdims=True),
        nn.AdaptiveMaxPool2d((1, 2)): [[image[:, :4].max(), image[:, 3:].max()]],
    }
    for layer, values in expected.items():
        np.testing.assert_allclose(layer(x).data[0, :, :, 0], values, atol=1e-5)
    rows = ndimage.correlate1d(image, taps, mode="constant") + conv.bias.data
    np.testing.assert_allclose(conv(x[0]).data[:, :, 0], rows, atol=1e-5)


def test_an_embedding_adds_the_gradients_of_repeats_and_leaves_its_padding_alone():
    embedding = nn.Embedding(4, 2, padding_idx=0)
    rows = embedding(np.array([[3, 0, 3], [1, 0, 3]]))
    rows.sum().backward()
    assert (rows.data[1] == embedding.weight.data[[1, 0, 3]]).all() and not rows.data[:, 1].any()
    assert embedding.weight.grad[:, 0].tolist() == [0, 1, 0, 3]
    for wrong in (4, -1, 0.5):
        with pytest.raises(InkgradError, match="out of range"):
            embedding(np.array([wrong]))


def test_attention_is_a_mean_of_the_values_that_its_masks_allow(rng):
    attention, x = nn.MultiheadAttention(4, 2), rng.normal(size=SEQUENCES).astype(np.float32)
    padding = np.array([[False, False, True], [True, False, False]])
    output, weights = attention(x, key_padding_mask=padding, is_causal=True)
    q, k, v = (layer(x).data.reshape(2, 3, 2, 2) for layer in (attention.q_proj, attention.k_proj, attention.v_proj))
    powers = np.exp(np.einsum("nqhc,nkhc->nhqk", q, k) / 2**0.5) * np.tri(3) * ~padding[:, None, None]
    shares = powers / np.maximum(powers.sum(-1, keepdims=True), 1e-30)  # one query is left with no key
    mixed = np.einsum("nhqk,nkhc->nqhc", shares, v).reshape(SEQUENCES)
    np.testing.assert_allclose(weights.data, shares.mean(1), atol=1e-6)
    np.testing.assert_allclose(output.data, mixed @ attention.out_proj.weight.data, atol=1e-6)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_recurrent_layers_follow_their_equations_in_both_directions(kind, rng):
    layer, x, sigmoid = kind(4, 5, bidirectional=True), rng.normal(size=SEQUENCES).astype(np.float32), special.expit
    outputs, last = layer(x)
    for side, (cell, steps) in enumerate(zip(layer.cells, ([0, 1, 2], [2, 1, 0]), strict=True)):
        h = c = np.zeros((2, 5))
        for t in steps:
            a, b = x[:, t] @ cell.weight_ih.data + cell.bias_ih.data, h @ cell.weight_hh.data + cell.bias_hh.data
            if kind is nn.GRU:
                r, z = np.split(sigmoid(a + b)[:, :10], 2, 1)
                h = (1 - z) * np.tanh(a[:, 10:] + r * b[:, 10:]) + z * h
            else:
                i, f, g, o = np.split(a + b, 4, 1)
                c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
                h = sigmoid(o) * np.tanh(c)
            np.testing.assert_allclose(outputs.data[:, t, 5 * side :][:, :5], h, atol=1e-6)
        np.testing.assert_allclose(first(last).data[side], h, atol=1e-6)


LABELS, WEIGHT = np.array([[0, -100, 3], [3, 1, 2]]), np.array([1.0, 2.0, 0.5, 3.0])
HOT, KEPT = np.eye(4)[LABELS % 4], LABELS >= 0
SOFT = special.softmax(np.random.default_rng(1).normal(size=SEQUENCES), -1)
LOSSES = {
    "weighted, ignored, smoothed": (
        lambda x: nn.CrossEntropyLoss(0.2, weight=WEIGHT)(x, LABELS),
        lambda x: -(special.log_softmax(x, -1) * (0.8 * HOT + 0.05) * WEIGHT)[KEPT].sum() / WEIGHT[LABELS[KEPT]].sum(),
    ),
    "each": (
        lambda x: nn.cross_entropy(x, LABELS, reduction="none"),
        lambda x: -(special.log_softmax(x, -1) * HOT).sum(-1) * KEPT,
    ),
    "soft": (lambda x: nn.cross_entropy(x, SOFT), lambda x: -(special.log_softmax(x, -1) * SOFT).sum(-1).mean()),
    "nll": (lambda x: nn.nll_loss(x, LABELS), lambda x: -(x * HOT)[KEPT].sum() / 5),
    "binary": (
        lambda x: nn.binary_cross_entropy_with_logits(50 * x * HOT, SOFT, pos_weight=WEIGHT, reduction="sum"),
        lambda x: -(WEIGHT * SOFT * special.log_expit(z := 50 * x * HOT) + (1 - SOFT) * special.log_expit(-z)).sum(),
    ),
    "kl": (
        lambda x: nn.kl_div(x, SOFT * HOT, reduction="batchmean"),
        lambda x: special.rel_entr(SOFT * HOT, np.exp(x)).sum() / 2,
    ),
    "l1": (lambda x: nn.L1Loss()(x, SOFT), lambda x: np.abs(x - SOFT).mean()),
    "huber": (lambda x: nn.HuberLoss(delta=0.7)(x, SOFT), lambda x: special.huber(0.7, x - SOFT).mean()),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_and_its_gradient_are_right(name, rng):
    (ours, formula), x = LOSSES[name], rng.normal(size=SEQUENCES)
    np.testing.assert_allclose(ours(Tensor(x)).data, formula(x), rtol=1e-6)
    assert_gradients_match(ours, x)


def test_soft_targets_get_a_gradient_too_and_a_batch_with_nothing_to_learn_costs_nothing(rng):
    assert_gradients_match(nn.cross_entropy, rng.normal(size=(2, 4)), HOT[1, :2])
    assert nn.cross_entropy(np.ones((2, 4)), [7, 7], ignore_index=7).item() == 0


@pytest.mark.parametrize(
    ("habit", "advice"),
    [
        (lambda: nn.Conv1d(4, 2, 3)(np.ones((2, 4, 9))), r"x.permute\(0, 2, 1\)"),
        (lambda: nn.GroupNorm(2, 4)(np.ones((2, 4, 9, 9))), r"x.permute\(0, 2, 3, 1\)"),
        (lambda: nn.ConvTranspose2d(4, 2, 3)(np.ones((2, 4, 9, 9))), r"x.permute\(0, 2, 3, 1\)"),
        (lambda: nn.cross_entropy(np.ones((2, 4, 3)), LABELS), "the classes go last"),
        (lambda: nn.Conv2d(4, 4, 3, 1, 1, 2), "dilation= and groups= by name"),
        (lambda: nn.scaled_dot_product_attention(*np.ones((3, 2, 2)), np.tri(2, dtype=int)), "mask != 0"),
        (lambda: nn.Softmax(dim=1), "axis="),
        (lambda: nn.BatchNorm2d, r"nn.BatchNorm\(channels\)"),
        (lambda: nn.ReLU().eval(), r"with nn.training\(\)"),
        (lambda: nn.l1_loss(np.ones((3, 1)), np.ones(3)), "the same shape"),
        (lambda: nn.mse_loss(np.ones(3), np.ones(3), reduction="avg"), '"mean", "sum" or "none"'),
        (lambda: nn.LSTM(4, 2)(np.ones(SEQUENCES), np.ones((1, 2, 2))), r"a pair \(h, c\)"),
    ],
)
def test_a_mistake_gets_an_error_that_says_what_to_write(habit, advice):
    with pytest.raises(InkgradError, match=advice):
        habit()
