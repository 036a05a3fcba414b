"""What a page is made of. All text here is plain, and the template escapes it."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from inkgrad.report.figures.curves import Curves, curves_of, figure_names, learning_curves
from inkgrad.report.figures.style import PHONE_WIDTH, WIDTH, Figure, drawn_at, figure_width
from inkgrad.training.history import figure


class Headline(NamedTuple):
    value: str
    name: str
    detail: str = ""


@dataclass
class Card:
    title: str
    text: str = ""
    figure: Callable[[], Figure] | None = None
    table: Sequence[Sequence[str]] = ()  # its first row is the headings
    facts: Sequence[tuple[str, str]] = ()
    code: str = ""
    wide: bool = False

    def image(self, for_phone: bool = False) -> str:
        """The figure, as an address that holds it. One that was only shrunk to a phone could not be read."""
        assert self.figure is not None
        with drawn_at(PHONE_WIDTH if for_phone else WIDTH):
            svg = self.figure().svg()
        return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


@dataclass
class Section:
    title: str
    summary: str
    headlines: list[Headline] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the reader has to know before trusting it
    folded: bool = False


def curve_cards(runs: Any, text: str, losses: Mapping[str, str] | None = None) -> list[Card]:
    """A card for the loss, and one for each metric that is more than a point. `text` explains several runs.

    `losses` names what each of a dict of runs lowered. Different losses are on different scales, so each gets a card.
    """
    named, cards = curves_of(runs), []
    for name in figure_names(named):
        longest = max(len(curve) for curves in named.values() for key, curve in curves.items() if key[1] == name)
        about = text if len(named) > 1 else _ending(next(iter(named.values())), name)
        if name == "loss" and losses and len(kinds := dict.fromkeys(losses.values())) > 1:
            for kind in kinds:
                alike = {title: run for title, run in runs.items() if losses[title] == kind}
                if name in figure_names(curves_of(alike)):
                    whose = f"Of {listed(list(alike))}, trained with {kind or 'a loss that was not recorded'}."
                    # The others stay as empty histories, so that a run has the same colour in every figure.
                    cards.append(
                        Card("Loss", whose, partial(learning_curves, {title: [] for title in runs} | alike, name))
                    )
        elif name == "loss" or longest > 1:
            cards.append(Card(name.replace("_", " ").capitalize(), about, partial(learning_curves, runs, name)))
    if len(cards) == 1 and cards[0].figure:
        cards[0].figure = partial(_taller, cards[0].figure)
    return cards


def _taller(draw: Callable[[], Figure]) -> Figure:
    """As tall as the card beside it."""
    made = draw()
    made.set_figheight(made.get_figheight() + (figure_width() == WIDTH))
    return made


def _ending(curves: Curves, name: str) -> str:
    ends = {part: figure(name, float(curve[max(curve)])) for (part, key), curve in curves.items() if key == name}
    told = " and ".join(f"{value} in {part}" for part, value in ends.items())
    return f"Ends at {told}." + ("" if "validation" in ends else " No samples were held out for validation.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    *first, last = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"]
    return f"{', '.join(first)} and {last}" if first else last


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.2f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
