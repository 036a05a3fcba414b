"""What the figures share: colours, size and type."""

import io
import itertools
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
from matplotlib import figure, ticker
from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under each common kind of colour blindness. Their yellow is too pale.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, VERMILION = COLOURS[:2]
TEXT, QUIET, FAINT = "#1b1f2b", "#636774", "#e6e4de"
WIDTH, HEIGHT = 5.4, 3.5  # inches: half a report's page
PHONE_WIDTH = 3.2
MOST_ROWS = 20  # that a figure lists

_TIGHT: Any = {"borderpad": 0, "columnspacing": 1.2, "handlelength": 1.7, "handletextpad": 0.5, "fontsize": 9}
_RC: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#b9b7b0",
    "axes.grid": True,
    "axes.labelcolor": QUIET,
    "axes.prop_cycle": f"cycler(color={[colour.lstrip('#') for colour in COLOURS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlecolor": QUIET,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "font.size": 9.5,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 4.5,
    "text.color": TEXT,
    "text.parse_math": False,  # a class may be called $5
    "text.usetex": False,
}
# A decorator. Users' own figures keep their own style.
styled = mpl.rc_context(_RC)
_width = ContextVar("width", default=WIDTH)


@contextmanager
def drawn_at(width: float) -> Iterator[None]:
    """Figures made meanwhile are laid out for this many inches, with type of the usual size."""
    token = _width.set(width)
    try:
        yield
    finally:
        _width.reset(token)


def figure_width() -> float:
    return _width.get()


def fitting(count: float) -> int:
    """How many fit across a figure, of things of which `count` fit across one of the usual width."""
    return int(count * figure_width() / WIDTH)


class Figure(figure.Figure):
    """A figure that pyplot does not hold on to, and that a notebook can show all the same."""

    def show(self, warn: bool = True) -> None:
        """Open it in a window."""
        from matplotlib import pyplot

        adopt: Any = lambda **_: self  # noqa: E731
        pyplot.figure(FigureClass=adopt)
        pyplot.show()

    def svg(self) -> str:
        """With its text as text, which a browser sets in its own fonts, whatever the script."""
        with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "inkgrad"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue().replace("'DejaVu Sans'", "Inter, system-ui")

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(png := io.BytesIO(), format="png", dpi=192)
        return png.getvalue(), {"width": round(self.get_figwidth() * 96)}


@styled
def blank(columns: int = 1, *, width: float | None = None, height: float = HEIGHT) -> tuple[Figure, Any]:
    """A figure in this style to draw on, and its axes: one, or an array of `columns`, each `width` inches wide."""
    made = Figure(((width or figure_width()) * columns, height), layout="constrained")
    axes = made.subplots(1, columns)
    for panel in made.axes:
        panel.tick_params(which="both", length=0, pad=5, labelcolor=QUIET, labelsize=9, grid_color=FAINT)
    return made, axes


def listing(names: Sequence[str], extra: float = 0.0) -> tuple[Figure, Axes]:
    """A figure with a row for each name, from the top down at y = 0, 1, ..."""
    made, axes = blank(height=0.8 + extra + min(0.27 * max(len(names), 3), 1.2 + 0.15 * len(names)))
    axes.set_yticks(
        range(len(names)), [short(name, fitting(42) - 5 * (figure_width() < WIDTH)) for name in names], color=TEXT
    )
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.spines["left"].set_visible(False)
    return made, axes


def looks() -> Iterator[dict[str, Any]]:
    """A colour and a marker for each series, so that none depends on colour alone."""
    for colour, marker in zip(itertools.cycle(COLOURS), itertools.cycle("osD^vPX*")):
        yield {"color": colour, "marker": marker}


def legend(axes: Axes, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Above the axes, where it covers nothing. The figure grows to make room."""
    names = [short(name, fitting(50)) for name in names]
    columns = max(1, fitting(62) // (max(map(len, names)) + 5))
    axes.legend(handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, **_TIGHT)
    made: Any = axes.figure
    if axes is made.axes[0]:
        made.set_figheight(made.get_figheight() + 0.2 * ((len(names) - 1) // columns))


def as_percent(axis: Any) -> None:
    """No tick past 100%, though a margin may reach there."""
    axis.set_major_locator(ticker.MaxNLocator(7 if axis.axis_name == "y" else fitting(7), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 6) + 0:g}%" if share < 1 + 1e-9 else "")


def tally(count: int) -> str:
    """A count in few characters, where the figure is narrow."""
    if count < 1000 or figure_width() >= WIDTH:
        return str(count)
    return f"{count / 1000:.{1 if count < 9950 else 0}f}k"


def short(text: str, most: int) -> str:
    """One printable line of at most so many characters. Names often differ at the end, so the middle goes."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"
