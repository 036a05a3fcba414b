"""From the marks in a field to its entry: which of them are the number, and what that is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from inkgrad.forms.field import Field
from inkgrad.forms.looking import Guesses, Look, Tile, look_at
from inkgrad.forms.ownership import Mark, is_digit_sized
from inkgrad.forms.pixels import Box, around, grown, union, window
from inkgrad.forms.results import Entry
from inkgrad.forms.stencil import Layers
from inkgrad.forms.values import values_of
from inkgrad.reader import Reader, apply_hints

SURELY_EMPTY = 0.99
_FAINT = 36  # of 255: what shows through from the back of a sheet is no darker
_DOUBTFUL = 0.7  # the most confidence in writing that is faint, or may not be this field's
_APART = 1.3  # in digit heights: a gap this wide, and much wider than the rest, parts two numbers


@dataclass
class Written:
    """The marks in one field's `box`, on a straightened part of a page."""

    field: Field
    box: Box
    marks: list[Mark]
    layers: Layers


Group = tuple[list[Mark], Look]


def read_entries(reader: Reader, fields: Sequence[Written]) -> list[tuple[Entry, Guesses]]:
    """Each field's entry, with the chances of all that it could be; "" stands for empty."""
    return [_decide(written, groups) for written, groups in zip(fields, _looked_at(reader, fields), strict=True)]


def handwritten(reader: Reader, fields: Sequence[Written]) -> Iterator[Mark]:
    """The marks that read as handwriting."""
    for written, groups in zip(fields, _looked_at(reader, fields), strict=True):
        for marks, look in groups:
            characters = look.digits + look.letters + look.struck
            if characters > 0.5 and look.printed < characters / 2 and not _is_faint(marks):
                yield from (mark for mark in marks if is_digit_sized(mark, written.box))


def _looked_at(reader: Reader, fields: Sequence[Written]) -> list[list[Group]]:
    groups = [_groups(written) for written in fields]
    tiles = [_tile(marks, written.layers) for written, some in zip(fields, groups, strict=True) for marks in some]
    looks = iter(look_at(reader, tiles))
    return [[(marks, next(looks)) for marks in some] for some in groups]


def _groups(written: Written) -> list[list[Mark]]:
    """The marks that stand together, each group with the points and dashes beside it."""
    digits = [mark for mark in written.marks if is_digit_sized(mark, written.box)]
    if not digits:
        return []
    strongest, tallest = max(mark.strength for mark in digits), max(mark.height for mark in digits)
    marks = [mark for mark in written.marks if mark.strength > 0.3 * strongest]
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
    groups = [part for line in lines for part in _parted(line, written)]
    boxes = [union([mark.box for mark in group]) for group in groups]
    for mark in small:
        gaps = [
            max(left - mark.box[2], mark.box[0] - right, -3 * _shared_height(mark.box, (left, top, right, bottom)))
            / (bottom - top)
            for left, top, right, bottom in boxes
        ]
        if min(gaps) < 0.8:
            groups[int(np.argmin(gaps))].append(mark)
    return groups


def _shared_height(one: Box, other: Box) -> int:
    return min(one[3], other[3]) - max(one[1], other[1])


def _parted(line: list[Mark], written: Written) -> list[list[Mark]]:
    """Part a line at a gap that is far wider than the others, unless a comb or other print accounts for it."""
    line = sorted(line, key=lambda mark: mark.box[0])
    _, top, _, bottom = union([mark.box for mark in line])
    ends = np.maximum.accumulate([mark.box[2] for mark in line])
    gaps = [mark.box[0] - end for end, mark in zip(ends, line[1:], strict=False)]
    cuts = []
    for at, gap in enumerate(gaps):
        usual = np.median(gaps[:at] + gaps[at + 1 :] or [0])
        if gap > max(_APART * (bottom - top), 2 * usual) and not written.field.pattern:
            between = window((ends[at], top, ends[at] + gap, written.box[3] - 4))
            walls = (written.layers.rules[between] | written.layers.print[between]).sum(axis=0)
            if walls.max(initial=0) < max(8, 2 * np.median(walls)):
                cuts.append(at + 1)
    return [line[start:end] for start, end in pairwise([0, *cuts, len(line)])]


def _tile(marks: list[Mark], layers: Layers) -> Tile:
    """The marks alone, and again with the rules that they may run along. Neither shows anything else."""
    _, top, _, bottom = box = union([mark.box for mark in marks])
    frame = around(box, 0.9 * (bottom - top), layers.dark.shape)
    shift, part = np.array(frame[:2] * 2), window(frame)
    own = np.zeros(layers.dark[part].shape, bool)
    for mark in marks:
        own[window(mark.box - shift)] |= mark.mask
    spared, rules = grown(own, 1), layers.rules[part]
    alone, ruled = layers.white[part].copy(), layers.white[part].copy()
    others = (layers.writing[part] | layers.print[part]) & ~own
    ruled[grown(others, 2) & ~spared & ~rules] = 255
    alone[grown(others | rules, 2) & ~spared] = 255

    # A long number may climb, as may the form's own lines in a photograph.
    tall = np.array([mark.box for mark in marks if mark.height > 0.4 * max(one.height for one in marks)])
    across, down = ((tall[:, :2] + tall[:, 2:]) / 2).T
    apart = across[:, None] - across > 1.5 * (bottom - top)
    angle = (
        np.arctan(np.median((down[:, None] - down)[apart] / (across[:, None] - across)[apart]))
        if apart.sum() > 2
        else 0
    )
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    points = (np.argwhere(own)[:, ::-1] + 0.5) @ turn
    (x, y), (width, height) = turn @ (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) + 1
    return Tile([alone, ruled] if (rules & grown(own, 4)).any() else [alone], (x, y, width, height, float(angle)))


def _is_faint(marks: list[Mark]) -> bool:
    return max(mark.strength for mark in marks) < _FAINT


def _is_number(look: Look) -> bool:
    """A field is known to be for a number, so digits get the benefit of a doubt."""
    return sum(look.guesses.values()) > 0.5 and look.digits > 0.3 * max(look.letters, look.struck, 1)


def _decide(written: Written, groups: list[Group]) -> tuple[Entry, Guesses]:
    numbers = [(marks, look) for marks, look in groups if _is_number(look)]
    plain = [look for marks, look in groups if not _is_faint(marks)]
    letters, struck = sum(look.letters for look in plain), sum(look.struck for look in plain)
    if numbers:
        options = [(marks, look, _allowed(written.field, look)) for marks, look in numbers]
        marks, look, guesses = max(options, key=lambda one: (bool(one[2]), sum(mark.area for mark in one[0])))
        trust = 1 - min(letters + struck, 0.5)
        inherited = any(written.layers.inherited[window(mark.box)][mark.mask].mean() > 0.5 for mark in marks)
        if _is_faint(marks) or inherited or any(mark.strayed for mark in marks):
            trust = min(trust, _DOUBTFUL)
        guesses = {text: chance * trust for text, chance in guesses.items()}
        entry = entry_of(guesses, next(iter(look.guesses)))
        entry.flag("no-match", not guesses)
    else:
        might = min(sum(look.digits + look.letters + look.struck for look in plain), 1)
        guesses = {"": min(SURELY_EMPTY, 1 - might)}
        guesses |= {text: chance for look in plain for text, chance in look.guesses.items() if chance < guesses[""]}
        entry = entry_of(guesses, "")
    entry.flag("several-numbers", len(numbers) > 1)
    entry.flag("not-a-number", letters > 0.5)
    entry.flag("rewritten", struck > 0.5)
    return entry, guesses


def entry_of(guesses: Guesses, raw: str) -> Entry:
    (text, chance), *others = guesses.items() or [("", 0.0)]
    entry = Entry(text, round(chance, 4), raw)
    entry.alternatives = [(other, round(odds, 4)) for other, odds in others[:3] if odds >= 0.005]
    entry.flag("changed", bool(text) and text != raw)
    return entry


def _allowed(field: Field, look: Look) -> Guesses:
    """The readings that a field allows, likeliest first. Those that differ only in their decimal mark are one."""
    guesses = look.guesses
    if field.hint or field.listed:
        guesses = apply_hints(look.views, guesses, field.hint, field.listed)  # type: ignore[arg-type]
    merged: Guesses = {}
    spellings: dict[str, str] = {}
    for text, chance in guesses.items():
        first = spellings.setdefault(text.replace(",", ".") if len(values_of(text)) == 1 else text, text)
        merged[first] = min(merged.get(first, 0) + chance, 0.999)
    return dict(sorted(merged.items(), key=lambda item: -item[1]))
