"""Connectionist temporal classification: the loss for reading a line whose characters are not located.

The label "ab" is spread to the states (blank, a, blank, b, blank). A path takes one state for each frame. It
may stay, move on by one, or jump a blank between two different characters. The loss is -log of the summed
probability of all paths, found by one sweep forward and one backward, in logarithms.
"""

import math

import numpy as np

from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel
from inkgrad.kernels.runtime.pointers import Doubles, Floats, Ints, share
from inkgrad.kernels.runtime.views import View, reserve

_NEVER = -1e30  # log(0), but safe to add and subtract


def ctc(logits: View, labels: View, with_frames: bool) -> tuple[View, View]:
    """Each line's share of the mean loss per character, and that loss's gradient.

    logits are (n, frames, classes), and labels (n, longest) padded with -1. `with_frames` says that each row
    of labels starts with the number of frames that its line fills.
    """
    (n, frames, classes), columns = logits.shape, labels.shape[1]
    tasks = min(n, 16)
    parts, gradient = reserve((n,), logits.dtype), reserve(logits.shape, logits.dtype)
    tables = reserve((tasks, (frames + 2) * (2 * columns + 1) + frames), np.float64)
    _ctc(tasks, logits, labels, parts, gradient, tables, n, frames, classes, columns, with_frames, tasks)
    return parts, gradient


@Kernel
def _ctc(
    task: int,
    scratch: Floats,
    logits: Floats,
    labels: Ints,
    parts: Floats,
    gradient: Floats,
    tables: Doubles,
    n: int,
    frames: int,
    classes: int,
    columns: int,
    with_frames: int,
    tasks: int,
) -> None:
    most = 2 * columns + 1
    forward = tables + task * ((frames + 2) * most + frames)  # [t, s]: paths that reach state s at frame t
    backward = forward + frames * most  # two rows, in turn: paths that go on from there to the end
    log_totals = backward + 2 * most  # of each frame's softmax
    for line in range(*share(task, tasks, n, 1)):
        z, dz = logits + line * frames * classes, gradient + line * frames * classes
        label = labels + (line * columns + with_frames)
        used = max(1, min(frames, labels[line * columns])) if with_frames else frames
        length = 0
        while length < columns - with_frames and 0 < label[length] < classes:
            length += 1
        states, weight = 2 * length + 1, 1 / (n * max(length, 1))

        for i in range(used * classes, frames * classes):
            dz[i] = 0
        for t in range(used):
            top, total = z[t * classes], 0.0
            for i in range(t * classes, (t + 1) * classes):
                top = max(top, z[i])
            for i in range(t * classes, (t + 1) * classes):
                dz[i] = math.exp(z[i] - top) if z[i] - top > -40 else 0
                total += dz[i]
            for i in range(t * classes, (t + 1) * classes):
                dz[i] *= weight / total  # the softmax; each class's share of the paths is taken off below
            log_totals[t] = top + math.log(total)

            for s in range(states):
                if t == 0:
                    before = 0.0 if s < 2 else _NEVER
                else:
                    last = forward + (t - 1) * most
                    jump = last[s - 2] if s >= 3 and _class(label, s) != _class(label, s - 2) else _NEVER
                    before = _log_sum(last[s], last[s - 1] if s else _NEVER, jump)
                forward[t * most + s] = before + z[t * classes + _class(label, s)] - log_totals[t]

        end = forward + (used - 1) * most
        log_chance = _log_sum(end[states - 1], end[states - 2] if length else _NEVER, _NEVER)
        parts[line] = math.inf if log_chance < _NEVER / 2 else -log_chance * weight

        for t in range(used - 1, -1, -1):
            now, later = backward + t % 2 * most, backward + (t + 1) % 2 * most
            for s in range(states):
                if t == used - 1:
                    after = 0.0 if s >= states - 2 else _NEVER
                else:
                    jump = later[s + 2] if s + 2 < states and _class(label, s) != _class(label, s + 2) else _NEVER
                    after = _log_sum(later[s], later[s + 1] if s + 1 < states else _NEVER, jump)
                through, i = forward[t * most + s] + after - log_chance, t * classes + _class(label, s)
                if through > -40:
                    dz[i] -= math.exp(through) * weight
                now[s] = after + z[i] - log_totals[t]


@helper
def _class(label: Ints, state: int) -> int:
    return label[state // 2] if state % 2 else 0


@helper
def _log_sum(a: float, b: float, c: float) -> float:
    top = max(a, b, c)
    return top + math.log(math.exp(max(a - top, -99)) + math.exp(max(b - top, -99)) + math.exp(max(c - top, -99)))
