"""From the marks in a field to its entry: what they read as, how surely, and what a person should know."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from inkgrad.forms.groups import PERHAPS_APART, Written, box_of, fillers_in, groups_of, parted, stacks_of
from inkgrad.forms.looking import Guesses, Look, look_at
from inkgrad.forms.ownership import Mark, is_digit_sized
from inkgrad.forms.pixels import Box, window
from inkgrad.forms.results import Entry
from inkgrad.forms.rules import FAINT
from inkgrad.forms.shapes import is_scribble
from inkgrad.forms.tiles import by_shape, tile_of
from inkgrad.forms.values import values_of
from inkgrad.reader import Reader, apply_hints

Group = tuple[list[Mark], Look]

SURELY_EMPTY = 0.99
_DOUBTFUL = 0.7  # the most confidence in writing that is faint, may not be this field's, or reads as nothing
_CLUTTERED = 0.25  # the characters in a line that are no digits, from which its parts are looked at one by one


class Read(NamedTuple):
    """An entry, with the chances of all that it could be ("" stands for empty), its ink's box, and if it is typed."""

    entry: Entry
    guesses: Guesses
    box: Box
    printed: bool = False


def read_entries(reader: Reader, fields: Sequence[Written]) -> list[Read]:
    looked = _looked_at(reader, fields)
    clear = sum(_is_faint(marks) and _reads_clearly(look) for groups in looked for marks, look in groups)
    return [_decide(written, groups, pale_pen=clear > 1) for written, groups in zip(fields, looked, strict=True)]


def characters_in(reader: Reader, fields: Sequence[Written]) -> Iterator[tuple[Mark, float]]:
    """The marks that read as digits or letters, each with the share of its line that looks printed."""
    for written, groups in zip(fields, _looked_at(reader, fields), strict=True):
        for marks, look in groups:
            if look.characters > 0.5 and not _is_faint(marks):
                own = (mark for mark in marks if mark in written.marks and is_digit_sized(mark, written.box))
                yield from ((mark, look.printed / look.characters) for mark in own)


def entry_of(guesses: Guesses, raw: str) -> Entry:
    (text, chance), *others = guesses.items() or [("", 0.0)]
    entry = Entry(text, round(float(chance), 4), raw)
    entry.alternatives = [(other, round(float(odds), 4)) for other, odds in others[:3] if odds >= 0.005]
    entry.flag("changed", bool(text) and text != raw)
    return entry


def _looked_at(reader: Reader, fields: Sequence[Written]) -> list[list[Group]]:
    """Read each field's groups. Where one holds more than digits, find what, and read the rest again without it."""

    def look(nested: list[list[list[Mark]]]) -> list[list[Group]]:
        tiles = [tile_of(marks, one.layers) for one, some in zip(fields, nested, strict=True) for marks in some]
        looks = iter(look_at(reader, tiles))
        return [[(marks, next(looks)) for marks in some] for some in nested]

    first = look([groups_of(written, written.marks) for written in fields])
    suspects = [[marks for marks, seen in groups if seen.others > _CLUTTERED] for groups in first]
    parts = look([[stack for marks in some for stack in stacks_of(marks)] for some in suspects])
    clutter = [[_as_clutter(*part) for part in some if _is_clutter(*part)] for some in parts]
    rest = []
    for written, some in zip(fields, clutter, strict=True):
        others = [mark for mark in written.marks if not any(mark in marks for marks, _ in some)]
        rest.append(groups_of(written, others) if some else [])
    return [some + again if some else groups for groups, some, again in zip(first, clutter, look(rest), strict=True)]


def _is_clutter(marks: list[Mark], look: Look) -> bool:
    """A narrow stroke is left alone: by itself it is a filler, but within a date a slash."""
    largest = max(marks, key=lambda mark: mark.area)
    if is_scribble(largest):
        return look.others > look.digits
    return largest.width > 0.6 * largest.height and look.fillers + look.struck > max(0.6, 2 * look.digits)


def _as_clutter(marks: list[Mark], look: Look) -> Group:
    struck = look.fillers < 0.5 or look.struck > look.fillers
    return marks, replace(look, guesses={}, digits=0, letters=0, struck=float(struck), fillers=float(not struck))


def _is_faint(marks: list[Mark]) -> bool:
    return max(mark.strength for mark in marks) < FAINT


def _reads_clearly(look: Look) -> bool:
    """Ones alone prove nothing, since any straight line reads so."""
    text, chance = next(iter(look.guesses.items()), ("", 0.0))
    return chance > 0.6 and bool(text.strip("1")) and look.others < look.digits / 2


def _is_number(look: Look) -> bool:
    """A field is known to be for a number, so digits get the benefit of a doubt."""
    best = max(look.guesses.values(), default=0)
    if best > 0.5 and look.characters < 2.5:  # a lone letter is most often an odd digit
        return True
    return best > 0 and look.characters > 0.5 and look.digits > max(look.characters / 4, look.letters / 2)


def _decide(written: Written, groups: list[Group], *, pale_pen: bool) -> Read:
    """Faint marks may be showing through from the back. They count if they read clearly, or others like them do."""
    seen = [(marks, look) for marks, look in groups if not _is_faint(marks)]
    seen = seen or [(marks, look) for marks, look in groups if pale_pen or _reads_clearly(look)]
    numbers, plain = [(marks, look) for marks, look in seen if _is_number(look)], [look for _, look in seen]
    letters, struck = sum(look.letters for look in plain), sum(look.struck for look in plain)
    doubted = written.layers.doubted[window(written.box)].sum() > written.box[3] - written.box[1]
    if numbers:
        filled = bool(fillers_in(written, written.marks)) or sum(look.fillers for look in plain) > 0.5
        read = _number(written, numbers, filled, min(1 - min(letters, 0.5), _DOUBTFUL if doubted else 1))
    else:
        unexplained = any(look.characters + look.fillers < 0.5 for look in plain)
        unexplained |= any(look.digits > max(look.others, 0.5) for _, look in groups)
        empty = min(_DOUBTFUL if doubted or unexplained else SURELY_EMPTY, 1 - sum(look.characters for look in plain))
        others = {text: chance for look in plain for text, chance in look.guesses.items() if chance < empty}
        guesses = {"": max(empty, 0.0)} | others
        read = Read(entry_of(guesses, ""), guesses, written.box, sum(look.printed for look in plain) > letters / 2)
    read.entry.flag("not-a-number", letters > 0.5)
    read.entry.flag("rewritten", struck > 0.3)
    return read


def _number(written: Written, numbers: list[Group], filled: bool, trust: float) -> Read:
    """The largest of the numbers that the field allows."""
    options = [(marks, look, _allowed(written, marks, look, filled)) for marks, look in numbers]
    marks, look, guesses = max(options, key=lambda one: (bool(one[2]), sum(mark.area for mark in one[0])))
    trust = min(trust, 1 - min(look.struck, 0.5))
    if _is_faint(marks) or any(mark.strayed for mark in marks):
        trust = min(trust, _DOUBTFUL)
    guesses = {text: chance * trust for text, chance in guesses.items()}
    entry = entry_of(guesses, next(iter(by_shape(look.guesses, marks, written.layers, look))))
    entry.flag("no-match", not guesses)
    entry.flag("several-numbers", len(numbers) > 1 or len(parted(written, marks, [], PERHAPS_APART)) > 1)
    return Read(entry, guesses, box_of(marks), look.printed > look.digits / 2)


def _allowed(written: Written, marks: list[Mark], look: Look, filled: bool) -> Guesses:
    """The readings that a field allows, likeliest first. Those that differ only in their decimal mark are one."""
    field, guesses = written.field, look.guesses
    if filled and field.pattern and not field.listed and field.allows_padded(next(iter(guesses))):
        guesses = {text: chance for text, chance in guesses.items() if field.allows_padded(text)}
    elif field.hint or field.listed:
        # The search within the hints is slow, and can add little to a likely reading that they allow.
        fits = sum(chance for text, chance in guesses.items() if field.allows(text))
        guesses = apply_hints([] if fits > 0.5 else look.views, guesses, field.hint, field.listed)  # type: ignore[arg-type]
    merged: Guesses = {}
    spellings: dict[str, str] = {}
    for text, chance in by_shape(guesses, marks, written.layers, look).items():
        first = spellings.setdefault(text.replace(",", ".") if len(values_of(text)) == 1 else text, text)
        merged[first] = min(merged.get(first, 0) + chance, 0.999)
    return dict(sorted(merged.items(), key=lambda item: -item[1]))
