"""Finding the ruled lines of a sheet."""

import cv2
import numpy as np

from inkgrad.forms.pixels import Box, Mask, Pixels, grown, marks_of, window

FAINTEST = 12  # of 255: darker than the grain of paper
FAINT = 36  # what shows through from the back of a sheet is no darker
_STEEPEST = 0.14  # the slope that perspective leaves on a rule once the sheet is roughly level


def inked(dark: Pixels) -> Mask:
    """The marks of a picture of darkness, each as wide as it is at about half its own strength."""
    smooth = cv2.GaussianBlur(dark, (3, 3), 0.7)
    sample = smooth[::4, ::4]
    paper, grain = np.quantile(sample[sample <= max(2 * FAINT, sample.min())], [0.4, 0.1])  # a dark band is no paper
    floor = paper + max(FAINTEST, 5 * (paper - grain))
    peaks = cv2.dilate(smooth, np.ones((5, 5), np.uint8))
    return (smooth > floor) & (smooth > cv2.convertScaleAbs(peaks, alpha=0.45))


def _level_runs(ink: Mask, length: int) -> Mask:
    height, width = ink.shape
    run, found = np.ones((1, length | 1), np.uint8), np.zeros(ink.shape, np.uint8)
    shears = min(int(_STEEPEST * length / 2.5), 3)  # a rule two pixels thick drifts off a run at 1 in length / 2
    for step in range(-shears, shears + 1):
        slope = step * 2.5 / length
        drops = np.rint(slope * np.arange(width)).astype(int)
        drops -= drops.min()
        starts = np.flatnonzero(np.diff(drops, prepend=-1))
        strips = [
            (slice(a, b), slice(drops[a], drops[a] + height)) for a, b in zip(starts, [*starts[1:], width], strict=True)
        ]
        sheared = np.zeros((height + drops.max(), width), np.uint8)
        for columns, rows in strips:
            sheared[rows, columns] = ink[:, columns]
        cv2.morphologyEx(sheared, cv2.MORPH_OPEN, run, dst=sheared, borderValue=0)
        for columns, rows in strips:
            found[:, columns] |= sheared[rows, columns]
    return found.view(np.bool_)


def ruling(ink: Mask, length: int, *, only_boxes: bool = False) -> tuple[Mask, Mask]:
    """The level and the upright rules. Short ones count only if they make a box, since a 1 or a 4 is straight too."""
    level, upright = _level_runs(ink, length), _level_runs(np.ascontiguousarray(ink.T), length).T
    labels, boxes, _ = marks_of(level | upright)
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    short = np.maximum(width, height) < 4 * length
    chosen = ~short & (not only_boxes)
    for label in np.flatnonzero(short & (np.minimum(width, height) >= length)):
        chosen[label] = _is_box(labels[window(boxes[label])] == label) and not _is_boxed_in(boxes[label], labels)
    kept = chosen[labels]
    return level & kept, np.ascontiguousarray(upright & kept)


def _is_boxed_in(box: Box, labels: Pixels) -> bool:
    """Whether a narrow shape has one frame close on every side, as a square 0 or 8 has in its box."""
    left, top, right, bottom = box
    x, y, reach = (left + right) // 2, (top + bottom) // 2, int(0.6 * (bottom - top))
    rays = [(left - reach, y, left, y + 1), (right, y, right + reach, y + 1)]
    rays += [(x, top - reach, x + 1, top), (x, bottom, x + 1, bottom + reach)]
    frames = set.intersection(*(set(labels[window(ray)].flat) for ray in rays)) - {0}
    return right - left < 0.9 * (bottom - top) and bool(frames)


def _is_box(lines: Mask) -> bool:
    """Whether they have four whole sides. A stroke of the pen may stick out of one."""
    rows, columns = (np.flatnonzero(grown(lines, 1).mean(axis=axis) > 0.6) for axis in (1, 0))
    if not len(rows) or not len(columns) or min(np.ptp(rows) / len(lines), np.ptp(columns) / len(lines.T)) < 0.6:
        return False
    lines = lines[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    edge = min(lines.shape) // 8 + 1
    sides = lines[:edge], lines[-edge:], lines.T[:edge], lines.T[-edge:]
    return bool(min(side.any(axis=0).mean() for side in sides) > 0.9)


def dotted_rules(ink: Mask, length: int) -> Mask:
    """The bands along which dots or dashes stand in a level row. They run on under writing that hides some."""
    labels, boxes, _ = marks_of(ink)
    small = boxes[:, 3] - boxes[:, 1] <= max(5, length // 5)
    small[0] = False
    rows = grown(small[labels], 1).view(np.uint8)
    for step, span in ((cv2.MORPH_CLOSE, length // 3), (cv2.MORPH_OPEN, length)):
        cv2.morphologyEx(rows, step, np.ones((1, span | 1), np.uint8), dst=rows)
    labels, boxes, _ = marks_of(rows.view(np.bool_))
    ends = []
    for label, box in enumerate(boxes[1:].tolist(), start=1):
        own = labels[window(box)] == label
        first, last = (box[1] + np.flatnonzero(part.any(axis=1)).mean() for part in (own[:, :8], own[:, -8:]))
        ends.append((box[0], first, box[2], last, own.sum(axis=0).mean()))
    starts = np.array(ends).reshape(-1, 5)[:, :2]
    for _, _, right, y, thickness in ends:
        gaps, drops = (starts - (right, y)).T
        onward = np.flatnonzero((gaps > 0) & (gaps < 12 * length) & (np.abs(drops) < 3 + gaps / 40))
        if len(onward):
            x, next_y = starts[onward[gaps[onward].argmin()]]
            cv2.line(rows, (right, round(y)), (int(x), round(next_y)), 1, max(1, round(thickness) - 1))
    return rows.view(np.bool_)
