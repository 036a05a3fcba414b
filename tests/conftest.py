import os

import numpy as np
import pytest
from hypothesis import settings

import inkgrad
from inkgrad import Data, datasets
from inkgrad.kernels.runtime import memory

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("quick")

# For pytest's workers and what they start. They fill the cores already, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def _fresh_state(monkeypatch):
    """New buffers start as NaN, so a kernel that reads what nobody wrote fails its test."""
    monkeypatch.setattr(memory, "poison", True)
    inkgrad.seed(0)
    threads = inkgrad.get_threads()
    yield
    inkgrad.set_threads(threads)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def mnist():
    return datasets.mnist()


@pytest.fixture
def digits(mnist):
    """A little MNIST, with a short last batch at any usual batch size."""
    return Data(mnist.train[:1003], mnist.valid[:301], mnist.test[:200], mnist.classes)
