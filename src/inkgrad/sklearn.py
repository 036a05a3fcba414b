"""`MLPClassifier` and `MLPRegressor`: inkgrad's trainer behind scikit-learn's interface and parameter names."""

import itertools
import math
import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inkgrad import Dataset, Learner, Model, Tensor, nn
from inkgrad.callbacks import Callback
from inkgrad.errors import DataError, InkgradError, ShapeError, TrainingWarning, require
from inkgrad.kernels.byte_valued import as_bytes
from inkgrad.nn.inputs import Inputs
from inkgrad.optim import SGD, Adam

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.metrics import r2_score  # noqa: E402
from sklearn.model_selection import train_test_split  # noqa: E402
from sklearn.utils import check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # noqa: E402

ACTIVATIONS: dict[str, list[Any]] = {
    "relu": [nn.ReLU()],
    "tanh": [nn.Tanh()],
    "logistic": [nn.Sigmoid()],
    "identity": [],
}
CHOICES = {
    "activation": tuple(ACTIVATIONS),
    "solver": ("adam", "sgd"),
    "learning_rate": ("constant", "invscaling", "adaptive"),
}
RANGES = {  # the type, the least value, and the value to stay below
    "alpha": (Real, 0, math.inf),
    "batch_size": (Integral, 1, math.inf),
    "beta_1": (Real, 0, 1),
    "beta_2": (Real, 0, 1),
    "epsilon": (Real, 1e-30, math.inf),
    "learning_rate_init": (Real, 1e-30, math.inf),
    "max_iter": (Integral, 1, math.inf),
    "momentum": (Real, 0, 1),
    "n_iter_no_change": (Real, 1, None),
    "power_t": (Real, 0, math.inf),
    "tol": (Real, 0, math.inf),
    "validation_fraction": (Real, 0, 1),
}
TABLE: dict[str, Any] = {"dtype": [np.float32, np.uint8], "accept_sparse": "csr", "order": "C"}


class _Perceptron(BaseEstimator):
    """What the two estimators share: all but their targets, their loss and their score."""

    coefs_: list[NDArray[Any]]
    intercepts_: list[NDArray[Any]]
    loss_: float
    best_loss_: float | None
    best_validation_score_: float | None

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,  # only lbfgs would read it
    ) -> None:
        self.hidden_layer_sizes, self.activation = hidden_layer_sizes, activation
        self.solver, self.alpha, self.batch_size = solver, alpha, batch_size
        self.learning_rate, self.learning_rate_init, self.power_t = learning_rate, learning_rate_init, power_t
        self.max_iter, self.shuffle, self.random_state = max_iter, shuffle, random_state
        self.tol, self.verbose, self.warm_start = tol, verbose, warm_start
        self.momentum, self.nesterovs_momentum = momentum, nesterovs_momentum
        self.early_stopping, self.validation_fraction = early_stopping, validation_fraction
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon
        self.n_iter_no_change, self.max_fun = n_iter_no_change, max_fun

    def fit(self, X: Any, y: Any) -> Self:
        """Train for `max_iter` epochs, or until `n_iter_no_change` of them have gained less than `tol`."""
        train = self._prepare(X, y, None, fresh=not (self.warm_start and hasattr(self, "_model")))
        train, valid = self._hold_out(train) if self.early_stopping else (train, None)
        self._new_optimizer()
        if not self._train(train, valid, self.max_iter):
            warnings.warn(
                f"training reached max_iter={self.max_iter} while it was still improving",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _partial_fit(self, X: Any, y: Any, classes: Any) -> Self:
        fresh = not hasattr(self, "_model")
        if self.early_stopping:
            raise InkgradError("partial_fit does not support early_stopping=True")
        train = self._prepare(X, y, classes, fresh)
        if fresh or self.solver != self._solver:
            self._new_optimizer()
        with warnings.catch_warnings(action="ignore", category=TrainingWarning):  # one pass may well be at chance
            self._train(train, None, epochs=1)
        return self

    @property
    def model_(self) -> Model:
        check_is_fitted(self, "_model")
        self._take_assigned_weights()
        return self._model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _parameters(self) -> list[Tensor]:
        return self._network.parameters()

    def _take_assigned_weights(self) -> None:
        """`coefs_` and `intercepts_` are plain lists of the network's own arrays, so a user may have put others in."""
        for name, parameters in (("coefs_", self._parameters()[0::2]), ("intercepts_", self._parameters()[1::2])):
            if len(arrays := getattr(self, name)) != len(parameters):
                raise ShapeError(f"{name} must hold {len(parameters)} arrays, one for each layer, not {len(arrays)}")
            for layer, (array, parameter) in enumerate(zip(arrays, parameters, strict=True)):
                if array is parameter.data:
                    continue
                array = np.asarray(array, np.float32)
                if parameter is parameters[-1] and self._is_binary() and array.shape[-1:] == (1,):
                    array = np.concatenate([np.zeros_like(array), array], axis=-1)  # softmax(0, z) is logistic(z)
                if array.shape != parameter.shape:
                    raise ShapeError(f"{name}[{layer}] must have shape {parameter.shape}, not {array.shape}")
                if not np.array_equal(array, parameter.data):
                    parameter.data[...] = array

    def _is_binary(self) -> bool:
        return len(getattr(self, "classes_", ())) == 2

    def _show_weights(self) -> None:
        arrays = [parameter.data for parameter in self._parameters()]
        self.coefs_, self.intercepts_ = arrays[0::2], arrays[1::2]

    def _inputs(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self, "_model")
        return _dense(validate_data(self, X, reset=False, **TABLE))

    def _prepare(self, X: Any, y: Any, classes: Any, fresh: bool) -> Dataset:
        """Check the settings and the data, and on a `fresh` start, make the network."""
        self._check_settings()
        X, y = validate_data(self, X, y, reset=fresh, ensure_all_finite=False, multi_output=True, **TABLE)
        targets, outputs = self._targets(y, classes, fresh)
        samples = Dataset(_dense(X), targets)  # which checks that all is finite
        if fresh:
            self._start(X.shape[1], outputs)
        else:
            self._take_assigned_weights()
            if (hidden := [layer.bias.shape[0] for layer in self._layers[:-1]]) != self._hidden():
                raise InkgradError(f"hidden_layer_sizes was {tuple(hidden)}; to change it, fit without warm_start")
            if self.activation != self._activation:
                self._join_layers()
        self._show_weights()
        return samples

    def _check_settings(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                allowed = " or ".join(map(repr, choices))
                raise InkgradError(f"inkgrad's {type(self).__name__} does not support {name}={value!r}; use {allowed}")
        for name, (kind, least, below) in RANGES.items():
            value = getattr(self, name)
            fits = isinstance(value, kind) and least <= value and (below is None or value < below)  # type: ignore[operator]
            if not fits and (name, value) != ("batch_size", "auto"):
                number = "a whole number" if kind is Integral else "a number"
                limits = f"from {least:g}" + (" and below 1" if below == 1 else " up")
                raise InkgradError(f"{name} must be {number} {limits}, not {value!r}")

    def _start(self, features: int, targets: int) -> None:
        self._random = check_random_state(self.random_state)
        self._layers: list[Any] = []
        widths = [features, *self._hidden(), targets]
        for inputs, outputs in itertools.pairwise(widths):
            layer = nn.Linear(inputs, outputs, init="zeros")
            # Glorot and Bengio's bounds, as scikit-learn takes them, so that the same settings suit both.
            bound = math.sqrt((2 if self.activation == "logistic" else 6) / (inputs + outputs))
            for parameter in layer.parameters():
                parameter.data[...] = self._random.uniform(-bound, bound, parameter.shape)
            self._layers.append(layer)
        self.n_layers_, self.n_outputs_ = len(widths), targets
        self._join_layers()
        self.t_ = 0
        self.loss_curve_: list[float] = []
        self.validation_scores_: list[float] | None = None
        self._best, self._waited = -math.inf, 0  # the watched figure, and the epochs since it gained

    def _hidden(self) -> list[int]:
        return np.atleast_1d(self.hidden_layer_sizes).tolist()

    def _join_layers(self) -> None:
        self._activation: str = self.activation
        first, *others = self._layers
        self._network = nn.Sequential(
            first, *(part for layer in others for part in (*ACTIVATIONS[self.activation], layer))
        )
        # No limits on the inputs: a table's new rows may hold anything.
        self._model: Model = self._as_model(Inputs(first.weight.shape[:1]))

    def _hold_out(self, samples: Dataset) -> tuple[Dataset, Dataset]:
        rows = train_test_split(
            np.arange(len(samples)),
            test_size=self.validation_fraction,
            random_state=self._random,
            stratify=samples.y if self._is_binary() else None,
        )
        return samples[rows[0]], samples[rows[1]]

    def _batch(self, samples: int) -> int:
        return min(samples, 200 if self.batch_size == "auto" else int(self.batch_size))

    def _new_optimizer(self) -> None:
        kind = Adam if self.solver == "adam" else SGD
        self._optimizer: Any = kind(self._parameters(), self.learning_rate_init, decay_biases=False)
        self._solver, self._first_rate = self.solver, (self.learning_rate_init, self.learning_rate)

    def _set_rate(self, lr: float) -> None:
        """scikit-learn's momentum sums past steps, each at its own rate; inkgrad's sums past gradients."""
        if self.solver == "sgd" and lr != self._optimizer.lr:
            lr = max(lr, self._optimizer.lr * 1e-12)  # keeps the sum within float32
            for velocity in self._optimizer.memory.values():
                velocity *= self._optimizer.lr / lr
        self._optimizer.lr = lr

    def _train(self, train: Dataset, valid: Dataset | None, epochs: int) -> bool:
        """Train with the settings as they are now, and say whether that converged."""
        if self.solver == "adam":
            self._optimizer.betas, self._optimizer.eps = (float(self.beta_1), float(self.beta_2)), float(self.epsilon)
        else:
            self._optimizer.momentum, self._optimizer.nesterov = float(self.momentum), bool(self.nesterovs_momentum)
        if self._first_rate != (first_rate := (self.learning_rate_init, self.learning_rate)):
            self._first_rate = first_rate
            self._set_rate(self.learning_rate_init)
        batch, convergence = self._batch(len(train)), _Convergence(self, valid)
        self._optimizer.weight_decay, self.n_iter_ = self.alpha / batch, 0
        x, divisor = as_bytes(train.x)
        learner = Learner(
            Dataset(x, train.y),
            self._network if divisor == 1 else nn.Sequential(nn.Normalize(0, divisor), *self._network),
            self._optimizer,
            self._loss(),
            metrics=[],
            shuffle=bool(self.shuffle),
            batch_size=batch,
            callbacks=[convergence, *([_ShortBatch(self.alpha)] if self.alpha and len(train) % batch else [])],
            seed=self._random.randint(2**31 - 1),
        )
        learner.fit(epochs)
        self._show_weights()
        return convergence.stopped


class MLPClassifier(ClassifierMixin, _Perceptron):
    """A multi-layer perceptron, with the parameters and defaults of scikit-learn's class of this name.

    It refuses `solver="lbfgs"`, sample weights and multi-label targets. It computes in float32, and gives
    two classes two outputs. `model_` is the fitted `inkgrad.Model`.
    """

    classes_: NDArray[Any]

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Train for one more epoch. The first call must list all the `classes`."""
        if not hasattr(self, "_model") and classes is None and not self.early_stopping:
            raise InkgradError("classes must be passed on the first call to partial_fit")
        if hasattr(self, "_model") and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise DataError(f"classes={classes} is not the same as on the first call, {self.classes_}")
        return self._partial_fit(X, y, classes)

    def predict(self, X: Any) -> NDArray[Any]:
        x = self._inputs(X)
        return self.classes_[self.model_.predict(x)]

    def predict_proba(self, X: Any) -> NDArray[Any]:
        x = self._inputs(X)
        return self.model_.predict_proba(x)

    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _targets(self, y: Any, classes: Any, fresh: bool) -> tuple[NDArray[Any], int]:
        """The targets as the loss takes them, and the number of outputs that they need."""
        if y.shape[1:] > (1,):
            raise DataError(f"multi-label targets are not supported: y must be 1d, not of shape {y.shape}")
        check_classification_targets(y := column_or_1d(y, warn=True))
        known = np.unique(y if classes is None else classes) if fresh else self.classes_
        if len(known) < 2:
            raise DataError(f"a classifier needs at least two classes, but y has only one class: {known}")
        if len(unknown := np.setdiff1d(y, known)):
            raise DataError(f"y has the labels {unknown}, but the network was made for {known}")
        self.classes_, self.out_activation_ = known, "softmax"
        return np.searchsorted(known, y), len(known)

    def _as_model(self, inputs: Inputs) -> Model:
        return Model(self._network, inputs, tuple(map(str, self.classes_)))

    def _loss(self) -> Any:
        return nn.cross_entropy

    def _reported(self, loss: float) -> float:
        return loss

    def _score(self, predictions: NDArray[Any], targets: NDArray[Any]) -> float:
        return float(np.mean(predictions == targets))


class MLPRegressor(RegressorMixin, _Perceptron):
    """A multi-layer perceptron, with the parameters and defaults of scikit-learn's class of this name.

    It refuses `solver="lbfgs"`, `loss="poisson"` and sample weights, and computes in float32. `model_` is the
    fitted `inkgrad.Model`.
    """

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train for one more epoch."""
        return self._partial_fit(X, y, None)

    def predict(self, X: Any) -> NDArray[Any]:
        x = self._inputs(X)
        values = self.model_.outputs(x).astype(np.float64)
        return values[:, 0] if self.n_outputs_ == 1 else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _targets(self, y: Any, classes: None, fresh: bool) -> tuple[NDArray[Any], int]:
        if self.loss != "squared_error":
            raise InkgradError(f"inkgrad's MLPRegressor does not support loss={self.loss!r}; use 'squared_error'")
        y = np.asarray(_dense(y), np.float32).reshape(y.shape[0], -1)
        if not fresh and y.shape[1] != self.n_outputs_:
            raise DataError(f"y has {y.shape[1]} columns, but the network was made for {self.n_outputs_}")
        self.out_activation_ = "identity"
        return y, y.shape[1]

    def _as_model(self, inputs: Inputs) -> Model:
        return Model(self._network, inputs)

    def _loss(self) -> Any:
        """scikit-learn descends half the squared error summed over the outputs, and reports it averaged."""
        return lambda predictions, targets: nn.mse_loss(predictions, targets) * (self.n_outputs_ / 2)

    def _reported(self, loss: float) -> float:
        return loss / self.n_outputs_

    def _score(self, predictions: NDArray[Any], targets: NDArray[Any]) -> float:
        return float(r2_score(targets, predictions))


def _dense(x: Any) -> NDArray[Any]:
    return x.toarray() if hasattr(x, "toarray") else x


class _ShortBatch(Callback):
    """The penalty is alpha / 2 * |weights|**2 beside the sum of a batch's losses, so a short one feels it more."""

    def __init__(self, alpha: float) -> None:
        self.alpha, self.left = alpha, 0

    def before_epoch(self, learner: Learner) -> None:
        self.left = len(learner.data.train)
        learner.optimizer.weight_decay = self.alpha / learner.batch_size

    def after_step(self, learner: Learner) -> None:
        self.left -= learner.batch_size
        if 0 < self.left < learner.batch_size:
            learner.optimizer.weight_decay = self.alpha / self.left


class _Convergence(Callback):
    """Keeps the estimator's records, and stops or slows the run by scikit-learn's rules."""

    def __init__(self, estimator: _Perceptron, valid: Dataset | None) -> None:
        self.estimator, self.valid, self.stopped = estimator, valid, False
        self.squares = self._squares()
        self.best_weights: list[NDArray[Any]] = []
        if valid is not None or estimator.validation_scores_ is not None:  # scores on another split do not compare
            estimator._best, estimator._waited = -math.inf, 0
        estimator.validation_scores_ = None if valid is None else []

    def after_epoch(self, learner: Learner) -> None:
        mlp = self.estimator
        score = self._record(learner)
        mlp._waited = mlp._waited + 1 if score < mlp._best + mlp.tol else 0
        if score > mlp._best:
            mlp._best = score
            if self.valid is not None:
                self.best_weights = [parameter.data.copy() for parameter in learner.parameters()]
        schedule = mlp.learning_rate if mlp.solver == "sgd" else "constant"
        if schedule == "invscaling":
            mlp._set_rate(mlp.learning_rate_init / (mlp.t_ + 1) ** mlp.power_t)
        if mlp._waited > mlp.n_iter_no_change:
            if schedule == "adaptive" and learner.optimizer.lr > 1e-6:
                mlp._set_rate(learner.optimizer.lr / 5)
                mlp._waited = 0
            else:
                self.stopped = True
                learner.stop()

    def after_fit(self, learner: Learner) -> None:
        mlp = self.estimator
        mlp.best_loss_ = -mlp._best if self.valid is None else None
        mlp.best_validation_score_ = None if self.valid is None else mlp._best
        for parameter, best in zip(learner.parameters(), self.best_weights, strict=False):
            parameter.data[...] = best

    def _squares(self) -> float:
        return sum(float(np.square(weights.data).sum()) for weights in self.estimator._parameters()[0::2])

    def _record(self, learner: Learner) -> float:
        """Note the epoch's figures, and return the one to watch. Higher is better."""
        mlp, samples = self.estimator, len(learner.data.train)
        # Each batch adds the penalty of the weights it began with, taken here to change evenly over the epoch.
        before, self.squares, batches = self.squares, self._squares(), -(-samples // learner.batch_size)
        squares = batches * before + (self.squares - before) * (batches - 1) / 2
        mlp.loss_ = mlp._reported(learner.history[-1]["loss"]) + mlp.alpha / 2 * squares / samples
        mlp.loss_curve_.append(mlp.loss_)
        mlp.n_iter_ += 1
        mlp.t_ += samples
        if mlp.verbose:
            print(f"Iteration {mlp.n_iter_}, loss = {mlp.loss_:.8f}")
        if self.valid is None or mlp.validation_scores_ is None:
            return -mlp.loss_
        mlp.validation_scores_.append(mlp._score(mlp._model.predict(self.valid.x), self.valid.y))
        return mlp.validation_scores_[-1]
