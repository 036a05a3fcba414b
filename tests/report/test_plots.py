"""What the figures draw, read back from them and held to scikit-learn's figures."""

import itertools

import matplotlib as mpl
import numpy as np
import pytest
from sklearn import calibration, metrics

import inkgrad
from inkgrad import InkgradError, Model, nn, plots
from inkgrad.nn.inputs import Inputs
from inkgrad.report.predictions import predictions_of
from inkgrad.sweeps import Results, Run
from inkgrad.training.history import History


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def ticks(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_the_confusion_matrix_has_the_truth_in_its_rows(trained):
    x, y = trained.data.test
    drawn = np.zeros((10, 10), int)
    for text in plots.confusion_matrix(trained).axes[0].texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    assert (drawn == metrics.confusion_matrix(y, trained.predict(x))).all()


def test_recall_and_precision(trained):
    x, y = trained.data.valid
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, trained.predict(x), average=None)
    drawn = [line.get_xdata() for line in plots.per_class(trained, (x, y)).axes[0].lines]
    np.testing.assert_allclose(drawn, [recall, precision])


def test_calibration(trained):
    x, y = trained.data.test
    confidence, right = trained.predict_proba(x).max(1), trained.predict(x) == y
    shares, means = calibration.calibration_curve(right, confidence, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(plots.calibration(trained).axes[0].lines[0].get_data(), [means, shares], atol=1e-6)
    counts = np.histogram(confidence, 10, (0, 1))[0]
    expected = np.average(np.abs(shares - means), weights=counts[counts > 0])
    assert predictions_of(trained).calibration_error == pytest.approx(expected, abs=1e-6)


def test_the_most_confident_mistakes_come_first(trained):
    x, y = trained.data.test
    chances = trained.predict_proba(x)
    worst = sorted(np.flatnonzero(chances.argmax(1) != y), key=lambda row: -chances[row].max())[:5]
    figure = plots.mistakes(trained, count=5)
    np.testing.assert_allclose([image.get_array() * 255 for image in figure.axes[0].images], x[worst], atol=1e-3)
    assert texts(figure)[1::2] == [f"truth {label}" for label in y[worst]]
    assert [text[0] for text in texts(figure)[::2]] == [str(label) for label in chances[worst].argmax(1)]
    assert texts(plots.mistakes(trained, (x, chances.argmax(1)))) == ["no mistakes in 500 samples"]


def test_standardised_flat_images_look_as_the_originals_do(mnist):
    x = mnist.test.x[:3]
    shown = plots.images((x.reshape(3, 784) / 255 - 0.1307) / 0.3081, [7, 2, 1]).axes[0].images
    np.testing.assert_allclose([image.get_array() for image in shown], x / 255, atol=1e-6)
    assert len(plots.images(x[0]).axes[0].images) == len(plots.images(np.ones((9, 7, 3))).axes[0].images) == 1


@pytest.mark.parametrize(("layer", "inputs"), [(nn.Linear(30, 4), (5, 6)), (nn.Conv2d(1, 4, (5, 6)), (9, 9))])
def test_each_tile_is_one_units_weights(layer, inputs):
    tiles = [image.get_array() for image in plots.weights(Model(nn.Ensemble(layer), Inputs(inputs))).axes[0].images]
    for unit, tile in enumerate(tiles):
        weight = layer.weight.data[..., unit].reshape(5, 6)
        np.testing.assert_allclose(tile, weight / np.abs(weight).max(), atol=1e-6)
    assert len(tiles) == 4


def test_a_tables_weights_are_drawn_under_its_column_names():
    layer = nn.Linear(3, 2)
    figure = plots.weights(Model(layer, Inputs((3,)), ("no", "yes"), {"columns": ["age", "height", "mass"]}))
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["age", "height", "mass"]
    assert ticks(figure) == ["no", "yes"]
    assert (np.sign(figure.axes[0].images[0].get_array()) == np.sign(layer.weight.data.T)).all()


def test_of_many_classes_the_troubled_ones_are_shown():
    labels = np.arange(300).repeat(2)
    guesses = np.where(labels == 271, 38, labels)
    model = Model(lambda x: x, Inputs((300,)), tuple(f"c{label}" for label in range(300)))
    samples = np.eye(300)[guesses], labels
    assert len(names := ticks(plots.confusion_matrix(model, samples))) == 16 and {"c38", "c271"} <= set(names)
    assert ticks(plots.per_class(model, samples))[:2] == ["c271", "c38"]


def test_learning_curves(trained):
    loss, accuracy = plots.learning_curves(trained).axes
    assert list(loss.lines[1].get_ydata()) == trained.history["valid_loss"]
    assert list(accuracy.lines[0].get_ydata()) == [
        share for epoch in trained.history for share in epoch["stretches"]["accuracy"]
    ]
    one_epoch = History([{"loss": 2.0, "losses": [8, 7, 6, 5, 4, 3, 2, 1]}])
    held_out, none_held_out = plots.learning_curves({"a": trained, "b": one_epoch}, "loss").axes[0].lines
    assert (held_out.get_linestyle(), none_held_out.get_linestyle()) == ("-", "--")
    assert none_held_out.get_xydata().tolist() == [[step / 8, 9 - step] for step in range(1, 9)]


def test_a_sweeps_figures():
    scores = {"0.1": [0.90, 0.92], "1": [0.95, 0.99], "10": [0.5, None]}
    runs = [
        Run({"lr": lr, "width": "8"}, seed, {"valid_accuracy": score} if score else {}, "" if score else "nan")
        for lr, by_seed in scores.items()
        for seed, score in enumerate(by_seed)
    ]
    figure = plots.ranking(results := Results(runs))
    assert (ticks(figure), texts(figure)) == (["lr=1", "lr=0.1", "lr=10"], ["1/2 diverged"])
    assert list(figure.axes[0].lines[0].get_xdata()) == scores["1"]
    assert plots.differences(results).axes[0].lines[2].get_xdata() == pytest.approx([-0.06])
    np.testing.assert_allclose(
        plots.response(results, "lr").axes[0].lines[0].get_data(), [[0.1, 1, 10], [0.91, 0.97, np.nan]]
    )


def test_the_colours_stay_apart_without_red_or_green_cones():
    # Viénot, Brettel and Mollon's (1999) projections, in linear RGB.
    protan = [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]]
    deutan = [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]]

    def nearest(colours):
        linear = mpl.colors.to_rgba_array(colours)[:, :3] ** 2.2
        seen = [(linear @ np.transpose(eye)).clip(0) ** (1 / 2.2) for eye in (protan, deutan)]
        return min(np.linalg.norm(a - b) for some in seen for a, b in itertools.combinations(some, 2))

    assert nearest(plots.COLOURS) > 0.1 > nearest(list(mpl.colors.TABLEAU_COLORS)[:7])


def test_the_users_own_style_is_left_alone(trained):
    before = dict(mpl.rcParams.copy())
    assert plots.accuracies({"$a^$": trained})._repr_png_()[0].startswith(b"\x89PNG")
    assert dict(mpl.rcParams.copy()) == before


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda learner: plots.learning_curves(learner, "f1"), "no 'f1'; it has loss, accuracy"),
        (lambda learner: plots.learning_curves(History()), "no history"),
        (lambda learner: plots.mistakes(learner.model), "expected a Model"),
        (lambda learner: plots.mistakes(learner, learner.data), "such as data.test"),
        (lambda learner: plots.calibration(learner.as_model()), "does not name its data"),
        (lambda learner: plots.calibration(Model(nn.Linear(2, 1), Inputs((2,)))), "not a classifier"),
        (lambda learner: plots.images(learner.data.train.x), "from 1 to 400 images"),
        (lambda learner: plots.images(learner.data.train.x[:2], [1]), "2 images but 1 captions"),
        (lambda learner: plots.per_class({}), "empty"),
        (lambda learner: plots.predictions(learner, inkgrad.Dataset(np.ones((3, 5)), [0, 1, 2])), "shape"),
    ],
)
def test_mistakes_are_named(trained, draw, message):
    with pytest.raises(InkgradError, match=message):
        draw(trained)


def test_a_one_epoch_run_is_drawn_through_its_epoch_and_never_as_its_mean():
    climb = [0.3, 0.8, 0.9, 0.95, 0.98, 0.99]
    short = {"loss": 1.0, "train_accuracy": 0.82}
    runs = {
        "long": History({"loss": 1.0, "valid_accuracy": share} for share in (0.9, 0.95)),
        "short": History([short | {"stretches": {"accuracy": climb}}]),
        "mean only": History([short]),
    }
    lines = plots.learning_curves(runs, "accuracy").axes[0].lines
    assert [list(line.get_ydata()) for line in lines] == [[0.9, 0.95], climb]
    assert lines[1].get_xdata()[-1] == 1
