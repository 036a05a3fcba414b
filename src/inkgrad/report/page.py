"""Putting a report together, and writing it."""

from pathlib import Path
from typing import Any

import jinja2

from inkgrad import __version__
from inkgrad.errors import InkgradError
from inkgrad.files import PathLike, replacing
from inkgrad.report.cards import Card, Section
from inkgrad.report.comparison_section import comparison_section
from inkgrad.report.model_section import model_section
from inkgrad.report.scored_models import open_all
from inkgrad.report.sweep_section import sweep_section

_MARK = b'<meta name="generator" content="inkgrad'


def render(runs: Any, data: Any = None) -> str:
    """The report's HTML, which needs no other file, no network and no script.

    runs  a model's file, a sweep's CSV, a Model, a Learner or a sweep's Results; or a list of those, or a dict
          that names them
    data  what to score the models on: a name, a path, a Dataset or an (x, y) pair. By default, each model's own
    """
    return _html(_sections(runs, data))


def write(runs: Any, out: PathLike, data: Any = None, *, force: bool = False) -> list[str]:
    """Save what `render` gives, and return its caveats. Only an earlier report is replaced without `force`."""
    if (path := Path(out)).is_dir():
        raise InkgradError(f"{path} is a folder; give the name of the HTML file")
    if path.exists() and not (force or _is_report(path)):
        raise InkgradError(f"{path} exists and is not a report; choose another name, or force replacing it")
    sections = _sections(runs, data)
    with replacing(path) as temporary:
        temporary.write_text(_html(sections), encoding="utf-8", errors="replace")
    return [note for section in sections if not section.folded for note in section.notes]


def _sections(runs: Any, data: Any) -> list[Section]:
    models, sweeps = open_all(runs, data)
    several = len(models) > 1
    sections = [comparison_section(models)] if several else []
    sections += [model_section(scored, folded=several) for scored in models]
    return sections + [sweep_section(name, results) for name, results in sweeps.items()]


def _html(sections: list[Section]) -> str:
    loader = jinja2.PackageLoader("inkgrad.report", "template")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return templates.get_template("page.html").render(sections=sections, version=__version__, rows=_rows)


def _rows(cards: list[Card]) -> list[list[Card]]:
    """Two cards to a row, in order. A wide one has a row to itself."""
    rows: list[list[Card]] = []
    for card in cards:
        if rows and len(rows[-1]) == 1 and not (card.wide or rows[-1][0].wide):
            rows[-1].append(card)
        else:
            rows.append([card])
    return rows


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARK in file.read(300)
