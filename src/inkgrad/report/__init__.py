"""A run as one HTML page.

`scored_models` opens the files and has each model's `predictions` worked out, and `figures` draws. The three
sections, of a model, a comparison and a sweep, choose the `cards` to show, and `page` puts them into the template.
"""

from inkgrad.errors import require

require("matplotlib", "plots")
require("jinja2", "plots")

from inkgrad.report.page import render, write  # noqa: E402

__all__ = ["render", "write"]
