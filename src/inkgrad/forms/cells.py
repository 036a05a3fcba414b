"""Reading the cells of a ruled table as fields, and squaring that with the numbers that the reader found."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from inkgrad.forms.bends import Floats
from inkgrad.forms.columns import gaps_crossed
from inkgrad.forms.edges import band_of
from inkgrad.forms.entries import read_entries
from inkgrad.forms.field import Field
from inkgrad.forms.groups import Written
from inkgrad.forms.ownership import Places
from inkgrad.forms.pixels import Mask, Pixels, around, darkness, grown, union, window
from inkgrad.forms.rules import inked, ruling
from inkgrad.forms.stencil import Layers, along_rules, bridged
from inkgrad.reader import Number, Reader

Place = tuple[int, int]  # row and column, from 0

_WORTH_KEEPING = 0.4  # the confidence below which a number that only one of the two readings saw is a word


def read_cells(reader: Reader, flat: Pixels, xs: list[float], ys: list[float], length: int) -> dict[Place, Number]:
    """What each cell of a whitened, flat table reads as by its ink alone. One with a word has no text."""
    dark = darkness(flat)
    ink = inked(dark)
    level, upright = ruling(ink, length)
    rules = ink & grown(_on_edges(level, ys, length) | np.ascontiguousarray(_on_edges(upright.T, xs, length).T), 2)
    along = along_rules(flat, ink & ~rules, rules, length)
    layers = Layers(flat, dark, bridged(ink & ~rules | along, rules), rules & ~along, *[np.zeros_like(ink)] * 3)
    boxes = {
        (row, column): union((left, top, right, bottom))
        for row, (top, bottom) in enumerate(pairwise(ys))
        for column, (left, right) in enumerate(pairwise(xs))
    }
    marks = Places([*boxes.values()], level, upright).share_out(layers.writing, dark)
    written = [Written(Field("", box), box, some, layers) for box, some in zip(boxes.values(), marks, strict=True)]
    numbers = {}
    for place, (entry, _, box, printed) in zip(boxes, read_entries(reader, written), strict=True):
        if entry.text or entry.unread:
            numbers[place] = Number(entry.text, entry.confidence, box, entry.alternatives, entry.raw, entry.flags)
            numbers[place].kind = "printed" if printed else "handwritten"
    return numbers


def settle(
    read: dict[Place, Number], found: list[Number], boxes: Floats, xs: list[float], ys: list[float]
) -> dict[Place, Number]:
    """Each cell's number. The reader, which `found` some at these flat `boxes`, may miss, split or join them."""
    held, astride = defaultdict(list), set()
    for number, box in zip(found, boxes, strict=True):
        row, overhang = band_of(ys, box[1::2].mean()), min(0.6 * (box[3] - box[1]), 0.4 * (box[2] - box[0]))
        columns = range(band_of(xs, box[0] + overhang), band_of(xs, box[2] - overhang) + 1)
        if len(columns) > 1 and any((row, column) in read for column in columns):
            astride |= {(row, column) for column in columns}
        else:
            held[row, band_of(xs, box[::2].mean())].append(number)
    settled: dict[Place, Number] = {}
    for place in read.keys() | held.keys():
        own, others = read.get(place), held.get(place, [])
        if own is not None and "not-a-number" in own.flags and not (own.text and place in astride):
            own = own if others and own.text and own.confidence > _WORTH_KEEPING / 2 else None
        if own is None:
            others = [other for other in others if other.confidence > _WORTH_KEEPING]
            settled |= {place: as_one(others)} if others else {}
        elif len(others) == 1:
            settled[place] = _better(own, others[0])
        elif others or place in astride or own.confidence > _WORTH_KEEPING:
            settled[place] = own
    # Below the heading of a column of numbers, writing that reads badly is kept too, and so is marked.
    numbers, inked_cells = (Counter(column for _, column in some) for some in (settled, read.keys() | settled.keys()))
    for (row, column), own in read.items():
        if row and own.kind != "printed" and numbers[column] > max(0.6 * inked_cells[column], 1):
            settled.setdefault((row, column), own)
    return settled


def split_between_columns(reader: Reader, white: Pixels, numbers: list[Number], length: int) -> list[Number]:
    """Part the numbers that run across a gap which the rows nearby leave, if the parts read better than the whole."""
    boxes, result = np.array([number.box for number in numbers], float), []
    for number, cuts in zip(numbers, gaps_crossed(boxes), strict=True):
        parts = []
        if cuts:
            frame = around(number.box, (number.box[3] - number.box[1]) / 2, white.shape)
            left, top, right, bottom = number.box - np.array(frame[:2] * 2)
            xs = [left, *(cut - frame[0] for cut in cuts), right]
            parts = list(read_cells(reader, white[window(frame)], xs, [top, bottom], length).values())
            parts = [replace(part, box=union(part.box + np.array(frame[:2] * 2))) for part in parts if part.text]
        better = len(parts) > 1 and max(part.confidence for part in parts) > number.confidence
        result += parts if better else [number]
    return result


def _better(own: Number, found: Number) -> Number:
    """A piece of the cell's number is no rival to it. Any other disagreement is a doubt."""
    if found.text == own.text:
        return replace(own, confidence=max(own.confidence, found.confidence), kind=found.kind, seen=found.seen)
    is_narrower = found.box[2] - found.box[0] < 0.85 * (own.box[2] - own.box[0])
    if (found.text in own.text and is_narrower) or found.text == own.text.replace(".", "", 1):
        return own
    best, rival = sorted((own, found), key=lambda number: -number.confidence)
    confidence = round(best.confidence * (1 - rival.confidence / 2), 4)
    others = [(rival.text, round(1 - confidence, 4)), *(one for one in best.alternatives if one[0] != rival.text)]
    return replace(best, confidence=confidence, alternatives=others[:3], kind=found.kind)


def as_one(numbers: list[Number]) -> Number:
    """A cell's one entry. Several likely numbers in it are all kept, with spaces between."""
    if len(numbers) == 1:
        return numbers[0]
    if len(likely := [number for number in numbers if number.confidence > _WORTH_KEEPING]) == 1:
        return replace(likely[0], flags=[*likely[0].flags, "several-numbers"])
    numbers = sorted(numbers, key=lambda number: number.box)
    text, box = " ".join(number.text for number in numbers), union([number.box for number in numbers])
    confidence = min(0.5, *(number.confidence for number in numbers))
    return replace(
        numbers[0], text=text, raw=text, box=box, confidence=confidence, alternatives=[], flags=["several-numbers"]
    )


def _on_edges(rules: Mask, edges: list[float], length: int) -> Mask:
    """The level rules that lie along the table's own edges; other straight strokes are writing."""
    near = np.abs(np.arange(len(rules))[:, None] - np.array(edges)).min(axis=1) <= 0.4 * length
    return rules & near[:, None]
