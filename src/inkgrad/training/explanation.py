"""`Learner.explain`: what one step comes to."""

import traceback
from pathlib import Path
from typing import Any

import numpy

import inkgrad
from inkgrad.autograd.trace import Run
from inkgrad.kernels.runtime.memory import aligned
from inkgrad.training.repeats import Repeats

_ROUNDS = 5


class Explanation(str):
    """Text that a prompt or a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)


class Explainer(Repeats):
    """Watches a step, and notes each program that it runs and the line that would not wait for it."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.parts: list[tuple[Run, traceback.FrameSummary | None]] = []

    def after_run(self, run: Run) -> None:
        super().after_run(run)
        frames, library = traceback.extract_stack(), (Path(inkgrad.__file__).parent, Path(numpy.__file__).parent)
        start = max(
            index
            for index, frame in enumerate(frames)
            if frame.name == "take" and Path(frame.filename).name == "repeats.py"
        )
        users = [frame for frame in frames[start:] if not any(map(Path(frame.filename).is_relative_to, library))]
        self.parts.append((run, users[-1] if users else None))

    def text(self) -> Explanation:
        lines, times = [], []
        for run, frame in self.parts:
            seconds = _seconds(run)
            times += seconds
            lines += [f"{each * 1e6:9.1f} us  {label}" for each, label in zip(seconds, run.program.labels, strict=True)]
            if frame is not None:
                lines.append(f"Python needs the numbers here, at {frame.filename}:{frame.lineno}: {frame.line}")
        programs = "one program" if len(self.parts) == 1 else f"{len(self.parts)} programs"
        return Explanation(
            "\n".join([f"A step is {programs}: {len(times)} kernels, {sum(times) * 1e6:.0f} us", *lines])
        )


def _seconds(run: Run) -> list[float]:
    """Of each call, at its best, on copies of the arrays."""
    arrays = [
        aligned(value.array, value.node.dtype) for value in (*run.inputs, *run.outputs) if value.array is not None
    ]
    return [min(times) for times in zip(*(run.program.time(arrays) for _ in range(_ROUNDS)), strict=True)]
