"""No gradient is silently wrong, and no kernel is handed memory that it would misuse."""

import copy
import gc
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from learners import fitted, plain

import inkgrad
from inkgrad import InkgradError, Learner, Tensor, nn, no_grad, optim
from inkgrad.callbacks import Callback


def through_the_array(t, array):
    array *= 5


def through_data(t, array):
    t.data[...] = 5


def by_operator(t, array):
    with no_grad():
        t *= 5


def by_index(t, array):
    with no_grad():
        t[0] = 5


def by_optimizer(t, array):
    t.grad = [100, 100]
    optim.SGD([t], 1).step()
    t.grad = None


@pytest.mark.parametrize("run", [lambda f: f, inkgrad.compile])
@pytest.mark.parametrize("change", [through_the_array, through_data, by_operator, by_index, by_optimizer])
def test_a_change_between_forward_and_backward_leaves_the_gradient_right(change, run):
    array = np.array([2, 3], np.float32)
    w = Tensor(array, requires_grad=True) if change is through_the_array else nn.Parameter(array)

    @run
    def step():
        loss = (w * w * w).sum()
        change(w, array)
        loss.backward()

    step()
    assert w.grad.tolist() == [12, 27]
    assert w.tolist() != [2, 3]


def test_writing_into_a_result_leaves_its_own_gradient_right():
    x = nn.Parameter([0.0, 1.0])
    y = x.exp()
    y.data[...] = 7
    (y * y).sum().backward()
    np.testing.assert_allclose(x.grad, 14 * np.exp([0, 1]), rtol=1e-6)


def test_an_operator_in_place_changes_every_name_on_the_tape_and_off_it():
    w = nn.Parameter([2.0])

    def forward():
        h = skip = Tensor([1.0]) * w
        h *= w
        return h + skip

    (trained := forward()).backward()
    with no_grad():
        assert forward().item() == trained.item() == 8
    assert w.grad.tolist() == [8]


def test_chained_assignment_reaches_the_whole_tensor_and_a_cast_is_a_copy():
    x = inkgrad.zeros(2, 2, 2)
    x[1][..., 0][1] = 5
    x[0] += 1
    same = x.astype(np.float32)
    same *= 2
    assert x.tolist() == [[[1, 1], [1, 1]], [[0, 0], [5, 0]]]


def test_a_change_to_part_of_a_parameter_reaches_it_or_is_refused():
    w = nn.Parameter(np.zeros((2, 2)))
    w.detach().T[0] = [1, 2]
    with no_grad():
        for row in w:
            row += 10
        w.reshape(-1)[3] *= 2
    assert w.tolist() == [[11, 10], [12, 20]]
    for part, advice in ((w.detach(), "clone"), (w[0], "no_grad")):
        with pytest.raises(InkgradError, match=advice):
            part += 1
    assert w.tolist() == [[11, 10], [12, 20]]


def test_what_pytorch_users_count_on():
    x, layer = nn.Parameter(np.ones(5)), nn.Linear(2, 2)
    x.std().backward()
    assert x.grad.tolist() == [0] * 5 and [len(part) for part in x.split(8)] == [5]
    assert (inkgrad.arange(-3, 4) % 3).tolist() == [0, 1, 2, 0, 1, 2, 0] and (Tensor([-1.5, 7.5]) // 2).tolist() == [
        -1,
        3,
    ]
    assert len(nn.Sequential(inkgrad.compile(layer)).parameters()) == 2


def test_a_head_that_the_optimizer_does_not_hold_is_pointed_out(digits):
    learner = plain(digits)
    learner.model[-1] = nn.Linear(70, 10)
    with pytest.warns(inkgrad.errors.TrainingWarning, match="replacing a layer"):
        learner.fit(1)


def test_intermediate_tensors_and_inputs_get_their_gradients():
    x = Tensor([1.0, 2.0]).requires_grad_()
    h = x * 3
    (h * h).sum().backward()
    assert (h.grad.tolist(), x.grad.tolist()) == ([6, 12], [18, 36])


def test_clip_passes_the_gradient_at_its_bounds():
    x = nn.Parameter([-1, 0, 0.5, 1, 2])
    x.clip(0, 1).sum().backward()
    assert x.grad.tolist() == [0, 1, 1, 1, 0]


def test_numpy_functions_are_differentiated_or_refused():
    w = nn.Parameter([1.0, 2.0])
    total = np.zeros(2, np.float32)
    total += np.sin(w) * w
    total.sum().backward()
    np.testing.assert_allclose(w.grad, np.sin([1, 2]) + np.cos([1, 2]) * [1, 2], rtol=1e-6)
    for cut in (
        np.arctan,
        np.linalg.norm,
        np.asarray,
        np.add.reduce,
        lambda w: np.stack([w, w]),
        lambda w: Tensor([w[0], w[1]]),
    ):
        with pytest.raises(InkgradError, match="gradient"):
            cut(w)
    assert np.argmax(w) == 1 and np.allclose(w, [1, 2]) and np.linalg.norm(w.detach()) == pytest.approx(5**0.5)


def test_a_batch_norm_learns_only_in_training_and_only_if_it_is_not_frozen(rng):
    model, x = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm(4)), rng.normal(size=(8, 3)).astype("f4")
    with pytest.raises(InkgradError, match=r"nn.training\(\)"):
        model(x).sum().backward()
    model(picture := Tensor(x, requires_grad=True)).sum().backward()  # as for a saliency map
    assert picture.grad.any()
    with pytest.raises(InkgradError, match=r"nn.training\(\)"):
        optim.SGD(model.parameters()).step()
    model.zero_grad()
    for parameter in model[1].parameters():
        parameter.requires_grad = False
    with nn.training():
        model(x).sum().backward()
    assert not model[1].running_mean.data.any() and model[0].weight.grad.any()


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda x: x.transpose(0, 1), "swapaxes"),
        (lambda x: x[None].transpose(1, 2), "swapaxes"),
        (lambda x: x.sum(dim=1), "axis="),
        (lambda x: x.mean(1, keepdim=True), "keepdims="),
        (lambda x: inkgrad.concatenate([x, x], dim=1), "axis="),
        (lambda x: x.view(3, 2), "reshape"),
        (lambda x: x.size(0), r"shape\[0\]"),
        (lambda x: (x.sum().backward(), x.grad.data), "p.grad"),
        (lambda x: nn.Conv2d(3, 4, 1)(np.ones((2, 3, 8, 8))), "channels last"),
        (lambda x: x[2], "out of range"),
        (lambda x: x[[0, 2]], "index 2 is out of range"),
        (lambda x: x[[0, 1], [0, -4]], "index -4 is out of range"),
        (lambda x: x[0, 0, 0], "too many"),
        (lambda x: x[np.ones(3, bool)], "mask"),
        (lambda x: x[x], "whole numbers"),
        (lambda x: x["a"], "numbers"),
        (lambda x: x.sum(2), "no axis 2"),
        (lambda x: x.sum((0, 0)), "twice"),
        (lambda x: x.reshape(4, -1), "cannot reshape"),
        (lambda x: x.reshape(1.5), "whole numbers"),
        (lambda x: x[:0].max(), "empty"),
        (lambda x: x + "a", "numbers"),
        (lambda x: x & x, "booleans"),
        (lambda x: Tensor(x * 2), "detach"),
        (lambda x: x.item(), "not one number"),
        (lambda x: x.astype(complex), "holds"),
        (lambda x: x.broadcast_to(10**6, 10**6, 2, 3), "limit"),
        (lambda x: Tensor([[1], [2, 3]]), "rectangular"),
        (lambda x: inkgrad.concatenate([x, x.T]), "cannot join"),
        (lambda x: inkgrad.einsum("ij,ij->k", x, x), "does not fit"),
    ],
)
def test_a_mistake_or_a_habit_from_pytorch_is_told_what_to_write(call, message):
    with pytest.raises(InkgradError, match=message):
        call(nn.Parameter(X))


def test_empty_tensors_behave_as_in_numpy():
    x = nn.Parameter(X)
    none = x[x.sum(1) < 0]
    (none.sum() + (none.T @ none).sum() + inkgrad.concatenate([none, x]).sum()).backward()
    assert (none.shape, none.sum(0).tolist(), x.grad.tolist()) == ((0, 3), [0, 0, 0], X.tolist())


def test_read_only_strided_and_foreign_arrays_are_read_as_they_are(rng):
    whole = rng.normal(size=(6, 40)).astype("f4")
    for array in (
        whole[::-2, 1::3],
        whole.T,
        np.broadcast_to(whole[0], (3, 40)),
        whole.astype(">f4"),
        whole.astype("f2"),
    ):
        np.testing.assert_array_equal((Tensor(array) * 2).data, array * 2)
    frozen = Tensor(np.frombuffer(X.tobytes(), np.float32), requires_grad=True)
    frozen.sum().backward()
    with pytest.raises(InkgradError, match="read-only"):
        optim.SGD([frozen]).step()
    assert frozen.tolist() == [1] * 6


def test_an_optimizer_writes_through_to_the_array_that_a_tensor_shares():
    whole = np.ones((4, 4), np.float32)
    corner = Tensor(whole[:2, ::2], requires_grad=True)
    corner.sum().backward()
    optim.SGD([corner], 0.5).step()
    assert whole.sum() == 14


def test_a_bad_index_stops_a_step_before_it_changes_a_weight():
    table = nn.Parameter(X)
    optimizer = optim.Adam([table], 1)

    @inkgrad.compile
    def step(rows):
        optimizer.zero_grad()
        table[rows].sum().backward()
        optimizer.step()

    with pytest.raises(InkgradError, match="index 7"):
        step(np.array([0, 7]))
    step(np.array([0, 0]))
    np.testing.assert_allclose(table.data, [[0] * 3, [1] * 3], atol=1e-6)  # Adam's first step is its rate


def test_a_gradient_into_a_finished_step_is_refused():
    w = nn.Parameter([1.0])

    @inkgrad.compile
    def step(state):
        (state := state * w).sum().backward()
        return state

    with pytest.raises(InkgradError, match="detach"):
        step(step(Tensor([2.0])))


def test_data_replaced_after_it_was_checked_is_checked_again(digits):
    learner = plain(digits)
    digits.train.x = np.concatenate([digits.train.x] * 2)
    with pytest.raises(InkgradError, match="2006 inputs but 1003 targets"):
        learner.fit(1)


def test_a_learner_copied_in_a_callback_trains_on_by_itself(digits):
    class Copy(Callback):
        def after_epoch(self, learner):
            copies.append(None if copies else copy.deepcopy(learner))

    copies = []
    expected = fitted(plain(digits, callbacks=[Copy()]), 2).history["loss"]
    gc.collect()
    assert copies[0].fit(1)["loss"] == expected


def test_memory_is_flat_while_python_numbers_change():
    w = nn.Parameter(np.ones(50))
    optimizer = optim.Adam([w])

    @inkgrad.compile
    def step(number):
        optimizer.zero_grad()
        optimizer.lr = 1e-3 / number
        (w * number).sum().backward()
        optimizer.step()

    tracemalloc.start()
    used = []
    for first in (2, 2002):
        for number in range(first, first + 2000):
            step(number + 0.5)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 100_000


def test_explain_lists_the_kernels_and_names_the_line_that_needs_python(digits):
    class Peeking(nn.Module):
        def __init__(self):
            self.first, self.second = nn.Linear(784, 16), nn.Linear(16, 10)

        def forward(self, x):
            h = self.first(x.flatten(1) / 255).relu()
            return self.second(h / max(h.max().item(), 1))

    model = Peeking()
    before = [array.copy() for array in model.arrays().values()]
    text = Learner(digits, model, optim.SGD(model.parameters())).explain()
    assert "2 programs" in text and "h.max().item()" in text and "(64, 784) @ (784, 16)" in text
    assert all(map(np.array_equal, before, model.arrays().values()))
    assert "one program" in plain(digits).explain()
    assert "first=Linear(in_features=784" in repr(model)


def test_a_damaged_or_unwritable_kernel_cache_changes_nothing(tmp_path):
    def run(cache):
        code = "import inkgrad; print((inkgrad.arange(40) * 0.5).sum().item())"
        done = subprocess.run(
            [sys.executable, "-c", code], env=os.environ | {"INKGRAD_CACHE": str(cache)}, capture_output=True
        )
        return done.returncode, done.stdout.strip(), b"Compiling" in done.stderr

    assert run(tmp_path) == (0, b"390.0", True)
    assert run(tmp_path) == (0, b"390.0", False)
    files = {path: path.read_bytes() for path in sorted(tmp_path.rglob("*.nbc"))}
    for index, (path, whole) in enumerate(files.items()):
        path.write_bytes([whole[:200] + bytes(300) + whole[500:], whole[: len(whole) // 2], b""][index % 3])
    assert run(tmp_path) == (0, b"390.0", True)
    assert all(path.stat().st_size > 0.9 * len(whole) for path, whole in files.items())
    assert run(next(iter(files)) / "not a folder") == (0, b"390.0", True)
