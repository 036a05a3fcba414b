import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import neural_network
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from inkgrad.kernels.byte_valued import as_bytes
from inkgrad.sklearn import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::inkgrad.errors.TrainingWarning"
)


@pytest.fixture(scope="module")
def digits():
    x, y = load_digits(return_X_y=True)
    return x[:600] / 16, y[:600]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [MLPClassifier(max_iter=50), MLPRegressor(max_iter=100)])
def test_it_passes_scikit_learns_checks(estimator):
    results = check_estimator(estimator)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_has_scikit_learns_parameters_and_defaults():
    assert MLPClassifier().get_params() == neural_network.MLPClassifier().get_params()
    assert MLPRegressor().get_params() == neural_network.MLPRegressor().get_params()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation": "tanh", "beta_1": 0.5, "hidden_layer_sizes": (20, 9)},
        {"activation": "logistic", "solver": "sgd", "learning_rate_init": 0.3},
        {"activation": "identity", "solver": "sgd", "nesterovs_momentum": False, "learning_rate_init": 0.1},
        {"solver": "sgd", "momentum": 0, "learning_rate": "invscaling", "power_t": 0.1, "learning_rate_init": 0.5},
        {"solver": "sgd", "alpha": 3.0, "learning_rate_init": 0.05, "hidden_layer_sizes": ()},
        {"solver": "sgd", "alpha": 1.0, "learning_rate_init": 0.05, "batch_size": 290},
        {"solver": "sgd", "learning_rate": "invscaling", "learning_rate_init": 0.2},
        {"solver": "sgd", "learning_rate": "adaptive", "learning_rate_init": 0.1, "tol": 9, "n_iter_no_change": 1},
    ],
)
def test_unshuffled_it_follows_scikit_learns_own_steps(digits, settings):
    """One seed draws the same first weights in both."""
    settings = {"shuffle": False, "max_iter": 8, "random_state": 0, **settings}
    ours, theirs = (kind(**settings).fit(*digits) for kind in (MLPClassifier, neural_network.MLPClassifier))
    np.testing.assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=0.02)
    np.testing.assert_allclose(ours.predict_proba(digits[0]), theirs.predict_proba(digits[0]), atol=1e-3)


@pytest.mark.parametrize("divisor", [1, 255, 256])
def test_pixels_which_train_as_bytes_follow_those_steps_too(digits, divisor):
    x, y = np.round(digits[0] * 255) / divisor, digits[1]
    settings = {"solver": "sgd", "shuffle": False, "max_iter": 3, "random_state": 0}
    ours, theirs = (kind(**settings).fit(x, y) for kind in (MLPClassifier, neural_network.MLPClassifier))
    np.testing.assert_allclose(ours.coefs_[0], theirs.coefs_[0], atol=1e-5)


@pytest.mark.parametrize("odd", [0.5, -1 / 255, 256 / 255, 1e30])
def test_one_value_that_is_no_grey_level_keeps_the_inputs_as_floats(rng, odd):
    pixels = rng.integers(0, 256, (300, 333), np.uint8)
    whole, divisor = as_bytes(x := pixels / np.float32(255))
    assert divisor == 255 and (whole == pixels).all()
    x[-1, -1] = odd
    assert as_bytes(x)[0] is x


@pytest.mark.parametrize("settings", [{}, {"solver": "sgd", "momentum": 0, "learning_rate": "adaptive"}])
def test_it_stops_on_a_plateau_when_scikit_learn_does(digits, settings):
    settings = {"batch_size": 600, "tol": 0.05, "n_iter_no_change": 2, "random_state": 0, **settings}
    ours, theirs = (kind(**settings).fit(*digits) for kind in (MLPClassifier, neural_network.MLPClassifier))
    assert ours.n_iter_ == theirs.n_iter_ < 200


def test_early_stopping_returns_to_the_best_epoch(digits):
    settings = {"early_stopping": True, "random_state": 0, "learning_rate_init": 0.02, "n_iter_no_change": 3}
    stopped = MLPClassifier(**settings).fit(*digits)
    best = int(np.argmax(stopped.validation_scores_)) + 1
    assert best < stopped.n_iter_ < 200 and stopped.best_validation_score_ > 0.9
    np.testing.assert_array_equal(stopped.coefs_[0], MLPClassifier(**settings, max_iter=best).fit(*digits).coefs_[0])


def test_partial_fit_and_warm_start_go_on_from_where_they_were(digits):
    whole = MLPClassifier(batch_size=600, max_iter=4, random_state=0).fit(*digits)
    stepped = MLPClassifier(batch_size=600, random_state=0)
    for _ in range(4):
        stepped = pickle.loads(pickle.dumps(stepped.partial_fit(*digits, classes=range(10))))
    np.testing.assert_allclose(stepped.loss_curve_, whole.loss_curve_, rtol=1e-5)
    curve = whole.set_params(warm_start=True).fit(*digits).loss_curve_
    assert len(curve) == 8 and curve == sorted(curve, reverse=True)


@pytest.mark.parametrize("schedule", ["constant", "adaptive", "invscaling"])
def test_partial_fit_follows_scikit_learn_through_batches_of_any_size(digits, schedule):
    settings = {"solver": "sgd", "learning_rate": schedule, "learning_rate_init": 0.05, "tol": 9, "n_iter_no_change": 1}
    both = [kind(**settings, shuffle=False, random_state=0) for kind in (MLPClassifier, neural_network.MLPClassifier)]
    for model in both:
        for rows, alpha in [(10, 1.0), (600, 1.0), (203, 0.5), (50, 0.0), (400, 2.0), (600, 2.0)]:
            model.set_params(alpha=alpha).partial_fit(digits[0][:rows], digits[1][:rows], classes=range(10))
    np.testing.assert_allclose(both[0].coefs_[0], both[1].coefs_[0], atol=1e-5)


def test_partial_fit_obeys_set_params(digits):
    model = MLPClassifier(solver="sgd", momentum=0, batch_size=600, random_state=0)
    model.partial_fit(*digits, classes=range(10))
    steps = []
    for lr in (0.1, 0.3):
        copy = pickle.loads(pickle.dumps(model)).set_params(learning_rate_init=lr)
        steps.append(copy.partial_fit(*digits).coefs_[0] - model.coefs_[0])
    np.testing.assert_allclose(steps[1], 3 * steps[0], atol=1e-6)
    with pytest.raises(ValueError, match="hidden_layer_sizes was"):
        model.set_params(hidden_layer_sizes=5).partial_fit(*digits)


@pytest.mark.parametrize("classes", [2, 10])
def test_assigned_weights_are_used(digits, classes):
    x, y = digits[0], digits[1] % classes
    ours, theirs = MLPClassifier(max_iter=1).fit(x, y), neural_network.MLPClassifier(max_iter=3).fit(x, y)
    ours.predict(x)
    ours.coefs_, ours.intercepts_[0], ours.intercepts_[1] = list(theirs.coefs_), *theirs.intercepts_
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-5)
    ours.set_params(learning_rate_init=1e-9).partial_fit(x, y)
    np.testing.assert_allclose(ours.model_.predict_proba(x), theirs.predict_proba(x), atol=1e-5)
    ours.coefs_[0] = np.zeros((3, 3))
    with pytest.raises(ValueError, match=r"coefs_\[0\] must have shape"):
        ours.predict(x)


def test_a_grid_search_over_a_pipeline_in_two_processes_on_a_table_with_text_labels():
    wine = load_wine(as_frame=True)
    y = pd.Series(wine.target_names[wine.target])
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(max_iter=60, random_state=0))
    grid = {"mlpclassifier__learning_rate_init": [1e-7, 1e-2]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2, error_score="raise").fit(wine.data, y)
    assert search.best_params_ == {"mlpclassifier__learning_rate_init": 1e-2} and search.best_score_ > 0.93
    assert set(search.predict(wine.data)) == set(wine.target_names)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "lbfgs"}, "does not support solver='lbfgs'; use 'adam' or 'sgd'"),
        ({"activation": "gelu"}, "does not support activation='gelu'"),
        ({"alpha": -1}, "alpha must be a number from 0 up"),
        ({"batch_size": 2.5}, "batch_size must be a whole number"),
        ({"hidden_layer_sizes": (0,)}, "positive whole numbers"),
    ],
)
def test_what_it_does_not_support_is_refused_by_name(digits, settings, message):
    with pytest.raises(ValueError, match=message):
        MLPClassifier(**settings).fit(*digits)


def test_multi_label_targets_are_refused(digits):
    with pytest.raises(ValueError, match="multi-label"):
        MLPClassifier().fit(digits[0], np.eye(10)[digits[1]])


@pytest.mark.parametrize(("outputs", "settings"), [(1, {"solver": "sgd", "alpha": 2.0}), (2, {"activation": "tanh"})])
def test_the_regressor_follows_scikit_learns_own_steps(outputs, settings):
    x, y = load_diabetes(return_X_y=True)
    x, y = 20 * x, y / 100 if outputs == 1 else np.column_stack([y / 100, 20 * x[:, 0]])
    settings = {"shuffle": False, "max_iter": 8, "random_state": 0, **settings}
    ours, theirs = (kind(**settings).fit(x, y) for kind in (MLPRegressor, neural_network.MLPRegressor))
    np.testing.assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=0.01)
    np.testing.assert_allclose(ours.predict(x), theirs.predict(x), atol=2e-3)


def test_the_regressor_stops_early_by_its_r2():
    x, y = load_diabetes(return_X_y=True)
    model = MLPRegressor(early_stopping=True, learning_rate_init=0.01, random_state=0).fit(20 * x, y / 100)
    assert model.n_iter_ < 200 and 0.2 < model.best_validation_score_ < 0.8 and model.score(20 * x, y / 100) > 0.4
