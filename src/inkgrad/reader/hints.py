"""What a user knows about the numbers: their pattern, or the list they come from."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from inkgrad.errors import DataError, InkgradError
from inkgrad.files import PathLike
from inkgrad.reader.recognise.decode import Frames, Guesses, guess, tidy
from inkgrad.reader.roster import NUMBER, Roster, RosterWarning, parse_roster, read_roster

_PATTERN_PART = re.compile(r"#\{([0-9]{1,2})(?:[,-]([0-9]{1,2}))?\}|([#0-9.,/:+½-])")


class Pattern:
    """`#` is any digit, `#{6,8}` six to eight of them, and `0-9 . , - / + : ½` stand for themselves.

    A bare range of lengths, `6-8`, is short for `#{6,8}`.
    """

    def __init__(self, pattern: str) -> None:
        spelled = re.sub(r"^([0-9]{1,2}(?:-[0-9]{1,2})?)$", r"#{\1}", pattern.replace(" ", ""))
        parts = _PATTERN_PART.findall(spelled)
        counts = [(int(least or 1), int(most or least or 1)) for least, most, _ in parts]
        if "#" not in spelled or _PATTERN_PART.sub("", spelled) or any(a > b or b == 0 for a, b in counts):
            raise InkgradError(
                f'cannot use the pattern {pattern!r}: write # for each digit, as in "########" or '
                '"##/##/####", or give a range of lengths, as in "6-8" or "#{1,3}.##"'
            )
        if len(parts) > 64 or sum(least != most for least, most in counts) > 4:
            raise InkgradError("a pattern may have at most 64 characters and 4 ranges of lengths")
        whole, beginnings = "", []
        for (_, _, single), (least, most) in zip(parts, counts, strict=True):
            atom = "[0-9]" if single in ("", "#") else re.escape(single)
            beginnings.append(f"{whole}{atom}{{0,{most}}}")
            whole += f"{atom}{{{least},{most}}}"
        self._whole = re.compile(whole + "[.,/-]*")  # readings lose their closing marks
        self._beginning = re.compile("|".join(beginnings))

    def __contains__(self, text: str) -> bool:
        return any(self._whole.fullmatch(text + closing) for closing in ("", ".", ",", "-", ".-", ",-"))

    def could_begin(self, text: str) -> bool:
        return bool(self._beginning.fullmatch(text) or self._whole.fullmatch(text))


class Choices:
    """The only texts that can occur, such as a class's student numbers."""

    def __init__(self, texts: Iterable[object]) -> None:
        self.roster = texts if isinstance(texts, Roster) else None
        self._sorted = sorted({str(text).strip() for text in texts})
        if not self._sorted:
            raise DataError("the list of choices is empty")
        if odd := [text for text in self._sorted if not NUMBER.fullmatch(text)]:
            raise DataError(f"a choice can hold only digits with . , - / between them, unlike {odd[0]!r}")
        self._all = frozenset(self._sorted)

    @classmethod
    def from_file(cls, path: PathLike, column: str | None = None) -> Choices:
        """Take a list, or a column of a CSV or .xlsx table; `column` is its heading."""
        return cls._warning_of(read_roster(path, column))

    @classmethod
    def from_text(cls, table: str, column: str | None = None) -> Choices:
        return cls._warning_of(parse_roster(table, column))

    @classmethod
    def _warning_of(cls, roster: Roster) -> Choices:
        if roster.problems:
            warnings.warn(f"in the list of choices, {roster.warning()}", RosterWarning, stacklevel=3)
        return cls(roster)

    def __len__(self) -> int:
        return len(self._all)

    def __contains__(self, text: str) -> bool:
        return text in self._all

    def could_begin(self, text: str) -> bool:
        at = bisect_left(self._sorted, text)
        return (at < len(self._sorted) and self._sorted[at].startswith(text)) or tidy(text) in self._all

    def is_gap(self, text: str) -> bool:
        """Whether an unlisted text lies in or beside a run of nearly consecutive choices."""
        if not (text.isdigit() and len(text) < 40):
            return False
        return sum(str(int(text) + step).zfill(len(text)) in self._all for step in range(-10, 11)) >= 2


def apply_hints(views: Sequence[Frames], raw: Guesses, pattern: Pattern | None, choices: Choices | None) -> Guesses:
    """The guesses that the hints allow, with their new probabilities; none if the writing does not fit."""
    hints = [hint for hint in (pattern, choices) if hint is not None]
    as_read = next(iter(raw))
    # A missing number in a run looks just like its neighbours, so the nearest one is no evidence.
    if choices is not None and as_read not in choices and choices.is_gap(as_read):
        return {}
    found = guess(views, lambda text: all(hint.could_begin(text) for hint in hints))
    found |= {text: chance for text, chance in raw.items() if chance > found.get(text, 0)}
    fitting = {text: chance for text, chance in found.items() if all(text in hint for hint in hints)}
    total = min(1, sum(fitting.values()))
    # How often writing breaks the hint; and the least support in the ink for overruling the network.
    stray, least = (0.02, 1e-3) if choices is None else (0.1, 0.02 * raw[as_read])
    if not fitting or total < least:
        return {}
    scale = 1 / (total + stray * (1 - total))
    return {text: min(1, fitting[text] * scale) for text in sorted(fitting, key=lambda text: -fitting[text])}
