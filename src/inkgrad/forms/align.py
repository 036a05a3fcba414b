"""Laying a page over the form's picture.

Matched features give the perspective. Patches of the form's print are then looked for, working outwards from
those features so that no patch slips by a row of a table, and a smooth bend is fitted to where they are found.
The share of patches found tells this form from another that only has the same heading.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError
from inkgrad.forms.bends import Floats, Mesh
from inkgrad.forms.pixels import Box, Mask, Pixels, corners, darkness, resized, whitened, window

SIDE = 1100  # the longer side at which patches are compared; lengths below are in its pixels
_FEATURE_SIDES = (540, 850, 1300)  # a page is tried small first, since the time goes with the area
_MOST_FEATURES = 3000
_LEAST_MATCHES = 10
_PATCH, _STEP, _REACH = 40, 28, 7  # a patch's side, their spacing, and how far each is looked for
_MANY_PATCHES = 450
_RING = 130  # how far beyond what is already placed the next patches may lie
_ALIKE = 0.5  # the correlation at which a patch counts as found
_MOST_BEND = 14  # how far a feature may lie from where a flat sheet would have it
_LEAST_FOUND = 0.55  # of the patches in view
_IF_WRITTEN_OVER = 0.3  # what it says that a patch in a field is not found, where handwriting may hide it
_NEAR = 60  # patches this close to a field vouch for it


class NotThisForm(DataError):
    """A page shows another form, or too little of this one."""


@dataclass
class Alignment:
    """Where the points of the form's picture lie on one page. `_zoom` takes them to the patches' scale."""

    _zoom: float
    _perspective: Floats
    _mesh: Mesh
    _bend: Floats  # (2, coefficients)
    _patches: Floats  # (n, 2): those in view
    _found: Mask
    _telling: Floats

    def to_page(self, points: Floats) -> Floats:
        points = points * self._zoom
        return _project(self._perspective, points + self._mesh.at(points) @ self._bend.T)

    def straighten(self, page: Pixels, box: Box) -> Pixels:
        """The part of the page that `box` is of the form's picture."""
        left, top, right, bottom = box
        coarse = 8  # the map is smooth, so it is worked out at every eighth pixel
        xs, ys = (
            (start + (np.arange(-1, (end - start) // coarse + 2) + 0.5) * coarse) * self._zoom
            for start, end in ((left, right), (top, bottom))
        )
        bent = np.dstack(np.meshgrid(xs, ys)) + np.dstack([self._mesh.on_grid(part, xs, ys) for part in self._bend])
        places = _project(self._perspective, bent.reshape(-1, 2)).reshape(bent.shape)
        shrink = min(1, coarse / np.linalg.norm(np.diff(places, axis=1), axis=2).mean())
        if shrink < 0.7:
            page, places = resized(page, shrink), places * shrink
        wanted = np.s_[coarse : coarse + bottom - top, coarse : coarse + right - left]
        x, y = (
            np.ascontiguousarray(cv2.resize(part.astype(np.float32) - 0.5, None, fx=coarse, fy=coarse)[wanted])
            for part in places.transpose(2, 0, 1)
        )
        return cv2.remap(page, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def print_found_near(self, box: Box) -> float | None:
        """The share of the print around a field that is where it should be, if there is enough to tell."""
        near = self._telling * (_distances(self._patches, np.array([box]) * self._zoom)[:, 0] < _NEAR)
        return float(near[self._found].sum() / near.sum()) if near.sum() > 2 else None


class Aligner:
    """`ink` is `print_of` the form's picture, `boxes` are its fields, and `notes` what else is handwritten."""

    def __init__(self, ink: Pixels, boxes: Sequence[Box], notes: Sequence[Box] = ()) -> None:
        self._zoom = SIDE / max(ink.shape)
        ink = _levelled(resized(ink, self._zoom))
        self._points, self._descriptors = _features(ink)
        self._ink = _softened(ink)
        self._fields = np.array(boxes) * self._zoom
        self._mesh = Mesh(ink.shape[1], ink.shape[0], across=9)
        patches, grip = _patches(self._ink)
        # Half of them, like the black squares of a chessboard, are plenty for a page with much print on it.
        kept = (patches.sum(axis=1) // _STEP % 2 == 0) | (len(patches) < _MANY_PATCHES)
        self._patches, self._grip = patches[kept], grip[kept]
        self._design = self._mesh.at(self._patches)
        self._telling = 0.25 + 0.75 * self._grip.min(axis=1)  # a stretch of one rule is on many forms
        noted = _distances(self._patches, np.reshape(notes, (-1, 4)) * self._zoom) < _PATCH / 4
        self._telling[noted.any(axis=1)] *= 0.1
        # Print by the fields matters most. Far from them, a filled or photographed form has notes and a desk.
        away = _distances(self._patches, self._fields).min(axis=1)
        self._nearness, self._in_a_field = 1 / (1 + (away / (2 * _NEAR)) ** 2), away < _PATCH / 4

    @property
    def has_enough_print(self) -> bool:
        return len(self._points) >= 2 * _LEAST_MATCHES and len(self._patches) >= 4

    def align(self, page: Pixels) -> Alignment:
        """Raises NotThisForm."""
        zoom = min(1, 1.5 * SIDE / max(page.shape))
        ink = _levelled(print_of(page, zoom))
        best, best_share = None, 0.0
        for perspective, here, there in self._perspectives(ink):
            alignment, share = self._bent(ink, perspective, here, there)
            if share > best_share:
                best, best_share = alignment, share
            if share > 1.4 * _LEAST_FOUND:
                break
        if best is None:
            raise NotThisForm("this is not the form, or too little of it can be seen")
        if best_share < _LEAST_FOUND:
            raise NotThisForm(f"this is another form, or cannot be aligned: only {best_share:.0%} of the print matches")
        best._perspective = np.diag([page.shape[1] / ink.shape[1], page.shape[0] / ink.shape[0], 1]) @ best._perspective
        return best

    def _perspectives(self, ink: Pixels) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Likely maps from the form to the page, each with the features that agree: on the form, and on the page."""
        for side in _FEATURE_SIDES:
            zoom = side / max(ink.shape)
            points, descriptors = _features(resized(ink, zoom))
            if len(points) < _LEAST_MATCHES:
                continue
            ours, theirs = _matches(self._descriptors, descriptors)
            here, there = self._points[ours], points[theirs] / zoom
            for _ in range(2):  # the best agreement may be between two views of the desk
                if len(here) < _LEAST_MATCHES:
                    break
                matrix, agree = cv2.findHomography(here, there, cv2.USAC_MAGSAC, 4 / zoom, maxIters=5000)
                if matrix is None or agree.sum() < _LEAST_MATCHES:
                    break
                perspective = np.asarray(matrix, float)
                close = np.linalg.norm(_project(np.linalg.pinv(perspective), there) - here, axis=1) < _MOST_BEND
                if close.sum() >= _LEAST_MATCHES and self._is_a_view(perspective):
                    yield perspective, here[close], there[close]
                here, there = here[~close], there[~close]

    def _is_a_view(self, perspective: Floats) -> bool:
        """Whether a camera could see the fields so: not mirrored, folded over or edge on."""
        points = np.vstack([corners(box) for box in self._fields])
        depths = points @ perspective[2, :2] + perspective[2, 2]
        areas = np.linalg.det(perspective) / depths**3
        return bool(areas.min() > 0.01 and areas.max() < 30 * areas.min())

    def _bent(self, ink: Pixels, perspective: Floats, here: Floats, there: Floats) -> tuple[Alignment, float]:
        """Fit the bend. Also returns the share of the form's print that is then in its place."""
        margin = _PATCH + 4 * _MOST_BEND
        to_page = perspective @ np.array([[1, 0, 0.5 - margin], [0, 1, 0.5 - margin], [0, 0, 1]])
        to_page = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ to_page
        size = [side + 2 * margin for side in self._ink.shape[::-1]]
        flat = _softened(cv2.warpPerspective(ink, to_page, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))

        some = slice(None, None, len(here) // 300 + 1)
        design = np.vstack([self._design, self._mesh.at(here[some])])
        count = len(self._patches)
        shifts = np.vstack([np.zeros((count, 2)), (_project(np.linalg.inv(perspective), there) - here)[some]])
        weights = np.zeros_like(shifts)
        weights[count:] = 0.1  # a feature is placed less exactly than a patch

        def fitted() -> Floats:
            used = weights.any(axis=1)
            return np.array(
                [
                    self._mesh.fit(design[used], shifts[used, axis], weights[used, axis], stiffness=0.03, slack=1.5)
                    for axis in range(2)
                ]
            )

        bend, alike = fitted(), np.zeros(count)
        away = np.linalg.norm(self._patches[:, None] - here[some], axis=2)
        away = np.partition(away, 2, axis=1)[:, 2]  # from the third nearest feature, since one or two may be chance
        rings = np.maximum(np.ceil((away - _PATCH) / _RING), 0)
        for ring in np.unique(rings):
            for index in np.flatnonzero(rings == ring).tolist():
                expected = np.clip(self._design[index] @ bend.T, -3 * _MOST_BEND, 3 * _MOST_BEND)
                shifts[index], alike[index] = self._look_for(index, flat, margin, expected)
            weights[:count] = self._grip * (alike > _ALIKE)[:, None] * alike[:, None] ** 2
            bend = fitted()

        moved = self._design @ bend.T
        places = _project(perspective, self._patches + moved)
        in_view = ((places > _PATCH / 4) & (places < np.array(ink.shape[::-1]) - _PATCH / 4)).all(axis=1)
        found = (alike > _ALIKE) & ((np.abs(shifts[:count] - moved) * self._grip).max(axis=1) < 2)
        telling = self._telling * np.where(self._in_a_field & ~found, _IF_WRITTEN_OVER, 1)
        votes = telling * self._nearness
        share = (votes * found)[in_view].sum() / max(votes[in_view].sum(), votes.sum() / 4)
        patches = self._patches[in_view], found[in_view], telling[in_view]
        return Alignment(self._zoom, perspective, self._mesh, bend, *patches), share

    def _look_for(self, index: int, flat: Pixels, margin: int, expected: Floats) -> tuple[Floats, float]:
        """A patch's shift on the flattened page, and how alike the two are there."""
        left, top = (self._patches[index] - _PATCH // 2).astype(int)
        x, y = np.rint(expected).astype(int) + np.array([left, top]) + margin - _REACH
        patch = self._ink[top : top + _PATCH, left : left + _PATCH]
        area = flat[window((x, y, x + _PATCH + 2 * _REACH, y + _PATCH + 2 * _REACH))]
        scores = cv2.matchTemplate(area, patch, cv2.TM_CCOEFF_NORMED)
        column, row = cv2.minMaxLoc(scores - _RELUCTANCE)[3]
        shift = np.rint(expected) + np.array([_peak(scores[row], column), _peak(scores[:, column], row)]) - _REACH
        return shift, float(scores[row, column])


# Along a rule every shift is as good, and the least is taken.
_RELUCTANCE = (0.001 * (np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1] ** 2).sum(axis=0)).astype(np.float32)


def _peak(scores: Pixels, at: int) -> float:
    """The top of the parabola through the best score and its neighbours."""
    if not 0 < at < len(scores) - 1:
        return at
    before, best, after = scores[at - 1 : at + 2].tolist()
    return at + min(max((after - before) / max(2 * (2 * best - before - after), 1e-6), -0.5), 0.5)


def print_of(picture: Pixels, zoom: float = 1) -> Pixels:
    """The darkness by which pictures are aligned. Colour is left out, since a page may be a grey scan."""
    grey = resized(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture, zoom)
    return darkness(whitened(grey, max(grey.shape) / 50))


def _levelled(ink: Pixels) -> Pixels:
    """Stretch the contrast, so that a pale copy looks like a dark one and a thin rule like a bold pen."""
    sample = ink[::3, ::3]
    strong = max(np.quantile(sample[sample > 25], 0.75), 40) if (sample > 25).any() else 255
    return cv2.LUT(ink, (255 * np.clip((np.arange(256) - 6) / strong, 0, 1)).astype(np.uint8))


def _softened(ink: Pixels) -> Pixels:
    return cv2.GaussianBlur(ink, (5, 5), 1.0).astype(np.float32)


def _features(ink: Pixels) -> tuple[Floats, NDArray[np.float32]]:
    points, descriptors = cv2.SIFT.create(_MOST_FEATURES).detectAndCompute(ink, None)
    if descriptors is None:
        return np.zeros((0, 2)), np.zeros((0, 128), np.float32)
    roots = np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))  # RootSIFT: unit length
    return np.array([point.pt for point in points]) + 0.25, roots.astype(np.float32)


def _matches(ours: NDArray[np.float32], theirs: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs that are clearly each other's best, by Lowe's ratio test."""
    alike = theirs @ ours.T
    rows, best = np.arange(len(theirs)), alike.argmax(axis=1)
    first = alike[rows, best]
    mutual = first >= alike.max(axis=0)[best]
    alike[rows, best] = -1
    clear = mutual & (1 - first < 0.85**2 * (1 - alike.max(axis=1)))  # 1 - cosine is half the squared distance
    return best[clear], rows[clear]


def _patches(ink: Pixels) -> tuple[Floats, Floats]:
    """The centres of the patches that hold print, and how well each fixes x and y, from 0 to 1."""
    half = _PATCH // 2
    ys, xs = np.mgrid[half : ink.shape[0] - half : _STEP, half : ink.shape[1] - half : _STEP].reshape(2, -1)
    edges = np.stack(
        [cv2.blur(cv2.Sobel(ink, -1, *axis) ** 2, (_PATCH - 8, _PATCH - 8))[ys, xs] for axis in ((1, 0), (0, 1))],
        axis=1,
    )
    enough = 2000  # about half of what one thin rule through the patch gives
    grip = np.clip((edges - 0.1 * edges[:, ::-1]) / (2 * enough), 0, 1)
    kept = edges.max(axis=1, initial=0) > enough
    return np.stack([xs, ys], axis=1)[kept].astype(float), grip[kept]


def _distances(points: Floats, boxes: Floats) -> Floats:
    """(points, boxes): how far each point lies outside each box."""
    outside = np.maximum(boxes[:, :2] - points[:, None], points[:, None] - boxes[:, 2:])
    return np.linalg.norm(np.maximum(outside, 0), axis=2)


def _project(matrix: Floats, points: Floats) -> Floats:
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return mapped[:, :2] / np.where(np.abs(mapped[:, 2:]) < 1e-9, 1e-9, mapped[:, 2:])
