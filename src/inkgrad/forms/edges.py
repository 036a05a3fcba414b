"""A ruled table's edges: its lattice's lines, less those that part nothing and with those that were not drawn."""

import numpy as np

from inkgrad.forms.bends import Floats
from inkgrad.forms.columns import column_of_each, edges_between, row_of_each
from inkgrad.forms.lattice import Lattice

MAX_CELLS = 10_000  # more is squared paper or a texture, and no table


def edges_of(lattice: Lattice, boxes: Floats) -> tuple[list[float], list[float]] | None:
    """The x of each upright edge and the y of each level one, given the numbers' flat boxes; None for no table."""
    middles = (boxes[:, :2] + boxes[:, 2:]) / 2
    xs, ys = (
        _with_open_ends(_without_slivers(lines, middles[:, axis]), lattice.reach[axis::2], middles[:, axis])
        for axis, lines in enumerate((lattice.xs, lattice.ys))
    )
    if not 2 <= (len(xs) - 1) * (len(ys) - 1) <= MAX_CELLS or _is_squared_paper(xs, ys, boxes):
        return None
    xs = _with_unruled_columns(xs, boxes)
    return xs, _with_unruled_rows(ys, xs, boxes)


def band_of(edges: list[float], place: float) -> int:
    return int(np.clip(np.searchsorted(edges, place) - 1, 0, len(edges) - 2))


def _without_slivers(lines: list[float], middles: Floats) -> list[float]:
    """Drop the line that makes an empty band far narrower than the rest: a wide double rule, or a shadow."""
    bands, kept = np.diff(lines), list(lines)
    for at, band in enumerate(bands):
        if band < 0.45 * np.median(bands) and not ((middles > lines[at]) & (middles < lines[at + 1])).any():
            outer = lines[at] if at < len(bands) / 2 else lines[at + 1]
            kept = [line for line in kept if line != outer]
    return kept


def _with_open_ends(lines: list[float], reach: tuple[int, ...], middles: Floats) -> list[float]:
    """Add the outer row or column of a table with no border, if it holds numbers or is as large as the others."""
    enough = 0.7 * np.median(np.diff(lines)) if len(lines) > 1 else 0
    first = lines[0] - reach[0] > enough or (middles < lines[0]).any()
    last = reach[1] - lines[-1] > enough or (middles > lines[-1]).any()
    return [reach[0]] * bool(first) + lines + [reach[1]] * bool(last)


def _is_squared_paper(xs: list[float], ys: list[float], boxes: Floats) -> bool:
    """Whether the lines are the paper's own, which the writing does not keep within."""
    width, height = np.median(np.diff(xs)), np.median(np.diff(ys))
    if not len(boxes) or not 0.8 < width / height < 1.25:
        return False
    return min(len(xs), len(ys)) > (12 if np.median(boxes[:, 3] - boxes[:, 1]) > 0.95 * height else 20)


def _with_unruled_columns(xs: list[float], boxes: Floats) -> list[float]:
    """Part a ruled column in which row after row has numbers side by side."""
    bands = np.array([band_of(xs, middle) for middle in boxes[:, ::2].mean(axis=1)])
    more = []
    for band in np.unique(bands):
        some = boxes[bands == band]
        columns = column_of_each(some)
        counts, (widths, heights) = np.bincount(columns), (some[:, 2:] - some[:, :2]).T
        full = (counts >= max(3, counts.max() / 3))[columns]
        roomy = xs[band + 1] - xs[band] > len(set(columns[full])) * (np.median(widths) + 0.8 * np.median(heights))
        more += edges_between(some[full], columns[full], 0) if roomy else []
    return sorted(xs + more)


def _with_unruled_rows(ys: list[float], xs: list[float], boxes: Floats) -> list[float]:
    """Part a ruled row that holds lines of numbers, as a ledger's body does. One correction above a value is none."""
    bands = np.array([band_of(ys, middle) for middle in boxes[:, 1::2].mean(axis=1)])
    more = []
    for band in np.unique(bands):
        some = boxes[bands == band]
        rows = row_of_each(some, np.array([band_of(xs, middle) for middle in some[:, ::2].mean(axis=1)]))
        counts = np.bincount(rows)
        roomy = ys[band + 1] - ys[band] > len(counts) * np.median(some[:, 3] - some[:, 1])
        if roomy and (len(counts) > 2 or counts.min() > 1):
            more += edges_between(some, rows, 1)
    return sorted(ys + more)
