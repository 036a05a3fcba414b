import pytest

from inkgrad import Data, recipes


@pytest.fixture(scope="session")
def trained(mnist):
    """A small Learner that makes plenty of mistakes. Do not change it."""
    data = Data(mnist.train[:1500], mnist.valid[:300], mnist.test[:500], mnist.classes)
    learner = recipes.get("simple").changed(hidden=12, epochs=3).learner(data, callbacks=[])
    learner.fit()
    return learner
