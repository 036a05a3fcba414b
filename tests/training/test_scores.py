import numpy as np
import pytest
from learners import fitted, plain
from scipy import stats
from sklearn import metrics

from inkgrad import Scores


def test_scores_match_scikit_learn_and_scipy(digits):
    model = fitted(plain(digits)).as_model()
    scores, truth, guesses = Scores.of(model, digits.test), digits.test.y, model.predict(digits.test.x)
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(truth, guesses))
    ours = [[row[name] for row in scores.per_class()] for name in ("precision", "recall", "f1", "count")]
    np.testing.assert_allclose(ours, metrics.precision_recall_fscore_support(truth, guesses))
    expected = stats.binomtest(int((truth == guesses).sum()), len(truth)).proportion_ci(method="wilson")
    assert scores.interval == pytest.approx(tuple(expected))
