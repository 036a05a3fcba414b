"""From the marks in a field to its entry: which of them are the number, and what that is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from inkgrad.forms.field import Field
from inkgrad.forms.looking import Guesses, Look, look_at
from inkgrad.forms.ownership import Mark, is_digit_sized
from inkgrad.forms.pixels import Box, around, union, window
from inkgrad.forms.results import Entry
from inkgrad.forms.rules import FAINT
from inkgrad.forms.shapes import is_filler, is_scribble
from inkgrad.forms.stencil import Layers
from inkgrad.forms.tiles import by_shape, tile_of
from inkgrad.forms.values import values_of
from inkgrad.reader import Reader, apply_hints

SURELY_EMPTY = 0.99
_DOUBTFUL = 0.7  # the most confidence in writing that is faint, or may not be this field's
_CLUTTERED = 0.25  # the characters in a line that are no digits, from which its parts are looked at one by one
_MOST_STACKS = 24
_APART = 1.3  # in digit heights: a gap this wide, and much wider than the rest, parts two numbers


@dataclass
class Written:
    """The marks in one field's `box`, on a straightened part of a page."""

    field: Field
    box: Box
    marks: list[Mark]
    layers: Layers


class Read(NamedTuple):
    """An entry, with the chances of all that it could be ("" stands for empty), its ink's box, and if it is typed."""

    entry: Entry
    guesses: Guesses
    box: Box
    printed: bool


Group = tuple[list[Mark], Look]


def read_entries(reader: Reader, fields: Sequence[Written]) -> list[Read]:
    return [_decide(written, groups) for written, groups in zip(fields, _looked_at(reader, fields), strict=True)]


def characters_in(reader: Reader, fields: Sequence[Written]) -> Iterator[tuple[Mark, float]]:
    """The marks that read as digits or letters, each with the share of its line that looks printed."""
    for written, groups in zip(fields, _looked_at(reader, fields), strict=True):
        for marks, look in groups:
            characters = look.digits + look.letters + look.struck
            if characters > 0.5 and not _is_faint(marks):
                yield from ((mark, look.printed / characters) for mark in marks if is_digit_sized(mark, written.box))


def _looked_at(reader: Reader, fields: Sequence[Written]) -> list[list[Group]]:
    """Read each field's groups. Where one holds more than digits, find what, and read the rest again without it."""

    def look(nested: list[list[list[Mark]]]) -> list[list[Group]]:
        tiles = [tile_of(marks, one.layers) for one, some in zip(fields, nested, strict=True) for marks in some]
        looks = iter(look_at(reader, tiles))
        return [[(marks, next(looks)) for marks in some] for some in nested]

    first = look([_groups(written, written.marks) for written in fields])
    suspects = [
        [part for marks, seen in groups if seen.others > _CLUTTERED for part in _stacks(marks)] for groups in first
    ]
    apart = [[_with_scribbles_struck(*part) for part in parts if _is_clutter(*part)] for parts in look(suspects)]
    rest = [
        _groups(written, [mark for mark in written.marks if not any(mark in marks for marks, _ in parts)])
        if parts
        else []
        for written, parts in zip(fields, apart, strict=True)
    ]
    return [parts + again if parts else groups for groups, parts, again in zip(first, apart, look(rest), strict=True)]


def _stacks(marks: list[Mark]) -> list[list[Mark]]:
    """The parts of a line that stand side by side and are as large as a digit."""
    stacks: list[list[Mark]] = []
    for mark in sorted(marks, key=lambda mark: mark.box[0]):
        if stacks and mark.box[0] + 0.3 * mark.width < max(other.box[2] for other in stacks[-1]):
            stacks[-1].append(mark)
        else:
            stacks.append([mark])
    least = max(0.5 * max(mark.height for mark in marks), 10)
    return [stack for stack in stacks if max(mark.height for mark in stack) > least][:_MOST_STACKS]


def _is_clutter(marks: list[Mark], look: Look) -> bool:
    """A lone slash is a filler, but not within a date."""
    largest = max(marks, key=lambda mark: mark.area)
    if is_scribble(largest):
        return look.others > look.digits
    return largest.width > 0.6 * largest.height and look.fillers + look.struck > max(0.6, 2 * look.digits)


def _with_scribbles_struck(marks: list[Mark], look: Look) -> Group:
    struck = look.fillers < 0.5 or look.struck > look.fillers
    return marks, replace(look, guesses={}, digits=0, letters=0, struck=float(struck), fillers=float(not struck))


def _groups(written: Written, marks: list[Mark]) -> list[list[Mark]]:
    """The marks that stand together, each group with the points and dashes beside it."""
    digits = [mark for mark in marks if is_digit_sized(mark, written.box)]
    fillers = [mark for mark in digits if is_filler(mark) and not _is_between(mark, digits)]
    marks, digits = ([mark for mark in some if mark not in fillers] for some in (marks, digits))
    if not digits:
        return []
    strongest, tallest = max(mark.strength for mark in digits), max(mark.height for mark in digits)
    marks = [mark for mark in marks if mark.strength > 0.3 * strongest]
    lines: list[list[Mark]] = []
    small = []
    for mark in sorted(marks, key=lambda mark: -mark.height):
        if not is_digit_sized(mark, written.box) or mark.height < 0.4 * tallest:
            small.append(mark)
            continue
        shared = [_shared_height(mark.box, union([other.box for other in line])) for line in lines]
        if shared and max(shared) > 0.3 * mark.height:
            lines[int(np.argmax(shared))].append(mark)
        else:
            lines.append([mark])
    groups = [part for line in lines for part in _parted(line, small, written)]
    boxes = [union([mark.box for mark in group]) for group in groups]
    for mark in small:
        gaps = [
            max(left - mark.box[2], mark.box[0] - right, -3 * _shared_height(mark.box, (left, top, right, bottom)))
            / (bottom - top)
            for left, top, right, bottom in boxes
        ]
        if min(gaps) < 0.8 and not _hangs_on_a_wall(mark, written):
            groups[int(np.argmin(gaps))].append(mark)
    return groups


def _is_between(mark: Mark, others: list[Mark]) -> bool:
    """Fillers come before a number or after it. A blob within it may be its point, or a digit blotted out."""
    middles = [other.box[0] + other.box[2] for other in others if other is not mark and not is_filler(other)]
    return bool(middles) and min(middles) < mark.box[0] + mark.box[2] < max(middles)


def _hangs_on_a_wall(mark: Mark, written: Written) -> bool:
    """Whether a small mark is the end of a stroke from the next cell, which would pass for a minus or a point."""
    at_side = min(mark.box[0] - written.box[0], written.box[2] - mark.box[2]) < 0.2 * (written.box[3] - written.box[1])
    near = window(around(mark.box, 2, written.layers.dark.shape))
    return at_side and bool((written.layers.rules[near] & ~written.layers.dots[near]).any())


def _shared_height(one: Box, other: Box) -> int:
    return min(one[3], other[3]) - max(one[1], other[1])


def _parted(line: list[Mark], small: list[Mark], written: Written) -> list[list[Mark]]:
    """Part a line at a gap that is far wider than the others, unless a dash, a comb or other print accounts for it."""
    line = sorted(line, key=lambda mark: mark.box[0])
    _, top, _, bottom = union([mark.box for mark in line])
    ends = np.maximum.accumulate([mark.box[2] for mark in line])
    gaps = [mark.box[0] - end for end, mark in zip(ends, line[1:], strict=False)]
    dashes = [mark.box for mark in small if top < mark.box[1] < bottom and mark.width > 0.2 * (bottom - top)]
    cuts = []
    for at, gap in enumerate(gaps):
        usual = np.median(gaps[:at] + gaps[at + 1 :] or [0])
        if gap > max(_APART * (bottom - top), 2 * usual) and not written.field.pattern:
            between = window((ends[at], top, ends[at] + gap, written.box[3] - 4))
            walls = (written.layers.rules[between] | written.layers.print[between]).sum(axis=0)
            joined = any(ends[at] <= dash[0] < ends[at] + gap for dash in dashes)
            if not joined and walls.max(initial=0) < max(8, 2 * np.median(walls)):
                cuts.append(at + 1)
    return [line[start:end] for start, end in pairwise([0, *cuts, len(line)])]


def _is_faint(marks: list[Mark]) -> bool:
    return max(mark.strength for mark in marks) < FAINT


def _is_number(marks: list[Mark], look: Look) -> bool:
    """A field is known to be for a number, so digits get the benefit of a doubt, unless they can hardly be seen."""
    if _is_faint(marks):
        return max(look.guesses.values(), default=0) > 0.8 and look.letters < 0.2
    characters = look.digits + look.letters + look.struck
    if max(look.guesses.values(), default=0) > 0.5 and characters < 2.5:  # a lone letter is most often an odd digit
        return True
    return (
        bool(look.guesses) and characters > 0.5 and look.digits > 0.25 * characters and look.digits > look.letters / 2
    )


def _decide(written: Written, groups: list[Group]) -> Read:
    numbers = [(marks, look) for marks, look in groups if _is_number(marks, look)]
    plain = [look for marks, look in groups if not _is_faint(marks)]
    letters, struck = sum(look.letters for look in plain), sum(look.struck for look in plain)
    doubted = written.layers.doubted[window(written.box)].sum() > written.box[3] - written.box[1]
    if numbers:
        options = [(marks, look, _allowed(written, marks, look)) for marks, look in numbers]
        marks, look, guesses = max(options, key=lambda one: (bool(one[2]), sum(mark.area for mark in one[0])))
        box, printed = union([mark.box for mark in marks]), look.printed > look.digits / 2
        trust = 1 - min(letters + struck, 0.5)
        if _is_faint(marks) or doubted or any(mark.strayed for mark in marks):
            trust = min(trust, _DOUBTFUL)
        guesses = {text: chance * trust for text, chance in guesses.items()}
        entry = entry_of(guesses, next(iter(by_shape(look.guesses, marks, written.layers, look.fillers + look.struck))))
        entry.flag("no-match", not guesses)
    else:
        box, printed = written.box, False
        might = min(sum(look.digits + look.letters + look.struck for look in plain), 1)
        guesses = {"": min(_DOUBTFUL if doubted else SURELY_EMPTY, 1 - might)}
        guesses |= {text: chance for look in plain for text, chance in look.guesses.items() if chance < guesses[""]}
        entry = entry_of(guesses, "")
    entry.flag("several-numbers", len(numbers) > 1)
    entry.flag("not-a-number", letters > 0.5)
    entry.flag("rewritten", struck > 0.5)
    return Read(entry, guesses, box, printed)


def entry_of(guesses: Guesses, raw: str) -> Entry:
    (text, chance), *others = guesses.items() or [("", 0.0)]
    entry = Entry(text, round(chance, 4), raw)
    entry.alternatives = [(other, round(odds, 4)) for other, odds in others[:3] if odds >= 0.005]
    entry.flag("changed", bool(text) and text != raw)
    return entry


def _allowed(written: Written, marks: list[Mark], look: Look) -> Guesses:
    """The readings that a field allows, likeliest first. Those that differ only in their decimal mark are one."""
    field, guesses = written.field, look.guesses
    if field.hint or field.listed:
        guesses = apply_hints(look.views, guesses, field.hint, field.listed)  # type: ignore[arg-type]
    guesses = by_shape(guesses, marks, written.layers, look.fillers + look.struck)
    merged: Guesses = {}
    spellings: dict[str, str] = {}
    for text, chance in guesses.items():
        first = spellings.setdefault(text.replace(",", ".") if len(values_of(text)) == 1 else text, text)
        merged[first] = min(merged.get(first, 0) + chance, 0.999)
    return dict(sorted(merged.items(), key=lambda item: -item[1]))
