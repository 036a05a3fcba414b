"""Random programs give NumPy's values, and the same bits however they are fused."""

import contextlib
import itertools
import random

import numpy as np
import pytest
from scipy import special

import inkgrad
from inkgrad import Learner, Tensor, nn, optim
from inkgrad.autograd.steps import one_at_a_time
from inkgrad.callbacks import Callback

SIZES = 1, 2, 3, 5, 16, 17, 40, 150


def either(on_tensors, on_arrays):
    return lambda x, *rest: (on_tensors if isinstance(x, Tensor) else on_arrays)(x, *rest)


softmax = either(nn.softmax, special.softmax)
pad = either(Tensor.pad, np.pad)
join = either(lambda a, b, axis: inkgrad.concatenate([a, b], axis), lambda a, b, axis: np.concatenate([a, b], axis))


def random_operation(r, values, fresh):
    """One more value, from any of the earlier ones. `fresh(shape)` gives a new input."""
    x = r.choice(values[-3:] if r.random() < 0.7 else values)
    x = x if x.ndim else x.reshape(1)
    axis, before = r.randrange(x.ndim), (slice(None),) * r.randrange(x.ndim)
    twin = r.choice([value for value in [*values, x] if value.shape == x.shape])
    order = r.sample(range(x.ndim), x.ndim)
    window = slice(r.choice([None, x.shape[len(before)] // 2]), None, r.choice([None, None, 2, -1]))
    operations = [
        lambda: np.tanh(x) * twin,
        lambda: np.maximum(x, 0) - twin / 3,
        lambda: x * fresh([r.choice([1, size]) for size in x.shape][r.randrange(x.ndim) :]),
        lambda: x + fresh(x.shape[-1:]),
        lambda: x - x.mean(axis, keepdims=True),
        lambda: x / np.sqrt((x**2).mean(tuple(order[: axis + 1]), keepdims=True) + 1),
        lambda: x.sum(axis) / x.shape[axis],
        lambda: x - x.max(axis, keepdims=True),
        lambda: softmax(x, axis),
        lambda: x.transpose(order),
        lambda: x.reshape([x.shape[i] for i in order]),
        lambda: x.reshape(-1, x.shape[-1]),
        lambda: x[(*before, window)],
        lambda: x[(*before, [r.randrange(x.shape[len(before)]) for _ in range(3)])],
        lambda: pad(x, [(r.randrange(2), r.randrange(3)) if i == axis else (0, 0) for i in range(x.ndim)]),
        lambda: join(x, twin * 2, axis),
        lambda: np.maximum(x @ fresh([x.shape[-1], width := r.choice(SIZES)]) / x.shape[-1] + fresh([width]), 0),
        lambda: twin + x @ fresh([x.shape[-1]] * 2).T / x.shape[-1],
        lambda: x @ twin.swapaxes(-1, -2) / x.shape[-1] if x.ndim > 1 and x.shape[-2] < 50 else x[None],
    ]
    return r.choice(operations)()


def random_program(seed, wrap, peeks=False):
    """Returns its inputs, and some of its values, of which the first is a loss."""
    r, numbers, peeking, inputs = random.Random(seed), np.random.default_rng(seed), random.Random(seed), []

    def fresh(shape):
        inputs.append(wrap(numbers.normal(size=shape).astype(np.float32)))
        return inputs[-1]

    values = [fresh([r.choice(SIZES[:-1]) for _ in range(r.randrange(3))] + [r.choice(SIZES)])]
    for _ in range(14):
        if (value := random_operation(r, values, fresh)).size < 300_000 and value.ndim < 6:
            values.append(value)
        if peeks and peeking.random() < 0.15:
            value.sum().item()
    loss = sum((value * np.sin(value + 1)).mean() for value in [values[-1], *r.sample(values, 2)])
    return inputs, [loss, *r.sample(values[1:], 2)]


@pytest.mark.parametrize("seed", range(30))
def test_a_random_program_gives_numpys_values_and_the_same_bits_fused_or_not(seed):
    def run(peeks):
        inputs, kept = random_program(seed, nn.Parameter, peeks)
        kept[0].backward()
        with inkgrad.no_grad():
            for x in inputs[::2]:
                x -= 0.1 * x.grad if x.grad is not None else 1
        return inputs, kept

    def bits(inputs, kept):
        return [(x.data + 0).tobytes() for x in inputs + kept], [
            x.grad is None or (x.grad + 0).tobytes() for x in inputs
        ]

    inputs, kept = run(False)
    for ours, exact in zip(kept, random_program(seed, lambda array: array.astype(float))[1], strict=True):
        np.testing.assert_allclose(ours.data, exact, rtol=2e-3, atol=2e-4)
    for threads, peeks in ((1, False), (3, False), (2, True)):
        inkgrad.set_threads(threads)
        assert bits(*inkgrad.compile(run)(peeks)) == bits(inputs, kept)

    # The gradient along one random direction, against a central difference in NumPy.
    def loss_at(distance):
        directions = np.random.default_rng(1)
        return random_program(seed, lambda array: array + distance * directions.normal(size=array.shape))[1][0]

    directions = np.random.default_rng(1)
    slope = sum((directions.normal(size=x.shape) * (0 if x.grad is None else x.grad)).sum() for x in inputs)
    assert slope == pytest.approx((loss_at(1e-8) - loss_at(-1e-8)) / 2e-8, rel=2e-3, abs=2e-4)


class Restless(nn.Module):
    """Does some of the things that a recording would freeze, each from a step of its own on."""

    def __init__(self, seed):
        r = random.Random(seed)
        self.habits = [(habit, r.randrange(40), r.choice([1, 1, 3, 11])) for habit in r.sample(HABITS, 3)]
        self.first, self.norm, self.head = nn.Linear(6, 20), nn.BatchNorm(20), nn.Linear(20, 3)
        self.steps, self.mask, self.trend, self.log = 0, np.ones(20, np.float32), inkgrad.zeros(20), []
        self.shared, self.extra = Tensor(self.mask), []

    def forward(self, x):
        self.steps += nn.is_training()
        h = self.norm(self.first(x)).relu()
        for habit, start, period in self.habits:
            if nn.is_training() and self.steps >= start and not self.steps % period:
                h = habit(self, h)
        return self.head(sum(self.extra, h))


def annealed(self, h):
    return h * (1 + 1 / self.steps)


def branches_on_the_data(self, h):
    return h.tanh() if h[0, self.steps % 20] > 0.2 else h


def numpy_mask(self, h):
    return h * (nn.step_generator().random(h.shape) > 0.2)


def changes_an_array_after_use(self, h):
    h = h * self.mask + self.shared
    self.mask[self.steps % 20] *= 0.9
    return h


def same_array_each_step(self, h):
    return h + np.full(20, self.steps // 7 / 10, np.float32)


def keeps_a_trend(self, h):
    self.trend += 0.1 * (h.detach().mean(0) - self.trend)
    return h - self.trend


def sometimes_keeps_a_trend(self, h):
    change = h.detach().mean(0)
    if self.steps % 9 > 3:
        self.trend += change
    else:
        self.trend + change
    return h


def rebinds_a_trend(self, h):
    self.trend = 0.5 * self.trend + h.detach().mean(0)
    return h * (1 + 0.1 * self.trend)


def keeps_its_output(self, h):
    self.log.append(h.detach().mean())
    return h


def reads_a_weight(self, h):
    self.log.append(float(self.head.weight.data.sum()))
    return h


def writes_a_weight(self, h):
    self.first.weight.data *= 0.99
    return h


def freezes_a_layer(self, h):
    self.first.weight.requires_grad = not self.first.weight.requires_grad
    return h


def noise(self, h):
    return nn.dropout(h, 0.1) + 0.1 * inkgrad.randn(*h.shape)


def grows(self, h):
    if len(self.extra) < 2:
        self.extra.append(nn.Parameter(np.zeros(20)))
        self.optimizer.parameters.append(self.extra[-1])
    return h


def sets_the_rate(self, h):
    self.optimizer.lr = 0.001 * (1 + self.steps // 5)
    return h


HABITS = [
    sometimes_keeps_a_trend,
    *(annealed, branches_on_the_data, numpy_mask, changes_an_array_after_use, same_array_each_step, keeps_a_trend),
    *(rebinds_a_trend, keeps_its_output, reads_a_weight, writes_a_weight, freezes_a_layer, noise, grows, sets_the_rate),
]


class OwnMomentum(optim.Optimizer):
    def __init__(self, parameters, lr):
        super().__init__(parameters, lr)
        self.velocities = {}

    @inkgrad.no_grad()
    def step(self):
        for index, p in enumerate(self.parameters):
            if p.grad is not None:
                velocity = self.velocities.setdefault(index, inkgrad.zeros(p.shape))
                velocity *= 0.9
                velocity += p.grad
                p -= self.lr * velocity


def test_a_loss_that_picks_among_the_same_terms_is_not_frozen(rng):
    def train(replay):
        steps, model = itertools.count(), nn.Linear(4, 3, rng=0)

        def loss(logits, labels):
            return [nn.cross_entropy(logits, labels), (logits**2).mean()][next(steps) // 20 % 2]

        return Learner(
            (x, x[:, :3].argmax(1)), model, optim.SGD(model.parameters()), loss, batch_size=4, replay=replay
        ).fit(2)["loss"]

    x = rng.normal(size=(400, 4))
    assert train(replay=True) == train(replay=False)


class Meddle(Callback):
    def after_epoch(self, learner):
        if len(learner.history) == 1:
            learner.data.train.x = learner.data.train.x[::-1] / np.float64(2)
            learner.model.head = nn.Linear(20, 4)
            learner.optimizer.parameters += learner.model.head.parameters()


@pytest.mark.filterwarnings("ignore::inkgrad.errors.TrainingWarning")
@pytest.mark.parametrize("seed", range(30))
def test_nothing_that_python_does_between_steps_is_frozen(seed):
    def train(replay):
        inkgrad.seed(seed)
        r, x, model = random.Random(seed), np.random.default_rng(0).normal(size=(243, 6)), Restless(seed)
        model.optimizer = r.choice([optim.SGD, optim.Adam, optim.AdamW, OwnMomentum])(model.parameters(), 0.01)
        options = {"schedule": r.choice([optim.constant, optim.cosine]), "callbacks": r.choice([[], [Meddle()]])}
        learner = Learner((x, x[:, :3].argmax(1)), model, model.optimizer, batch_size=8, replay=replay, **options)
        learner.fit(3)
        arrays = [(array + 0).tobytes() for array in model.arrays().values()]
        return (
            arrays,
            learner.history["loss"],
            learner.history["train_accuracy"],
            model.steps,
            list(map(float, model.log)),
        )

    inkgrad.set_threads(2)
    assert train(replay=True) == train(replay=False)


def test_a_compiled_game_of_two_networks_gives_the_bits_of_the_plain_loop(rng):
    real = rng.normal(2, 1, (6, 16, 3)).astype(np.float32)

    def play(mode):
        inkgrad.seed(0)
        forger = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm(8), nn.ReLU(), nn.Linear(8, 3))
        critic = nn.Sequential(nn.Linear(3, 8), nn.LeakyReLU(), nn.Dropout(0.1), nn.Linear(8, 1))
        optimizers = optim.Adam(critic.parameters(), 0.01), optim.SGD(forger.parameters(), 0.1, momentum=0.5)

        @inkgrad.compile
        def step(samples):
            with nn.training():
                forged = forger(inkgrad.randn(16, 2))
                losses = (
                    lambda: ((critic(samples) - 1) ** 2 + critic(forged.detach()) ** 2).mean(),
                    lambda: ((critic(forged) - 1) ** 2).mean(),
                )
                for optimizer, loss in zip(optimizers, losses, strict=True):
                    optimizer.zero_grad()
                    (value := loss()).backward()
                    optimizer.step()
            return value.item()

        with mode():
            return [step(samples) for samples in real], [
                a.tobytes() for net in (forger, critic) for a in net.arrays().values()
            ]

    assert play(contextlib.nullcontext) == play(one_at_a_time)
