"""Every box that may be a number: those that the finder saw, and those that reading them suggests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError
from inkgrad.reader.boxes import Box, overlapping, shared_areas, spanning
from inkgrad.reader.find.patches import Patch
from inkgrad.reader.find.sightings import Sighting, all_the_ink, clearest, merged, sightings_in
from inkgrad.reader.judge.columns import weigh_by_column
from inkgrad.reader.order import in_rows
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.lines import Line, LineReader

MAX_SIGHTINGS = 20_000
_LOOSE, _STRICT = 0.25, 0.75  # cells' chances: the first joins what may be one number, the second parts what may be two
_UNLIKE_A_WORD, _UNLIKE_THE_RIVAL = 0.1, 0.04  # a run that may be a word, or print, is read from this chance up
_WORTH_TRYING = 0.25  # the line network's chance that a box is too short or too long
_SETTLED, _WITHIN = 0.85, 0.7  # the finder's chance, and a share of a box's area
_CLOSE_SET = 0.9  # heights to a character; digits further apart may be in cells of their own
_NO_DIGITS = 0.1  # of a box's signs
_BARE = 0.3  # signs: a box with fewer holds nothing but paper and rules
_ROUNDS = 3
_FEW = 6  # in a picture with no more things than this, each is read whatever the finder took it for
_WIDEST_GAP = 2.4  # heights between evenly spaced digits
_NEXT_SIGHTING = 1.1  # heights to where a number may go on
_ONE_DIGIT = 0.8  # heights


@dataclass
class Candidate:
    """A box as read, with the judge's chances once it has been judged. `levels` is 0 for a box that was not sighted."""

    line: Line
    printed: bool
    levels: int
    is_number: float = 0.0  # it lies on a number of its kind
    is_whole: float = 0.0  # and holds just that number
    is_right: float = 0.0  # and was read rightly


def candidates(pyramid: Pyramid, patches: Sequence[Patch], reader: LineReader, printed: bool) -> list[Candidate]:
    """For handwritten numbers, or else for printed ones."""
    kind, words, rival = ("printed number", "print", "number") if printed else ("number", "word", "printed number")
    sign = "printed" if printed else "written"
    ways = (_LOOSE, None, 0), (_STRICT, None, 0), (0.5, words, _UNLIKE_A_WORD), (0.4, rival, _UNLIKE_THE_RIVAL)
    found = [
        one
        for patch in patches
        for least, along_with, least_own in ways
        for one in sightings_in(patch, kind, least, along_with)
        if one.chance > least_own
    ]
    if len(found) > len(ways) * MAX_SIGHTINGS:
        raise DataError(f"the picture has over {MAX_SIGHTINGS:,} separate marks")
    sightings = merged(found)
    if not printed and len(sightings) < 4 * _FEW and len(things := clearest(patches)) <= _FEW:
        is_clear = any(one.chance > _STRICT for one in sightings)
        for one in [*([] if is_clear else things), *all_the_ink(pyramid)]:
            if _is_new(one.box, np.array([seen.box for seen in sightings])):
                sightings.append(one)
    sightings, lines = _read_the_best_first(pyramid, sightings, reader, sign)
    result = [Candidate(line, printed, one.levels) for line, one in zip(lines, sightings, strict=True)]
    sighted = np.array([one.box for one in sightings]).reshape(-1, 5)
    known = sighted
    for turn in range(_ROUNDS):
        wanted, suggested = [], [(box, line.light_ink) for line in lines for box in _suggested(line, sign, sighted)]
        for box, light_ink in suggested + ([] if turn or printed else list(_spaced_rows(lines))):
            if _is_new(box, known):
                known = np.vstack([known, box])
                wanted.append((box, light_ink))
        lines = reader.read(pyramid, wanted, sign)
        result += [Candidate(line, printed, 0) for line in lines]
    result = [one for one in result if sum(one.line.counts.values()) > _BARE]
    if len(result) > 4 * _FEW:  # on a page, what the line network sees no digit in is not worth judging
        result = [one for one in result if one.line.purity(sign) > _NO_DIGITS]
    weigh_by_column([one.line for one in result], sign)
    return result


def _read_the_best_first(
    pyramid: Pyramid, sightings: Sequence[Sighting], reader: LineReader, sign: str
) -> tuple[list[Sighting], list[Line]]:
    """Where the finder's best box reads as a whole number beyond doubt, the boxes within it are not worth reading."""
    rivals = overlapping([one.box for one in sightings])
    first = [at for at, others in enumerate(rivals) if all(at < other for other in others)]  # the weightiest
    read = reader.read(pyramid, [(sightings[at].box, sightings[at].light_ink) for at in first], sign)
    lines, within = dict(zip(first, read, strict=True)), set[int]()
    for at, line in lines.items():
        if (
            sightings[at].chance > _SETTLED
            and line.is_plain(sign)
            and line.box.width < _CLOSE_SET * len(line.best[0]) * line.box.height
        ):
            shares = shared_areas([sightings[other].box for other in rivals[at]], [line.box])[:, 0]
            within.update(other for other, share in zip(rivals[at], shares, strict=True) if share > _WITHIN)
    rest = [at for at in range(len(sightings)) if at not in lines and at not in within]
    read += reader.read(pyramid, [(sightings[at].box, sightings[at].light_ink) for at in rest], sign)
    return [sightings[at] for at in first + rest], read


def _suggested(line: Line, sign: str, sighted: NDArray[np.float64]) -> Iterator[Box]:
    """The parts of a box that holds a gap, and the box grown where its number goes on."""
    box, columns, counts = line.box, line.views[0].columns, line.counts
    if counts[sign] < max(0.5, sum(counts.values()) / 3):
        return
    if counts["gap"] > _WORTH_TRYING:
        at = float(columns[line.where("gap").argmax()])
        if abs(at) < box.width / 2 - 0.1 * box.height:
            yield from (box.between(-box.width / 2, at), box.between(at, box.width / 2))
    if counts["more"] > _WORTH_TRYING:
        more = line.where("more")
        sides = [side for side in (-1, 1) if more[columns * side > 0].max() > _WORTH_TRYING / 2]
        grown = spanning([box, *(part for side in sides for part in _onward(box, side, sighted))])
        yield grown._replace(height=min(grown.height, 1.2 * box.height))


def _spaced_rows(lines: Sequence[Line]) -> Iterator[tuple[Box, bool]]:
    """Boxes along rows of digits that stand apart. Reading one tells a comb or a spaced number from separate cells."""
    spaced = [
        line for line in lines
        if line.purity("written") > _NO_DIGITS and line.best[0].isdigit()
        and line.counts["written"] > 0.5 * len(line.best[0])
        and (len(line.best[0]) == 1 or line.box.width > len(line.best[0]) * line.box.height)
    ]  # fmt: skip
    beaten = overlapping([line.box for line in spaced])
    spaced = [
        line
        for at, line in enumerate(spaced)
        if all((spaced[other].box.width, other) < (line.box.width, at) for other in beaten[at])
    ]
    for row in in_rows([line.box for line in spaced]):
        runs = [[spaced[row[0]]]]
        for line in (spaced[index] for index in row[1:]):
            last, box = runs[-1][-1].box, line.box
            gap = last.place_of(box)[0] - (last.width + box.width) / 2
            if gap < _WIDEST_GAP * max(last.height, box.height) and 0.5 < box.height / last.height < 2:
                runs[-1].append(line)
            else:
                runs.append([line])
        yield from ((spanning([line.box for line in run]), run[0].light_ink) for run in runs if len(run) > 1)


def _onward(box: Box, side: int, sighted: NDArray[np.float64]) -> list[Box]:
    """The sighting that carries on from one end of a box, or else room for one more digit."""
    end, nearest = box.width / 2, []
    near_by = abs(sighted[:, 1] - box.y) < box.height + abs(box.angle) * box.width
    for other in map(Box._make, sighted[near_by].tolist()):
        along, across = box.place_of(other)
        near, far = side * along - other.width / 2 - end, side * along + other.width / 2 - end
        if abs(across) < 0.45 * box.height and 0.5 < other.height / box.height < 2 and far > 0.25 * box.height:
            nearest.append((max(near, 0), other))
    if nearest and min(nearest)[0] < _NEXT_SIGHTING * box.height:
        return [min(nearest)[1]]
    return [box.between(*sorted([side * end, side * (end + _ONE_DIGIT * box.height)]))]


def _is_new(box: Box, known: NDArray[np.float64]) -> bool:
    x, y, width, height, _ = known.reshape(-1, 5).T
    apart = np.maximum(abs(x - box.x) + abs(width - box.width) / 2, abs(y - box.y) + abs(height - box.height) / 2)
    return not (apart < 0.25 * box.height).any()
