"""JAX, with a whole epoch compiled as one scan. Convolutions are far slower in a scan, so they get a jit a step."""

from collections.abc import Callable
from typing import Any

import jax as jx
import jax.numpy as jnp
import numpy as np

from trainers.cases import Case


def jax(case: Case) -> Callable[[], float]:
    rng, (x, y) = np.random.default_rng(0), map(jnp.asarray, case.standardised())
    weights = [
        (jnp.asarray(rng.uniform(-1, 1, shape) / np.prod(shape[:-1]) ** 0.5, "float32"), jnp.zeros(shape[-1]))
        for shape in case.filter_shapes() + case.linear_shapes()
    ]
    moments = [jx.tree.map(jnp.zeros_like, weights) for _ in range(2)] if case.optimizer == "adam" else None
    state = weights, moments, jnp.int32(1)

    def loss_of(weights: Any, h: Any, labels: Any, count: Any) -> Any:
        h = h[..., None] if case.convolutions else h
        for w, b in weights[: len(case.convolutions)]:
            h = jx.lax.conv_general_dilated(h, w, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC"))
            h = jx.nn.relu(h.reshape(len(h), h.shape[1] // 2, 2, h.shape[2] // 2, 2, -1).max((2, 4)) + b)
        h = h.reshape(len(h), -1)
        for w, b in weights[len(case.convolutions) : -1]:
            h = jx.nn.relu(h @ w + b)
            if case.dropout:
                kept = jx.random.bernoulli(jx.random.fold_in(jx.random.key(0), count), 1 - case.dropout, h.shape)
                h = h * kept / (1 - case.dropout)
        target = jx.nn.one_hot(labels, 10) * (1 - case.smoothing) + case.smoothing / 10
        return -(target * jx.nn.log_softmax(h @ weights[-1][0] + weights[-1][1])).sum(1).mean()

    def step(state: Any, rows: Any, x: Any, y: Any) -> tuple[Any, Any]:
        weights, moments, count = state
        loss, change = jx.value_and_grad(loss_of)(weights, x[rows], y[rows], count)
        if moments:
            mean = jx.tree.map(lambda m, g: m + 0.1 * (g - m), moments[0], change)
            square = jx.tree.map(lambda v, g: v + 0.001 * (g * g - v), moments[1], change)
            first, second = 1 / (1 - 0.9**count), 1 / (1 - 0.999**count)
            moments, change = (
                [mean, square],
                jx.tree.map(lambda m, v: m * first / (jnp.sqrt(v * second) + 1e-8), mean, square),
            )
        return (jx.tree.map(lambda w, d: w - case.lr * d, weights, change), moments, count + 1), loss

    one_step = jx.jit(step, donate_argnums=0)
    all_steps = jx.jit(
        lambda state, order, x, y: jx.lax.scan(lambda s, rows: step(s, rows, x, y), state, order), donate_argnums=0
    )

    def epoch() -> float:
        nonlocal state
        if not case.convolutions:
            state, losses = all_steps(state, case.batches(rng), x, y)
            return float(losses[-1])
        for rows in case.batches(rng):
            state, loss = one_step(state, rows, x, y)
        return float(loss)

    return epoch
