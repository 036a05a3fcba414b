"""Holds each layer, loss and optimizer to PyTorch's, on equal weights. Fails if any differs by more than 1e-4.

usage: python benchmarks/agreement.py [WORD]

A layer or loss is compared on its results and on the gradients of its inputs and weights, and an optimizer on
the weights after 20 steps. A difference counts as a share of the array's largest number, if that is over 1.
"""

import sys
from functools import partial

import numpy as np
import torch
from harness import print_table
from torch.nn import functional as F

from inkgrad import Tensor, nn, optim

TOLERANCE = 1e-4
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.normal(size=shape).astype(np.float32)


def difference(ours, theirs):
    ours, theirs = np.asarray(ours), theirs.detach().numpy()
    if ours.shape != theirs.shape or not np.isfinite(ours).all():
        return np.inf
    return float(np.abs(ours - theirs).max() / max(1, np.abs(theirs).max()))


def flat(results):
    return [part for result in results for part in flat(result)] if isinstance(results, tuple) else [results]


def compare(ours, theirs, inputs, pairs=()):
    """`pairs` has each of our weights, with the same view of PyTorch's: a function of a way to get at a tensor."""
    for weight, view in pairs:
        weight.data = normal(*weight.shape) / 2
        view(lambda p: p.data).copy_(torch.from_numpy(weight.data))
    xs = [Tensor(x, requires_grad=x.dtype.kind == "f") for x in inputs]
    ts = [torch.tensor(x, requires_grad=x.dtype.kind == "f") for x in inputs]
    with nn.training():
        results = list(zip(flat(ours(*xs)), flat(theirs(*ts)), strict=True))
    seeds = [normal(*y.shape) for y, _ in results]
    sum((y * seed).sum() for (y, _), seed in zip(results, seeds, strict=True)).backward()
    sum((y * torch.tensor(seed)).sum() for (_, y), seed in zip(results, seeds, strict=True)).backward()
    gradients = [(x.grad, t.grad) for x, t in zip(xs, ts, strict=True) if t.grad is not None]
    gradients += [(weight.grad, view(lambda p: p.grad)) for weight, view in pairs]
    return max(difference(a, b) for a, b in [(y.detach(), t) for y, t in results] + gradients)


def same_view(theirs, order=None):
    return lambda get: get(theirs).permute(*order) if order and theirs.ndim == len(order) else get(theirs)


def layer(name, shape, *arguments, order=None, spatial=False, twin=None, **options):
    """`order` turns PyTorch's weight into ours. A `spatial` layer there wants its channels first."""
    ours, theirs = getattr(nn, name)(*arguments, **options), getattr(torch.nn, twin or name)(*arguments, **options)
    pairs = [(a, same_view(b, order)) for a, b in zip(ours.parameters(), theirs.parameters(), strict=True)]
    x = rng.integers(arguments[0], size=shape) if name == "Embedding" else normal(*shape)
    return compare(ours, (lambda x: theirs(x.movedim(-1, 1)).movedim(1, -1)) if spatial else theirs, [x], pairs)


def recurrent(name, given_state, **options):
    options = {"batch_first": True} | options
    ours, theirs = getattr(nn, name)(5, 7, **options), getattr(torch.nn, name)(5, 7, **options)
    weights = [w for c in ours.cells for w in (c.weight_ih, c.weight_hh, c.bias_ih, c.bias_hh) if w is not None]
    pairs = [(a, same_view(b, (1, 0))) for a, b in zip(weights, theirs.parameters(), strict=True)]
    state = [normal(len(ours.cells), 3, 7) for _ in range(given_state * (1 + (name == "LSTM")))]

    def call(module, x, *state):
        return module(x, state[0] if len(state) == 1 else state or None)

    x = normal(3, 6, 5) if options["batch_first"] else normal(6, 3, 5)
    return compare(partial(call, ours), partial(call, theirs), [x, *state], pairs)


def attention(**options):
    ours, theirs = nn.MultiheadAttention(12, 3), torch.nn.MultiheadAttention(12, 3, batch_first=True)
    pairs = [(ours.out_proj.weight, same_view(theirs.out_proj.weight, (1, 0)))]
    pairs += [(ours.out_proj.bias, same_view(theirs.out_proj.bias))]
    for i, projection in enumerate([ours.q_proj, ours.k_proj, ours.v_proj]):
        pairs += [(projection.weight, lambda get, i=i: get(theirs.in_proj_weight).chunk(3)[i].T)]
        pairs += [(projection.bias, lambda get, i=i: get(theirs.in_proj_bias).chunk(3)[i])]
    hint = {"attn_mask": ~np.tri(5, 7, dtype=bool)} if options.get("is_causal") else {}  # PyTorch needs both
    inputs = [normal(2, 5, 12), normal(2, 7, 12), normal(2, 7, 12)]
    return compare(partial(ours, **options), partial(theirs, **tensors(options | hint)), inputs, pairs)


def tensors(options):
    return {name: torch.tensor(value) if isinstance(value, np.ndarray) else value for name, value in options.items()}


def function(name, *inputs, **options):
    def theirs(x, *more):
        classes_second = x.movedim(-1, 1) if name in ("cross_entropy", "nll_loss") else x
        return getattr(F, name)(classes_second, *more, **tensors(options))

    return compare(partial(getattr(nn, name), **options), theirs, inputs)


def optimizer(name, groups=None, max_grad_norm=None, scheduler=None, **options):
    first = [normal(6, 5), normal(5)]
    ours, theirs = [nn.Parameter(w) for w in first], [torch.nn.Parameter(torch.tensor(w)) for w in first]

    def make(module, weights, **more):
        held = [{"params": [w], **group} for w, group in zip(weights, groups, strict=True)] if groups else weights
        return getattr(module, name)(held, lr=0.05, **options, **more)

    rules = make(optim, ours, max_grad_norm=max_grad_norm), make(torch.optim, theirs)
    modules = zip((optim, torch.optim.lr_scheduler), rules, strict=True)
    schedulers = [getattr(module, scheduler[0])(rule, **scheduler[1]) for module, rule in modules] if scheduler else []
    for _ in range(20):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = normal(*a.shape)
            b.grad = torch.tensor(a.grad)
        if max_grad_norm:
            torch.nn.utils.clip_grad_norm_(theirs, max_grad_norm)
        for rule in rules:
            rule.step()
        figure = [rng.random()] if scheduler and "Plateau" in scheduler[0] else []
        for each in schedulers:
            each.step(*figure)
    return max(difference(a.data, b) for a, b in zip(ours, theirs, strict=True))


def checks():
    image, rows, filters = (3, 9, 11, 6), (3, 4, 10), (2, 3, 1, 0)
    spatial = partial(layer, spatial=True)
    for name in ("ReLU", "Tanh", "Sigmoid", "GELU", "SiLU", "LeakyReLU", "Identity", "Flatten"):
        yield partial(layer, name, rows)
    yield partial(layer, "GELU", rows, approximate="tanh")
    yield partial(layer, "Softmax", rows, -1)
    yield partial(layer, "LogSoftmax", rows, 1)
    yield partial(layer, "Unflatten", rows, 2, (2, 5))
    yield partial(layer, "Linear", rows, 10, 7, order=(1, 0))
    for name in ("LayerNorm", "RMSNorm"):
        yield partial(layer, name, rows, 10)
        yield partial(layer, name, rows, (4, 10), eps=0.1, elementwise_affine=False)
    yield partial(spatial, "GroupNorm", image, 2, 6)
    yield partial(spatial, "BatchNorm", image, 6, twin="BatchNorm2d")
    yield partial(layer, "Embedding", (4, 9), 6, 5)
    yield partial(layer, "Embedding", (4, 9), 6, 5, padding_idx=2)
    for options in ({}, {"stride": 2, "padding": 1}, {"dilation": 2, "padding": "same"}, {"groups": 2}, {"groups": 6}):
        yield partial(spatial, "Conv2d", image, 6, 12, 3, order=filters, **options)
        yield partial(spatial, "Conv1d", (3, 11, 6), 6, 12, 3, order=(2, 1, 0), **options)
    yield partial(spatial, "Conv2d", image, 6, 4, (2, 4), order=filters, padding="same")
    for options in ({}, {"stride": 2, "padding": 1, "output_padding": 1}, {"stride": (3, 2), "bias": False}):
        yield partial(spatial, "ConvTranspose2d", image, 6, 4, 3, order=(2, 3, 1, 0), **options)
    yield partial(spatial, "Upsample", image, scale_factor=2)
    yield partial(spatial, "Upsample", image, scale_factor=2, mode="bilinear")
    for name in ("MaxPool2d", "AvgPool2d"):
        yield partial(spatial, name, image, 2)
        yield partial(spatial, name, image, kernel_size=3, stride=2, padding=1)
        yield partial(spatial, f"Adaptive{name}", image, 1)
        yield partial(spatial, f"Adaptive{name}", image, (3, 4))
    for name in ("GRU", "LSTM"):
        yield partial(recurrent, name, False)
        yield partial(recurrent, name, True, num_layers=2, bidirectional=True)
        yield partial(recurrent, name, True, bias=False, batch_first=False)
    forbidden, padding = (rng.random((6, 5, 7)) < 0.4) & (np.arange(7) > 0), np.arange(7) >= np.array([[4], [7]])
    yield partial(attention, average_attn_weights=False)
    yield partial(attention, is_causal=True)
    yield partial(attention, attn_mask=normal(5, 7))
    yield partial(attention, attn_mask=forbidden, key_padding_mask=padding)
    for options in ({"is_causal": True}, {"attn_mask": forbidden[0] & (np.arange(5) > 0)[:, None], "scale": 0.3}):
        yield partial(function, "scaled_dot_product_attention", normal(2, 5, 4), *normal(2, 2, 7, 4), **options)

    logits, labels, weight = 3 * normal(12, 5), rng.integers(5, size=12), np.exp(normal(5))
    chances = rng.dirichlet(np.ones(5), 12).astype(np.float32)
    for reduction in ("mean", "sum", "none"):
        loss = partial(function, reduction=reduction)
        for name in ("cross_entropy", "nll_loss"):
            yield partial(loss, name, logits, labels)
            yield partial(loss, name, logits, labels, weight=weight, ignore_index=2)
            yield partial(loss, name, logits.reshape(3, 4, 5), np.where(labels == 1, -100, labels).reshape(3, 4))
        yield partial(loss, "cross_entropy", logits, labels, weight=weight, ignore_index=2, label_smoothing=0.1)
        yield partial(loss, "cross_entropy", logits, chances, weight=weight, label_smoothing=0.1)
        yield partial(loss, "binary_cross_entropy_with_logits", 20 * logits * (chances > 0.1), chances)
        yield partial(loss, "binary_cross_entropy_with_logits", logits, chances, weight=weight, pos_weight=1 / weight)
        for name in ("mse_loss", "l1_loss", "huber_loss", "kl_div"):
            yield partial(loss, name, logits, chances)
    yield partial(function, "huber_loss", logits, chances, delta=2.5)
    yield partial(function, "kl_div", logits, np.log(chances), reduction="batchmean", log_target=True)

    for name in ("SGD", "Adam", "AdamW", "RMSprop"):
        yield partial(optimizer, name)
        yield partial(optimizer, name, groups=[{"weight_decay": 0.1}, {"lr": 0.01}], max_grad_norm=5.5)
    yield partial(optimizer, "SGD", momentum=0.9, nesterov=True, weight_decay=0.1)
    yield partial(optimizer, "RMSprop", alpha=0.9, momentum=0.5, centered=True)
    yield partial(optimizer, "SGD", groups=[{}, {"lr": 0.2}], scheduler=("StepLR", {"step_size": 6, "gamma": 0.5}))
    yield partial(optimizer, "SGD", scheduler=("ReduceLROnPlateau", {"patience": 2, "factor": 0.5, "min_lr": 0.01}))


def describe(check):
    shown = [repr(value) for value in check.args[1:] if not isinstance(value, np.ndarray)]
    shown += [
        name if isinstance(value, np.ndarray) else f"{name}={value}"
        for name, value in check.keywords.items()
        if name not in ("order", "spatial", "twin")
    ]
    return f"{check.args[0] if check.args else 'MultiheadAttention'} {', '.join(shown)}"


def main() -> None:
    rows = [(describe(check), check()) for check in checks() if "".join(sys.argv[1:]) in describe(check)]
    print_table(["against PyTorch", "difference"], rows)
    print(f"{len(rows)} checks, the worst {max(error for _, error in rows):.2g}")
    if failed := [name for name, error in rows if not error <= TOLERANCE]:
        raise SystemExit("over the tolerance:\n" + "\n".join(failed))


if __name__ == "__main__":
    main()
