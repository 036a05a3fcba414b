"""How far a sweep has got: a bar in a terminal or a notebook, and a line for each tenth in a log."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from inkgrad.training.progress import BAR_STYLE, in_notebook


@contextlib.contextmanager
def progress_bar(total: int, reused: int, shown: bool) -> Iterator[Callable[[int], object]]:
    """Yields a function to call with the number of runs that are done."""
    if shown and reused:
        print(f"Reusing {reused} of {total} runs, which are already finished.", file=sys.stderr, flush=True)
    if not shown or reused == total:
        yield lambda done: None
    elif in_notebook():
        from IPython.display import HTML, display

        def bar(done: int) -> HTML:
            return HTML(f'<progress value="{done}" max="{total}" style="{BAR_STYLE}"></progress> {done}/{total} runs')

        output = display(bar(reused), display_id=True)
        yield lambda done: output.update(bar(done))
    elif sys.stderr.isatty():
        from rich import console, progress

        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        with progress.Progress("runs", *columns, console=console.Console(stderr=True), transient=True) as live:
            task = live.add_task("", total=total, completed=reused)
            yield lambda done: live.update(task, completed=done)
    else:

        def log(done: int) -> None:
            if 10 * done // total > 10 * (done - 1) // total:
                print(f"{done}/{total} runs", file=sys.stderr, flush=True)

        yield log
