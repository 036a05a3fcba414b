"""A ruled table's lines, found on a sheet that may be bent or seen at a slant."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.forms.bends import Floats, Mesh
from inkgrad.forms.pixels import Box, Mask, Pixels, around, grown, marks_of, union, window

_LEAST_COVER = 0.3  # of the table's side: a shorter rule is an underline, or parts only a few cells
_MOST_NETWORKS = 24


@dataclass
class Lattice:
    """The rules in `frame` of a roughly level picture. On the flat table, they lie at `xs` and `ys`.

    Flat coordinates are those within the frame, plus a smooth bend that makes every rule straight.
    """

    frame: Box
    xs: list[float]
    ys: list[float]
    reach: Box  # how far most rules run on the flat table, which may be past the outermost
    _mesh: Mesh
    _bend: Floats  # (2, coefficients)

    def to_flat(self, points: Floats) -> Floats:
        points = points - self.frame[:2]
        return points + self._mesh.at(points) @ self._bend.T

    def from_flat(self, flat: Floats) -> Floats:
        points = flat
        for _ in range(5):
            points = flat - self._mesh.at(points) @ self._bend.T
        return points + self.frame[:2]

    def flatten(self, picture: Pixels) -> Pixels:
        left, top, right, bottom = self.frame
        coarse = 32
        xs, ys = ((np.arange(-1, side // coarse + 2) + 0.5) * coarse for side in (right - left, bottom - top))
        places = self.from_flat(np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2)).T.reshape(2, len(ys), len(xs)) - 0.5
        wanted = np.s_[coarse : coarse + bottom - top, coarse : coarse + right - left]
        x, y = (cv2.resize(part.astype(np.float32), None, fx=coarse, fy=coarse)[wanted].copy() for part in places)
        return cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def find_lattices(level: Mask, upright: Mask, length: int) -> list[Lattice]:
    """The networks of rules that make tables, smallest first. `length` is that of the shortest rule."""
    labels, boxes, areas = marks_of(grown(level | upright, max(2, length // 8)))
    lattices = []
    for label in np.argsort(-areas[1:])[:_MOST_NETWORKS] + 1:
        box = union(boxes[label])
        if min(sides := (box[2] - box[0], box[3] - box[1])) > length and max(sides) >= 4 * length:
            frame = around(box, 3 * length, level.shape)
            own = labels[window(frame)] == label
            if lattice := _lattice(frame, level[window(frame)] & own, upright[window(frame)] & own, length):
                lattices.append(lattice)
    return sorted(lattices, key=lambda one: (one.xs[-1] - one.xs[0]) * (one.ys[-1] - one.ys[0]))


def _lattice(frame: Box, level: Mask, upright: Mask, length: int) -> Lattice | None:
    mesh, step = Mesh(level.shape[1], level.shape[0], across=7), max(4, length // 2)
    (down, down_pieces), (along, along_pieces) = _samples(np.ascontiguousarray(upright.T), step), _samples(level, step)
    if min(len(down), len(along)) < 4:
        return None
    samples = down[:, ::-1], along
    bend = np.array(
        [_straightening(mesh, samples[axis], pieces, axis) for axis, pieces in enumerate((down_pieces, along_pieces))]
    )
    flat = [points + mesh.at(points) @ bend.T for points in samples]
    (xs, x_cover), (ys, y_cover) = (_lines(flat[axis], axis, step) for axis in range(2))
    if min(len(xs), len(ys)) < 1 or len(xs) + len(ys) < 4 or min(x_cover, y_cover) < 0.55:
        return None
    ends = [_usual_ends(flat[1], ys, 0, step), _usual_ends(flat[0], xs, 1, step)]
    return Lattice(frame, xs, ys, union(np.transpose(ends)), mesh, bend)


def _usual_ends(flat: Floats, lines: list[float], axis: int, step: int) -> Floats:
    """Where most of the rules that run along `axis` start and end."""
    on_each = [flat[np.abs(flat[:, 1 - axis] - line) <= step, axis] for line in lines]
    return np.median([(along.min(), along.max()) for along in on_each], axis=0)


def _samples(rules: Mask, step: int) -> tuple[Floats, NDArray[np.intp]]:
    """Points along roughly level rules, `step` apart, and the piece of rule that each is on."""
    labels, boxes, _ = marks_of(rules)
    ys, columns = np.nonzero(rules[:, ::step])
    pieces = labels[ys, columns * step]
    # A piece may be two rules that a blot joins, so each run of rows is a point of its own.
    order = np.lexsort((ys, columns))
    ys, columns, pieces = ys[order], columns[order], pieces[order]
    runs = np.cumsum((np.diff(ys, prepend=-9) != 1) | (np.diff(columns, prepend=-1) != 0)) - 1
    first = np.unique(runs, return_index=True)[1]
    points = np.stack([columns[first] * step, np.bincount(runs, ys) / np.bincount(runs)], axis=1) + 0.5
    long = (boxes[:, 2] - boxes[:, 0] >= 2 * step)[pieces[first]]
    return points[long], pieces[first][long]


def _straightening(mesh: Mesh, points: Floats, pieces: NDArray[np.intp], axis: int) -> Floats:
    """The bend along `axis` that gives all the points of a piece of rule the same coordinate."""
    some = slice(None, None, len(points) // 2500 + 1)
    points, pieces = points[some], np.unique(pieces[some], return_inverse=True)[1]
    table = np.hstack([mesh.at(points), -points[:, axis : axis + 1]])
    sums = np.zeros((pieces.max() + 1, table.shape[1]))
    np.add.at(sums, pieces, table)
    table -= (sums / np.bincount(pieces)[:, None])[pieces]
    # Nothing moves along the table's middle; otherwise squashing it to a line would do.
    middle = np.tile(points.mean(axis=0), (30, 1))
    middle[:, axis] = np.linspace(points[:, axis].min(), points[:, axis].max(), 30)
    design, values = np.vstack([table[:, :-1], mesh.at(middle)]), np.r_[table[:, -1], np.zeros(30)]
    return mesh.fit(design, values, np.r_[np.ones(len(table)), np.full(30, 100.0)], stiffness=0.1, slack=2)


def _lines(flat: Floats, axis: int, step: int) -> tuple[list[float], float]:
    """Where the rules lie along `axis`, and how much of the table's side the usual one covers."""
    across, along = flat[:, axis], (flat[:, 1 - axis] // step).astype(int)
    start = across.min()
    present = np.zeros((int(across.max() - start) + 1, np.ptp(along) + 1), np.uint8)
    present[(across - start).astype(int), along - along.min()] = 1
    cover = cv2.dilate(present, np.ones((step // 3 | 1, 1), np.uint8)).mean(axis=1)
    lines, covers = [], []
    while cover.max() >= _LEAST_COVER:
        at = int(cover.argmax())
        covers.append(cover[at])
        lines.append(float(np.median(across[np.abs(across - start - at) <= step / 3 + 1])))
        cover[max(0, at - int(0.8 * step)) : at + int(0.8 * step) + 1] = 0  # a double rule is one
    return sorted(lines), float(np.median(covers)) if covers else 0.0
