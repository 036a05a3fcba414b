"""All that is known of each candidate, as numbers for the judge to weigh."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.alphabet import MARKS
from inkgrad.reader.boxes import overlapping
from inkgrad.reader.find.maps import USUAL, Kind
from inkgrad.reader.find.patches import Patch, cells_of
from inkgrad.reader.find.sightings import chances_along
from inkgrad.reader.judge.candidates import Candidate
from inkgrad.reader.judge.columns import neighbours
from inkgrad.reader.recognise.decode import plausibility

_INSIDE = np.linspace(-1, 1, 17)  # places along a box's core
_BESIDE = np.array([0.45, 0.8, 1.2])  # and beyond each end, in heights
_CLOSINGS = "", ".", ",", "-", "/-", ".-"
_FEW_PIXELS, _FAINT = 16, 25  # a height, and grey levels
_A_PRINTED_WORD = 30  # cells
_TALLER = 1.3
_SUREST = 1e-3


def evidence(candidates: Sequence[Candidate], patches: Sequence[Patch]) -> NDArray[np.float32]:
    """(candidates, features). Chances are given as log-odds over 4, so that all are of about one size."""
    own = _from_lines(candidates) | _from_finder(candidates, patches)
    merit = (
        own["finder: number"] * own["reading"] * own["share of digits"] * (1 - own["more"] / 2) * (1 - own["gap"] / 2)
    )
    chances = own | _from_rivals(candidates, merit) | _from_column(candidates, merit)
    # Where the rest of a picture is read easily, so probably is this.
    chances["legibility"] = np.full(len(merit), (merit @ merit + 0.5) / (merit.sum() + 1))
    odds = np.clip(np.array(list(chances.values())), _SUREST, 1 - _SUREST)
    return np.vstack([np.log(odds / (1 - odds)) / 4, _from_shapes(candidates, merit)]).T.astype(np.float32)


def _from_lines(candidates: Sequence[Candidate]) -> dict[str, NDArray[np.float64]]:
    rows = []
    for one in candidates:
        line, counts = one.line, one.line.counts
        (text, chance), runner_up = line.best, [*line.guesses.values(), 0, 0][1]
        own, other = ("printed", "written") if one.printed else ("written", "printed")
        letters, characters = counts["letter"] + counts["printed letter"], sum(counts.values()) + 1e-6
        rows.append({
            "reading": chance,
            "over the runner-up": chance / (chance + runner_up + 1e-9),
            "worst view": min(sum(view.texts.get(text + end, 0) for end in _CLOSINGS) for view in line.views),
            "share of digits": counts[own] / characters,
            "share of the other kind": counts[other] / characters,
            "share of letters": letters / characters,
            "any other sign": characters - counts[own],
            "letter": letters,
            **{sign: counts[sign] for sign in ("filler", "struck", "gap", "more")},
        })  # fmt: skip
    return {name: np.minimum([row[name] for row in rows], 1) for name in rows[0]}


def _from_finder(candidates: Sequence[Candidate], patches: Sequence[Patch]) -> dict[str, NDArray[np.float64]]:
    """What the finder saw along each box and beside it, on the two levels that suit its height and on coarser ones."""
    x, y, width, height, angle = np.array([one.line.box for one in candidates]).T[..., None]
    beside = width / 2 + _BESIDE * height
    along = np.hstack([_INSIDE * np.maximum(width / 2 - 0.25 * height, 0), -beside, beside])
    points = np.stack([x + along * np.cos(angle), y + along * np.sin(angle)], axis=-1)
    finest = np.floor(np.log2(height / USUAL)).astype(np.intp)
    steps = np.array([0, 1, 3, 4])[:, None, None]  # on the last two it is too small to be named itself
    fine, coarse, *coarser = chances_along(patches, np.broadcast_to(points, (4, *points.shape)), finest + steps)
    fine, coarse = np.where(np.isnan(fine), coarse, fine), np.where(np.isnan(coarse), fine, coarse)
    both = np.nan_to_num([fine, coarse])  # (levels, candidates, places, kinds)
    printed = np.array([one.printed for one in candidates])[:, None]
    own = np.where(printed, both[..., Kind.PRINTED_NUMBER], both[..., Kind.NUMBER])
    numbers, words = (
        both[..., kinds].sum(axis=-1) for kinds in ([Kind.NUMBER, Kind.PRINTED_NUMBER], [Kind.WORD, Kind.PRINT])
    )
    beside_it = np.where(printed, both[..., Kind.PRINT], both[..., Kind.WORD])
    writing = both[..., Kind.NUMBER : Kind.SMALL_HAND].sum(axis=-1)
    inside, outside = np.s_[..., : len(_INSIDE)], np.s_[..., len(_INSIDE) :]
    named = writing[inside].mean(axis=(0, 2)) + 1e-3
    larger = np.nan_to_num(coarser)[..., : len(_INSIDE), Kind.NUMBER : Kind.SMALL_HAND].sum(axis=-1)
    return {
        "finder: number": numbers[inside].mean(axis=(0, 2)),
        "finder: on its best level": numbers[inside].mean(axis=2).max(axis=0),
        "finder: at its weakest place": numbers[inside].mean(axis=0).min(axis=1),
        "finder: share of words": words[inside].mean(axis=(0, 2)) / named,
        # The line network sees finer detail, so the finder's word on pen against print is held within bounds.
        "finder: own kind": np.clip(
            own[inside].mean(axis=(0, 2)) / (numbers[inside].mean(axis=(0, 2)) + 1e-3), 0.02, 0.7
        ),
        "finder: number beside": own[outside].mean(axis=0)[:, :: len(_BESIDE)].max(axis=1),
        "finder: number near": own[outside].mean(axis=0).max(axis=1),
        "finder: word beside": beside_it[outside].mean(axis=0)[:, :: len(_BESIDE)].max(axis=1),
        "finder: inside larger writing": larger.mean(axis=2).max(axis=0),
        "finder: print anywhere": np.full(
            len(candidates), np.clip(cells_of(patches, Kind.PRINT) / _A_PRINTED_WORD, 0.1, 0.9)
        ),
    }


def _from_rivals(candidates: Sequence[Candidate], merit: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """The merit of the best other candidate in the same place, by how its text stands to this one's."""
    best = {name: np.zeros(len(candidates)) for name in ("same text", "longer text", "shorter text", "other text")}
    # The loop of a 9 is a good 0, but for the taller box that reads as well.
    best["taller box"], best["lower box"] = np.zeros((2, len(candidates)))
    heights = [one.line.box.height for one in candidates]
    clarity = [one.line.best[1] * one.line.purity("printed" if one.printed else "written") for one in candidates]
    for one, others in enumerate(overlapping([candidate.line.box for candidate in candidates])):
        text = candidates[one].line.best[0]
        for other in others:
            rival = candidates[other].line.best[0]
            name = (
                "same"
                if rival == text
                else "longer"
                if len(rival) > len(text)
                else "shorter"
                if rival in text
                else "other"
            )
            best[f"{name} text"][one] = max(best[f"{name} text"][one], merit[other])
            if max(heights[one], heights[other]) > _TALLER * min(heights[one], heights[other]):
                name = "taller box" if heights[other] > heights[one] else "lower box"
                best[name][one] = max(best[name][one], clarity[other] * (rival != text))
    return {name: 0.02 + 0.96 * merits for name, merits in best.items()}


def _from_column(candidates: Sequence[Candidate], merit: NDArray[np.float64]) -> dict[str, NDArray[np.float64]]:
    """The numbers above and below one are mostly of its kind: a point that they have and it lacks was missed."""
    best, weights = neighbours([one.line for one in candidates], merit)
    marked = np.array([not one.line.best[0].isdigit() for one in candidates])[:, None]
    length = np.array([len(one.line.best[0]) for one in candidates])[:, None]
    kinds = {
        "column: marks that it lacks": marked[best].T & ~marked,
        "column: like it": (marked == marked[best].T) & (abs(length - length[best].T) <= length // 4),
    }
    return {name: 0.1 + 0.8 * (weights * so).sum(axis=1) / (weights.sum(axis=1) + 0.5) for name, so in kinds.items()}


def _from_shapes(candidates: Sequence[Candidate], merit: NDArray[np.float64]) -> NDArray[np.float64]:
    heights, strengths = np.array([(one.line.box.height, one.line.strength) for one in candidates]).T
    usual, usual_strength = (
        np.quantile(values, 0.5, weights=merit**2 * heights + 1e-9, method="inverted_cdf")
        for values in (heights, strengths)
    )
    hues = np.array([one.line.hue for one in candidates])
    unlike = abs(hues - np.average(hues, axis=0, weights=merit**2 + 1e-9)).sum(axis=1)  # the page's usual pen
    rows = []
    for one, other_ink in zip(candidates, np.minimum(8 * unlike, 2).tolist(), strict=True):
        text, box = one.line.best[0], one.line.box
        sighted = [one.levels == 0, one.levels > 1]
        spelling = [len(text) == 1, np.log(len(text) + 1), not text.strip("1"), not text.isdigit()]
        spelling.append(np.log(plausibility(text)) / 2)
        too_small = [max(0, np.log(height / box.height)) for height in (_FEW_PIXELS, usual / 2)]
        too_small[1] *= len(text.strip(MARKS)) < 2  # a speck passes for one digit at most
        faint = [np.log(max(1, strength / (one.line.strength + 1))) for strength in (_FAINT, usual_strength / 2.5)]
        too_large = [max(0, np.log(box.height / usual / 1.4)) * (len(text) < 2)]  # a stroke through empty rows
        rows.append(sighted + spelling + too_small + too_large + faint + [other_ink, other_ink * (text == "1")])
    return np.array(rows, float).T
