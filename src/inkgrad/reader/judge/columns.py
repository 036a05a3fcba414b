"""Reading a number in the light of those above and below it, which are mostly written with the same marks."""

from collections.abc import Sequence
from math import exp, log

import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.alphabet import DIGITS
from inkgrad.reader.recognise.lines import Line

_USUAL_SHARES = {"": 0.55, ".": 0.25}  # of numbers that have just these marks
_ANY_OTHER_SHARE = 0.05
_COLUMN_ODDS = 0.01  # that what stands above and below a number is a column of one kind, before looking
_ALIKE = 0.9  # the share of such a column that has the same marks
_MOST_COMPARED = 400
_NEAREST, _FURTHEST = 0.8, 14  # heights
_TO_MARKS = str.maketrans(",", ".", DIGITS)


def neighbours(lines: Sequence[Line], merit: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The indices of the best lines, and (lines, best): how much each counts as a neighbour in the same column."""
    x, y, width, height, _ = np.array([line.box for line in lines]).T[..., None]
    best = np.argsort(-merit)[:_MOST_COMPARED]
    apart = abs(y - y[best].T) / height
    near = (abs(x - x[best].T) < np.maximum(width, width[best].T) / 2) & (apart > _NEAREST) & (apart < _FURTHEST)
    return best, near * merit[best] ** 2


def weigh_by_column(lines: Sequence[Line], kind: str) -> None:
    """Share out each line's chance anew among its guesses, so that a faint point in a column of decimals is kept."""
    if len(lines) < 3:
        return
    best, weights = neighbours(lines, np.array([line.best[1] * line.purity(kind) for line in lines]))
    kinds, theirs = np.unique([lines[index].best[0].translate(_TO_MARKS) for index in best], return_inverse=True)
    for line, counts in zip(lines, weights @ np.eye(len(kinds))[theirs], strict=True):
        marks, most = str(kinds[counts.argmax()]), float(counts.max())
        if len(line.guesses) < 2 or most < 1:
            continue
        # How much likelier these marks, and any others, are in a column than by chance.
        usual = _USUAL_SHARES.get(marks, _ANY_OTHER_SHARE)
        same, other = _ALIKE / usual, (1 - _ALIKE) / (1 - usual)
        odds = _COLUMN_ODDS * exp(min(most * log(same) + (float(counts.sum()) - most) * log(other), 30))
        weighed = {
            text: chance * (1 + odds * (same if text.translate(_TO_MARKS) == marks else other))
            for text, chance in line.guesses.items()
        }
        scale = sum(line.guesses.values()) / max(sum(weighed.values()), 1e-300)
        line.guesses = {text: weighed[text] * scale for text in sorted(weighed, key=lambda text: -weighed[text])}
