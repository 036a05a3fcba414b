"""One line to check an operation's gradients against central differences."""

import numpy as np

from inkgrad import Tensor


def assert_gradients_match(function, *arrays, step=1e-6):
    tensors = [Tensor(np.array(array, np.float64), requires_grad=True) for array in arrays]
    output = function(*tensors)
    # Random weights: with all ones, softmax's gradient is zero and hides mistakes.
    weights = np.random.default_rng(1).normal(size=output.shape)
    output.backward(weights)
    for tensor in tensors:
        expected = np.zeros(tensor.shape)
        for index in np.ndindex(tensor.shape):
            centre, sides = tensor.data[index], []
            for nudge in (step, -step):
                tensor.data[index] = centre + nudge
                sides.append((function(*tensors).data * weights).sum())
            tensor.data[index] = centre
            expected[index] = (sides[0] - sides[1]) / (2 * step)
        np.testing.assert_allclose(tensor.grad, expected, rtol=1e-5, atol=1e-6)
