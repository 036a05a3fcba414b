from functools import partial

import numpy as np
import pytest
from gradients import assert_gradients_match
from scipy import special

import inkgrad
from inkgrad import InkgradError, Tensor, nn, no_grad

MASK = np.arange(12).reshape(3, 4) % 3 == 0


def assigned(a, index, values):
    a = a * 1
    a[index] = values
    return a


# name: (on tensors, the same in NumPy or None if it is spelled alike, shapes of the positive inputs)
OPERATIONS = {
    "add": (lambda a, b: a + b + 2, None, [(3, 1), (2, 1, 4)]),
    "subtract": (lambda a, b: 1 - a - b, None, [(3, 4), (4,)]),
    "multiply": (lambda a, b: 3 * a * b * a, None, [(3, 4), ()]),
    "divide": (lambda a, b: 2 / a / b, None, [(3, 4), (3, 1)]),
    "power": (lambda a, b: a**b + 2**b + (-a) ** 3 + a**0, None, [(3, 4), (4,)]),
    "matrices": (lambda a, b: a @ b, None, [(3, 5), (5, 2)]),
    "matrix, vector": (lambda a, b: a @ b, None, [(3, 5), (5,)]),
    "vector, matrix": (lambda a, b: a @ b, None, [(5,), (2, 5, 3)]),
    "vectors": (lambda a, b: a @ b, None, [(5,), (5,)]),
    "stacks of matrices": (lambda a, b: a @ b, None, [(2, 1, 3, 5), (4, 5, 2)]),
    "array on the left": (lambda a: MASK.T @ (MASK * a), None, [(3, 4)]),
    "sqrt": (Tensor.sqrt, np.sqrt, [(3, 4)]),
    "abs": (lambda a: abs(a - 1), None, [(3, 4)]),
    "exp": (Tensor.exp, np.exp, [(3, 4)]),
    "log": (Tensor.log, np.log, [(3, 4)]),
    "tanh": (Tensor.tanh, np.tanh, [(3, 4)]),
    "sigmoid": (Tensor.sigmoid, special.expit, [(3, 4)]),
    "maximum": (inkgrad.maximum, np.maximum, [(3, 4), (4,)]),
    "minimum": (inkgrad.minimum, np.minimum, [(3, 4), (4,)]),
    "where": (lambda a, b: inkgrad.where(a > 1, a, b), lambda a, b: np.where(a > 1, a, b), [(3, 4), (4,)]),
    "clip": (lambda a: a.clip(0.8, 1.2), None, [(3, 4)]),
    "max": (lambda a: a.max(1) + a.max() + a.min(0, keepdims=True).T, None, [(3, 4)]),
    "sum": (lambda a: a.sum((0, 2)) + a.sum() + a.sum(-1, keepdims=True), None, [(2, 3, 4)]),
    "mean": (lambda a: a.mean(0) * a.mean(), None, [(3, 4)]),
    "reshape": (lambda a: a.T.reshape(2, -1).flatten(), None, [(3, 4)]),
    "transpose": (lambda a: a.transpose(1, -1, 0), None, [(2, 3, 4)]),
    "stack": (lambda a, b: inkgrad.stack([a, b, a], 1), lambda a, b: np.stack([a, b, a], 1), [(3, 4), (3, 4)]),
    "concatenate": (lambda *ab: inkgrad.concatenate(ab, 1), lambda *ab: np.concatenate(ab, 1), [(3, 4), (3, 2)]),
    "slice": (lambda a: a[1:, ::2, None], None, [(3, 4)]),
    "repeated rows": (lambda a: a[[0, 0, 2], [1, 1, 3]], None, [(3, 4)]),
    "mask": (lambda a: a[a > 1], None, [(3, 4)]),
    "sin, cos": (lambda a: np.sin(a) * np.cos(3 * a), None, [(3, 4)]),
    "erf": (Tensor.erf, special.erf, [(3, 4)]),
    "log1p": (np.log1p, None, [(3, 4)]),
    "whole powers": (lambda a: a**2 + a**7 + a**-4 + a**0.5 + a**-0.5 + a**1 + a**2.5, None, [(3, 4)]),
    "var, std": (lambda a: a.var(0, ddof=1) + a.std(ddof=0), None, [(3, 4)]),
    "logsumexp": (lambda a: a.logsumexp((0, 2)), lambda a: special.logsumexp(a, (0, 2)), [(2, 3, 4)]),
    "cumsum": (lambda a: a.cumsum(1) + a.cumsum(-1) * a.cumsum()[-1], None, [(2, 3, 4)]),
    "squeeze": (lambda a: a.squeeze().unsqueeze(-2), lambda a: a.squeeze()[:, None], [(1, 3, 1, 4)]),
    "permute": (lambda a: a.permute(2, 0, 1).swapaxes(0, 1), lambda a: a.transpose(0, 2, 1), [(2, 3, 4)]),
    "pad": (lambda a: a.pad([(1, 0), (2, 3)], 7), lambda a: np.pad(a, [(1, 0), (2, 3)], constant_values=7), [(3, 4)]),
    "split": (lambda a: a.split(3, 1)[1] * a.split([1, 3], -1)[1], lambda a: a[:, 3:] * a[:, 1:], [(3, 4)]),
    "gather": (lambda a: a.gather(1, MASK * 2), lambda a: np.take_along_axis(a, MASK * 2, 1), [(3, 4)]),
    "topk": (lambda a: a.topk(2, 0).values, lambda a: -np.sort(-a, 0)[:2], [(5, 4)]),
    "backwards": (lambda a: a[::-1, 3:0:-2][..., -1], None, [(3, 4)]),
    "arrays among slices": (
        lambda a: a[:, [[0], [2]], [1, -1], ::2] + a[1, :, [0, 0]][:, :2, ::2],
        None,
        [(2, 3, 4, 3)],
    ),
    "mask of rows": (lambda a: a[:, MASK], None, [(2, 3, 4)]),
    "assign a slice": (lambda a, b: assigned(a, np.s_[1:, ::2], b), None, [(3, 4), (2,)]),
    "assign rows": (lambda a, b: assigned(a, [2, 0, 2], b), None, [(3, 4), (3, 4)]),
    "assign a mask": (lambda a, b: assigned(a, MASK, b) + assigned(a, a > 1, b[0]), None, [(3, 4), (4,)]),
    **{
        equation: (partial(inkgrad.einsum, equation), partial(np.einsum, equation), shapes)
        for equation, shapes in {
            "bhqd,bhkd->bhqk": [(2, 2, 3, 4), (2, 2, 5, 4)],
            "...ij,jk,k": [(2, 3, 4), (4, 2), (2,)],
            "iij,k->kj": [(3, 3, 2), (4,)],
        }.items()
    },
    "softmax": (nn.softmax, lambda a: special.softmax(a, -1), [(3, 4)]),
    "log_softmax": (nn.log_softmax, lambda a: special.log_softmax(a, -1), [(3, 4)]),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_values_match_numpy_and_gradients_match_differences(name, rng):
    ours, theirs, shapes = OPERATIONS[name]
    arrays = [rng.uniform(0.5, 1.5, shape) for shape in shapes]
    np.testing.assert_allclose(ours(*map(Tensor, arrays)).data, (theirs or ours)(*arrays), rtol=1e-12)
    assert_gradients_match(ours, *arrays)


def test_a_users_operation_has_its_gradient(rng):
    @inkgrad.operation
    def hypot(a, b):
        length = np.hypot(a, b)
        return length, lambda dy: (dy * a / length, dy * b / length)

    assert_gradients_match(lambda a, b: hypot(a, b) * a, rng.normal(size=(3, 4)), rng.normal(size=4))


def test_a_users_gradient_of_the_wrong_shape_is_named():
    wrong = inkgrad.operation(lambda x: (x, lambda dy: dy.T))
    with pytest.raises(InkgradError, match=r"\(3, 2\).*\(2, 3\)"):
        wrong(Tensor(np.ones((2, 3)), requires_grad=True)).sum().backward()


def test_gradients_add_up_until_cleared_and_are_never_shared():
    a, b = Tensor([1.0, 2.0], requires_grad=True), Tensor([3.0, 4.0], requires_grad=True)
    (a + b).sum().backward()
    a.grad *= 10
    assert b.grad.tolist() == [1, 1]
    (a * b).sum().backward()
    assert a.grad.tolist() == [13, 14]
    a.grad = None
    (a * b).sum().backward()
    assert a.grad.tolist() == [3, 4]


def test_a_long_chain_does_not_overflow_the_stack():
    x = y = Tensor(1.0, requires_grad=True)
    for _ in range(5000):
        y = y + x
    y.backward()
    assert x.grad == 5001


def test_a_parameter_changes_in_place_only_without_gradients():
    parameters = [Tensor([1.0], requires_grad=True)]
    for parameter in parameters:
        with pytest.raises(InkgradError, match="no_grad"):
            parameter -= 0.25
        with no_grad():
            parameter -= 0.25
    assert parameters[0].item() == 0.75


def test_no_grad_leaves_nothing_to_differentiate():
    with no_grad():
        y = Tensor(2.0, requires_grad=True) * 3
    with pytest.raises(InkgradError, match="no_grad"):
        y.backward()


def test_pixels_do_not_wrap_round_and_float32_stays_float32():
    pixels = Tensor(np.array([10, 250], np.uint8))
    assert ((pixels - 20).tolist(), (pixels + pixels).tolist(), (-pixels).tolist()) == (
        [-10, 230],
        [20, 500],
        [-10, -250],
    )
    assert (pixels / 255 * np.float64(2) + np.ones(2)).dtype == np.float32


def test_comparisons_give_an_accuracy():
    assert (Tensor([[1.0, 2], [4, 3], [0, 1]]).argmax(1) == [1, 0, 0]).mean().item() == pytest.approx(2 / 3)


@pytest.mark.parametrize("combine", [lambda a, b: a + b, lambda a, b: a @ b])
def test_shapes_that_do_not_fit_are_both_named(combine):
    with pytest.raises(InkgradError, match=r"\(2, 3\).*\(4, 5\)"):
        combine(Tensor(np.ones((2, 3))), Tensor(np.ones((4, 5))))
