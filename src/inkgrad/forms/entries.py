"""From the marks in a field to its entry: which of them are the number, and what that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from inkgrad.forms.field import Field
from inkgrad.forms.looking import BoxReading, Tile, apply_hints, look_at
from inkgrad.forms.ownership import Mark, is_digit_sized
from inkgrad.forms.pixels import Box, around, grown, union, window
from inkgrad.forms.results import Entry
from inkgrad.forms.stencil import Layers
from inkgrad.forms.values import values_of
from inkgrad.reader import Reader

Guesses = dict[str, float]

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


def read_entries(reader: Reader, fields: Sequence[Written]) -> list[tuple[Entry, Guesses]]:
    """Each field's entry, with the chances of all that it could be; "" stands for empty."""
    groups = [_groups(written) for written in fields]
    tiles = [_tile(marks, written.layers) for written, some in zip(fields, groups, strict=True) for marks in some]
    readings = iter(look_at(reader, tiles))
    return [
        _decide(written, [(marks, next(readings)) for marks in some])
        for written, some in zip(fields, groups, strict=True)
    ]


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
    """The marks alone on white paper."""
    _, top, _, bottom = box = union([mark.box for mark in marks])
    frame = around(box, 0.5 * (bottom - top), layers.dark.shape)
    own = np.zeros(layers.dark[window(frame)].shape, bool)
    shift = np.array(frame[:2] * 2)
    for mark in marks:
        own[window(mark.box - shift)] |= mark.mask
    pixels = layers.white[window(frame)].copy()
    other = (layers.writing[window(frame)] | layers.print[window(frame)] | layers.rules[window(frame)]) & ~own
    pixels[grown(other, 2) & ~grown(own, 1)] = 255
    return Tile(pixels, union(box - shift))


def _decide(written: Written, groups: list[tuple[list[Mark], BoxReading]]) -> tuple[Entry, Guesses]:
    def is_faint(marks: list[Mark]) -> bool:
        return max(mark.strength for mark in marks) < _FAINT

    numbers = [(marks, reading) for marks, reading in groups if reading.kind == "number" and reading.guesses]
    others = {reading.kind for marks, reading in groups if reading.kind != "number" and not is_faint(marks)}
    if not numbers:
        might = [reading.kinds.get("number", 0) for marks, reading in groups if not is_faint(marks)]
        entry = Entry("", round(min(SURELY_EMPTY, 1 - max(might, default=0)), 4))
        entry.flag("not-a-number", "word" in others)
        entry.flag("rewritten", "crossed-out" in others)
        return entry, {"": entry.confidence}

    options = [(marks, reading, _allowed(written.field, reading)) for marks, reading in numbers]
    marks, reading, guesses = max(options, key=lambda one: (bool(one[2]), sum(mark.area for mark in one[0])))
    raw = next(iter(reading.guesses))
    trust = reading.kinds["number"]
    inherited = any(written.layers.inherited[window(mark.box)][mark.mask].mean() > 0.5 for mark in marks)
    if is_faint(marks) or inherited or any(mark.strayed for mark in marks):
        trust = min(trust, _DOUBTFUL)
    guesses = {text: chance * trust for text, chance in guesses.items()}
    entry = entry_of(guesses, raw)
    entry.flag("no-match", not guesses)
    entry.flag("several-numbers", len(numbers) > 1)
    entry.flag("not-a-number", "word" in others)
    entry.flag("rewritten", "crossed-out" in others)
    return entry, guesses


def entry_of(guesses: Guesses, raw: str) -> Entry:
    (text, chance), *others = guesses.items() or [("", 0.0)]
    entry = Entry(text, round(chance, 4), raw)
    entry.alternatives = [(other, round(odds, 4)) for other, odds in others[:3] if odds >= 0.005]
    entry.flag("changed", bool(text) and text != raw)
    return entry


def _allowed(field: Field, reading: BoxReading) -> Guesses:
    """The readings that a field allows, likeliest first. Those that differ only in their decimal mark are one."""
    guesses = reading.guesses
    if field.hint or field.listed:
        guesses = apply_hints(reading.views, guesses, field.hint, field.listed)  # type: ignore[arg-type]
    merged: Guesses = {}
    spellings: dict[str, str] = {}
    for text, chance in guesses.items():
        first = spellings.setdefault(text.replace(",", ".") if len(values_of(text)) == 1 else text, text)
        merged[first] = min(merged.get(first, 0) + chance, 0.999)
    return dict(sorted(merged.items(), key=lambda item: -item[1]))
