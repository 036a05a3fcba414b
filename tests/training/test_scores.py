import numpy as np
import pytest
from learners import fitted, plain
from scipy import stats
from sklearn import metrics

from inkgrad import Dataset, InkgradError, Learner, Scores, nn, optim
from inkgrad.nn.module import outputs_in
from inkgrad.training.metrics import accuracy


def test_scores_match_scikit_learn_and_scipy(digits):
    model = fitted(plain(digits)).as_model()
    scores, truth, guesses = Scores.of(model, digits.test), digits.test.y, model.predict(digits.test.x)
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(truth, guesses))
    ours = [[row[name] for row in scores.per_class()] for name in ("precision", "recall", "f1", "count")]
    np.testing.assert_allclose(ours, metrics.precision_recall_fscore_support(truth, guesses, average=None))
    expected = stats.binomtest(int((truth == guesses).sum()), len(truth)).proportion_ci(method="wilson")
    assert scores.interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("pack", [lambda y: {"logits": y, "hidden": -y}, lambda y: [y, -y]])
def test_accuracy_is_that_of_the_first_of_several_outputs(pack):
    x, labels, layer = np.eye(3, dtype="f4")[[0, 1, 2, 2]], np.array([0, 1, 2, 0]), nn.Linear(3, 3)
    layer.weight.data[...] = np.eye(3)

    def loss(outputs, targets):
        return nn.cross_entropy(outputs_in(outputs)[0], targets)

    optimizer = optim.SGD(layer.parameters(), 0)
    epoch = Learner(((x, labels), (x, labels)), lambda x: pack(layer(x)), optimizer, loss, callbacks=[]).fit()[0]
    assert epoch["train_accuracy"] == epoch["valid_accuracy"] == 0.75
    with pytest.raises(InkgradError, match="put 'logits' before 'hidden'"):
        accuracy({"hidden": x, "logits": x}, labels)


def test_two_targets_are_told_how_to_become_one():
    with pytest.raises(InkgradError, match=r"one array, not 2.*column_stack"):
        Dataset(np.ones((6, 3)), (np.ones(6), np.ones((6, 2))))
