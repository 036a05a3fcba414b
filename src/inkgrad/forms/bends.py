"""A smooth function over a page, fitted by least squares: what a bent sheet adds to a flat one."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


class Mesh:
    """Cubic B-splines on square cells, `across` of them along the longer side. Coefficients are (rows * columns,)."""

    def __init__(self, width: float, height: float, across: int) -> None:
        self.pitch = max(width, height) / across
        self.rows, self.columns = ceil(height / self.pitch) + 3, ceil(width / self.pitch) + 3
        (down, down1, down2), (along, along1, along2) = (
            [np.diff(np.eye(count), order, axis=0) for order in range(3)] for count in (self.rows, self.columns)
        )
        bending = np.vstack([np.kron(down2, along), 2**0.5 * np.kron(down1, along1), np.kron(down, along2)])
        self._energy = bending.T @ bending  # a thin plate's: f_yy² + 2 f_xy² + f_xx²

    def at(self, points: Floats) -> Floats:
        """(n, 2) of x and y -> (n, coefficients): times the coefficients, the function's values there."""
        down, along = self._splines(points[:, 1], self.rows), self._splines(points[:, 0], self.columns)
        return (down[:, :, None] * along[:, None, :]).reshape(len(points), self.rows * self.columns)

    def on_grid(self, coefficients: Floats, xs: Floats, ys: Floats) -> Floats:
        """The function's values as (len(ys), len(xs))."""
        table = coefficients.reshape(self.rows, self.columns)
        return self._splines(ys, self.rows) @ table @ self._splines(xs, self.columns).T

    def fit(self, design: Floats, values: Floats, weights: Floats, *, stiffness: float, slack: float) -> Floats:
        """Coefficients for which `design @ coefficients` is near `values`. Misses far beyond `slack` count little."""
        prior = stiffness * self._energy + 1e-5 * np.eye(len(self._energy))
        trust = weights
        for tolerance in (4 * slack, slack, slack):
            weighted = design.T * trust
            coefficients = np.linalg.solve(weighted @ design + prior, weighted @ values)
            trust = weights / (1 + ((design @ coefficients - values) / tolerance) ** 2) ** 2
        return coefficients

    def _splines(self, positions: Floats, count: int) -> Floats:
        away = np.abs(np.clip(positions / self.pitch, 0, count - 3)[:, None] + 1 - np.arange(count))
        return (np.maximum(2 - away, 0) ** 3 - 4 * np.maximum(1 - away, 0) ** 3) / 6
