"""From a page's judged candidates to the numbers that a user gets: in order, hinted and placed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

from inkgrad.data.pictures import Grey
from inkgrad.reader.boxes import Box, spanning
from inkgrad.reader.hints import Choices, Pattern, apply_hints
from inkgrad.reader.judge.candidates import Candidate
from inkgrad.reader.order import in_rows
from inkgrad.reader.page import Page
from inkgrad.reader.recognise.crops import as_grey
from inkgrad.reader.recognise.decode import Guesses, guess
from inkgrad.reader.results import Number
from inkgrad.reader.stages import Stages

_MOST_JOINED = 12
_FITS_BY_CHANCE = 0.2  # how often a word or a piece of a number fits a hint


@dataclass
class _Answer:
    candidate: Candidate
    raw: str
    guesses: Guesses  # with their final chances
    seen: Grey


def numbers_of(
    page: Page, size: tuple[int, int], stages: Stages, pattern: Pattern | None, choices: Choices | None
) -> list[Number]:
    """The page's numbers in reading order, with boxes in the pixels of a picture of `size` that was not turned."""
    numbers = []
    for row, indices in enumerate(in_rows([one.line.box for one in page.numbers]), start=1):
        for answer in _answer_row([page.numbers[index] for index in indices], page, stages, pattern, choices):
            (text, chance), *others = answer.guesses.items() or [("", 0.0)]
            numbers.append(
                Number(
                    text,
                    round(chance * page.surest, 4),
                    bounds_in_original(answer.candidate.line.box, page, size),
                    [(other, round(odds, 4)) for other, odds in others[:3] if odds >= 0.005],
                    answer.raw,
                    [] if text == answer.raw else ["changed" if text else "no-match"],
                    row,
                    seen=answer.seen,
                    kind="printed" if answer.candidate.printed else "handwritten",
                )
            )
    return numbers


def bounds_in_original(box: Box, page: Page, size: tuple[int, int]) -> tuple[int, int, int, int]:
    width, height = page.pyramid.width, page.pyramid.height
    left, top, right, bottom = (
        min(max(side / whole, 0), 1) for side, whole in zip(box.bounds, (width, height) * 2, strict=True)
    )
    for _ in range(page.turns):  # a quarter turn clockwise
        left, top, right, bottom = 1 - bottom, left, 1 - top, right
    return int(left * size[0]), int(top * size[1]), ceil(right * size[0]), ceil(bottom * size[1])


def _answer_row(
    row: Sequence[Candidate], page: Page, stages: Stages, pattern: Pattern | None, choices: Choices | None
) -> list[_Answer]:
    """Neighbours that fit the hints only together are joined."""
    answers: list[_Answer] = []
    for candidate in row:
        answers.append(_answer(candidate, page, stages, pattern, choices))
        for count in range(2, min(len(answers), _MOST_JOINED) + 1):
            if answers[-1].guesses or answers[-count].guesses or (pattern is None and choices is None):
                break
            parts = [answer.candidate for answer in answers[-count:]]
            (line,) = stages.lines.read(
                page.pyramid, [(spanning([part.line.box for part in parts]), candidate.line.light_ink)]
            )
            sound = min(part.is_number for part in parts)
            joined = replace(candidate, line=line, is_whole=sound, is_right=sound * line.best[1])
            if line.guesses and (answer := _answer(joined, page, stages, pattern, choices)).guesses:
                answers[-count:] = [answer]
                break
    return answers


def _answer(
    candidate: Candidate, page: Page, stages: Stages, pattern: Pattern | None, choices: Choices | None
) -> _Answer:
    line, sound = candidate.line, candidate.is_whole
    views, seen, guesses = line.views, as_grey(line.crop), line.guesses
    if stages.rereader is not None:
        views, seen = stages.rereader.reread(page.pyramid, line)
        guesses = {text: chance for text, chance in guess(views).items() if text} or {line.best[0]: 0.0}
    raw = next(iter(guesses))
    if pattern is not None or choices is not None:
        guesses = apply_hints(views, guesses, pattern, choices)
        sound /= sound + _FITS_BY_CHANCE * (1 - sound)
    elif stages.rereader is None:
        guesses = with_best_at(guesses, candidate.is_right / max(sound, 1e-9))
    return _Answer(candidate, raw, {text: chance * sound for text, chance in guesses.items()}, seen)


def with_best_at(guesses: Guesses, chance: float) -> Guesses:
    """The same guesses in the same order. The others share what the best leaves, as they did before."""
    (text, before), *others = guesses.items()
    share = (1 - chance) / max(1 - before, 1e-3)
    return {text: chance} | {other: min(odds * share, chance) for other, odds in others}
