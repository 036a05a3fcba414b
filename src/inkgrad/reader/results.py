"""What a reading holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

REVIEW_BELOW = 0.9


@dataclass
class Number:
    """One number on a page.

    `box` is (left, top, right, bottom) in the upright original's pixels, and `line` counts from 1.
    `raw` is what was read before a pattern or a list of choices had its say; `text` is empty where
    nothing they allow fits. `flags` may hold "unsure", "changed", "no-match" and "duplicate".
    `kind` is "handwritten" or "printed". `seen` is what the network was given: uint8, light ink on black.
    """

    text: str
    confidence: float
    box: tuple[int, int, int, int] = (0, 0, 0, 0)
    alternatives: list[tuple[str, float]] = field(default_factory=list)
    raw: str = ""
    flags: list[str] = field(default_factory=list)
    line: int = 1
    page: int = 1
    seen: NDArray[np.uint8] | None = field(default=None, repr=False, compare=False)
    kind: str = "handwritten"

    @property
    def review(self) -> bool:
        """Whether a person should look at it."""
        return bool(self.flags)

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "confidence": self.confidence,
            "box": list(self.box),
            "alternatives": [{"text": text, "confidence": chance} for text, chance in self.alternatives],
            "raw": self.raw,
            "line": self.line,
            "review": self.review,
            "flags": self.flags,
            "kind": self.kind,
        }


@dataclass
class Reading:
    """The numbers of one picture or page, in reading order, or the `error` that kept it from being read.

    `confidence` estimates the chance that all of `text` is right. `size` is (width, height).
    `complete` is the part of that chance that no number was missed. `turned` is how many degrees anticlockwise the
    picture was turned to be read, and `note` says why a picture with writing on it gave no number.
    """

    numbers: list[Number] = field(default_factory=list)
    confidence: float = 0.0
    unsure: bool = True
    file: str = ""
    page: int = 1
    size: tuple[int, int] = (0, 0)
    error: str | None = None
    complete: float = 1.0
    turned: int = 0
    note: str = ""

    @property
    def lines(self) -> list[list[Number]]:
        lines: dict[tuple[int, int], list[Number]] = {}
        for number in self.numbers:
            lines.setdefault((number.page, number.line), []).append(number)
        return list(lines.values())

    @property
    def text(self) -> str:
        """Numbers joined by spaces, and lines by newlines."""
        lines = (" ".join(number.text for number in line if number.text) for line in self.lines)
        return "\n".join(filter(None, lines))

    @property
    def review(self) -> bool:
        """Whether a person should look at it."""
        return self.unsure or any(number.review for number in self.numbers)

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        if self.error is not None:
            return {"file": self.file, "error": self.error}
        return {
            "file": self.file,
            "page": self.page,
            "text": self.text,
            "confidence": self.confidence,
            "review": self.review,
            "numbers": [number.to_dict() for number in self.numbers],
            **({"turned": self.turned} if self.turned else {}),
            **({"note": self.note} if self.note else {}),
        }
