"""What each epoch achieved."""

import html
from typing import Any


class History(list[dict[str, Any]]):
    """A dict for each epoch. `history[-1]` is the last one, and `history["loss"]` is a column.

    The keys are epoch, loss, lr, seconds, replayed, train_METRIC, and with a validation set valid_loss and
    valid_METRIC. `loss` and train_METRIC are running figures: they come from the weights as they were at each step.
    `losses` holds the mean loss of a few equal stretches of the epoch, so that a short run has a curve too,
    and `stretches` holds each metric over the same stretches.
    """

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, str):
            return super().__getitem__(index)
        if self and not any(index in epoch for epoch in self):
            raise KeyError(f"the history has no {index!r}; it has {', '.join(self[-1])}")
        return [epoch.get(index) for epoch in self]

    def table(self) -> list[list[str]]:
        """A row of headings, then a row of text for each epoch."""
        names = list(dict.fromkeys(name for epoch in self for name in shown(epoch)))
        return [[name.replace("_", " ") for name in names]] + [
            [figure(name, epoch.get(name)) for name in names] for epoch in self
        ]

    def __repr__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
        return "\n".join(lines) if self else "History(no epochs yet)"

    def _repr_html_(self) -> str:
        headings, *rows = self.table()
        head = "".join(f"<th>{html.escape(cell)}</th>" for cell in headings)
        body = "".join(f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def shown(epoch: dict[str, Any]) -> list[str]:
    """The keys that a table or a progress line shows."""
    return [name for name in epoch if name not in ("losses", "stretches", "lr", "replayed")]


def figure(name: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    return f"{value:.2%}" if name.endswith("accuracy") else f"{value:.2f}" if name == "seconds" else f"{value:.4f}"
