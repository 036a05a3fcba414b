"""Showing a fit as it goes: in a terminal, in a log, or in a notebook."""

from __future__ import annotations

import sys
import time
import weakref
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar

from inkgrad.training.callbacks import Callback
from inkgrad.training.history import figure, shown

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner

BAR_STYLE = "width: 24em; vertical-align: middle"  # in a notebook
silenced = ContextVar("silenced", default=False)  # while a sweep, which has a bar of its own, runs a fit


def in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


class Progress(Callback):
    """A progress bar, and a line for each epoch. In a notebook, a bar and a table."""

    order = 200  # an epoch that has been shown has also been checkpointed

    def __init__(self, *, stderr: bool = False) -> None:
        self.stderr = stderr
        self._view: _Terminal | _Notebook | None = None

    def before_fit(self, learner: Learner) -> None:
        if not silenced.get():
            self._view = _Notebook(learner) if in_notebook() else _Terminal(self.stderr)

    def on_progress(self, learner: Learner) -> None:
        if self._view is not None:
            done = learner.run.done + len(learner.batch_losses) / learner.steps_per_epoch
            self._view.advance(learner, done / learner.run.epochs)

    def after_epoch(self, learner: Learner) -> None:
        if self._view is not None:
            self._view.add_epoch(learner)

    def close(self, learner: Learner) -> None:
        if self._view is not None:
            self._view.close(learner)
        self._view = None

    def state_dict(self) -> dict[str, Any]:
        return {}


class _Terminal:
    def __init__(self, stderr: bool) -> None:
        self.stream = sys.stderr if stderr else sys.stdout
        self.bar: Any = None
        self.drawn = 0.0
        if self.stream.isatty():
            from rich import console, progress

            columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
            self.bar = progress.Progress(
                "training",
                *columns,
                console=console.Console(file=self.stream),
                transient=True,
                auto_refresh=False,
                redirect_stdout=not stderr,
            )
            self.task = self.bar.add_task("", total=1)
            self.bar.start()

    def advance(self, learner: Learner, share: float) -> None:
        if self.bar is not None:
            now = time.perf_counter()
            due = now > self.drawn + 0.1
            self.drawn = now if due else self.drawn
            self.bar.update(self.task, completed=share, refresh=due)

    def add_epoch(self, learner: Learner) -> None:
        epoch = learner.history[-1]
        last = str(epoch["epoch"] + learner.run.epochs - learner.run.done)
        figures = (
            f"{name.replace('_', ' ')} {figure(name, epoch[name])}" for name in shown(epoch)[1:] if name != "seconds"
        )
        line = f"epoch {epoch['epoch']:{len(last)}}/{last}  {'  '.join(figures)}  {epoch['seconds']:.2f} s"
        if self.bar is None:
            print(line, file=self.stream, flush=True)
        else:
            self.bar.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def close(self, learner: Learner) -> None:
        if self.bar is not None:
            self.bar.stop()


class _Notebook:
    """One table for each learner in a cell, however often the cell calls `fit`."""

    _tables: ClassVar[weakref.WeakKeyDictionary[Learner, Any]] = weakref.WeakKeyDictionary()

    def __init__(self, learner: Learner) -> None:
        from IPython.display import display

        if learner not in self._tables:
            self._tables[learner] = display({"text/html": ""}, raw=True, display_id=True)
            sys.modules["IPython"].get_ipython().events.register("post_run_cell", self._end_cell)
        self.output, self.drawn = self._tables[learner], 0.0

    @classmethod
    def _end_cell(cls, cell: Any) -> None:
        """A cell that ends in `fit()` shows the history as its value, and needs no second copy."""
        for learner, output in cls._tables.items():
            if getattr(cell, "result", None) is learner.history:
                output.update({"text/html": ""}, raw=True)
        cls._tables.clear()

    def advance(self, learner: Learner, share: float) -> None:
        if time.perf_counter() > self.drawn + 0.2:
            self._show(learner, f'<progress value="{share:.3f}" style="{BAR_STYLE}"></progress> {share:.0%}')

    def add_epoch(self, learner: Learner) -> None:
        self.advance(learner, learner.run.done / learner.run.epochs)

    def close(self, learner: Learner) -> None:
        self._show(learner, "")

    def _show(self, learner: Learner, bar: str) -> None:
        self.drawn, history = time.perf_counter(), learner.history
        table = history._repr_html_() if history else ""
        self.output.update({"text/html": bar + table, "text/plain": repr(history)}, raw=True)
