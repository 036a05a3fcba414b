"""A run as one HTML page.

`scored_models` opens the files and has each model's `predictions` worked out, and `figures` draws. `of_model`,
`of_models` and `of_sweep` choose the `parts` that a page shows, and `page` puts them into the template.
"""

from inkgrad.errors import require

require("matplotlib", "plots")
require("jinja2", "plots")

from inkgrad.report.page import render, write  # noqa: E402

__all__ = ["render", "write"]
