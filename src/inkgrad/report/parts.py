"""What a page is made of. All text here is plain, and the template escapes it."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inkgrad.report.figures.curves import Curves, curves_of, figure_names, learning_curves
from inkgrad.report.figures.style import Figure
from inkgrad.training.history import figure


class Headline(NamedTuple):
    value: str
    name: str
    detail: str = ""


@dataclass
class Card:
    title: str
    text: str = ""
    figure: Figure | None = None
    table: Sequence[Sequence[str]] = ()  # its first row is the headings
    facts: Sequence[tuple[str, str]] = ()
    code: str = ""
    wide: bool = False

    @property
    def image(self) -> str:
        """The figure, as an address that holds it."""
        assert self.figure is not None
        return "data:image/svg+xml;base64," + base64.b64encode(self.figure.svg().encode()).decode()


@dataclass
class Section:
    title: str
    summary: str
    headlines: list[Headline] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the reader has to know before trusting it
    folded: bool = False


def curve_cards(runs: Any, text: str) -> list[Card]:
    """A card for the loss, and one for each metric that is more than a point. `text` explains several runs."""
    named, cards = curves_of(runs), []
    for name in figure_names(named):
        longest = max(len(curve) for curves in named.values() for key, curve in curves.items() if key[1] == name)
        if name == "loss" or longest > 1:
            about = text if len(named) > 1 else _ending(next(iter(named.values())), name)
            cards.append(Card(name.replace("_", " ").capitalize(), about, learning_curves(runs, name)))
    if len(cards) == 1 and cards[0].figure:
        cards[0].figure.set_figheight(cards[0].figure.get_figheight() + 1)  # as tall as its neighbour
    return cards


def _ending(curves: Curves, name: str) -> str:
    ends = {part: figure(name, float(curve[max(curve)])) for (part, key), curve in curves.items() if key == name}
    told = " and ".join(f"{value} in {part}" for part, value in ends.items())
    return f"Ends at {told}." + ("" if "validation" in ends else " No samples were held out for validation.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{2 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
