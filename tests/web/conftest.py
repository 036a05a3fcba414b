import os
from pathlib import Path

import numpy as np
import pytest
from web.driving import CHROMIUM, chromium, client_of, running
from web.scripted import Script

from inkgrad import Learner, nn, optim

NO_HINTS = {"mode": "numbers", "pattern": "", "printed": False, "review_below": 0.9}


@pytest.fixture(scope="session")
def _shared_studio(tmp_path_factory):
    with running(tmp_path_factory.mktemp("studio") / "store.sqlite") as url:
        yield url


@pytest.fixture
def studio(_shared_studio):
    """The address of a studio with the shipped reader, an empty pile and no hints."""
    yield _shared_studio
    with client_of(_shared_studio) as api:
        for answer in (api.delete("files"), api.delete("roster"), api.delete("form"), api.put("hints", json=NO_HINTS)):
            answer.raise_for_status()


@pytest.fixture
def api(studio):
    with client_of(studio) as client:
        yield client


@pytest.fixture
def script(api, monkeypatch):
    return Script(api, monkeypatch)


@pytest.fixture(scope="session")
def example():
    """The folder of a drawn form, its roster and its scans."""
    return Path(__file__).parents[2] / "examples" / "forms"


@pytest.fixture(scope="session")
def classifier(mnist, tmp_path_factory):
    """The file of a 784-64-10 network."""
    rng = np.random.default_rng(0)
    layers = nn.Linear(784, 64, rng=rng), nn.ReLU(), nn.Linear(64, 10, rng=rng)
    network = nn.Sequential(nn.Normalize(0, 255), nn.Flatten(), *layers)
    learner = Learner(mnist.train[:30_000], network, optim.AdamW(network.parameters()), callbacks=[], seed=0)
    learner.fit(3, 5e-3, schedule=optim.one_cycle)
    learner.save(file := tmp_path_factory.mktemp("model") / "small.safetensors")
    return file


@pytest.fixture(scope="session")
def classifier_studio(classifier):
    with running(classifier.with_suffix(".sqlite"), classifier) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on the PATH")
    with chromium() as opened:
        yield opened


@pytest.fixture
def new_tab(browser):
    """Opens tabs. A script error, a breach of the content policy or a request to another host fails the test."""
    contexts, faults = [], []

    def open_tab(url, **window):
        contexts.append(browser.new_context(**window))
        tab, home = contexts[-1].new_page(), url.partition("#")[0]
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda sent: sent.url.startswith((home, "data:", "blob:")) or faults.append(sent.url))
        tab.set_default_timeout(60_000)
        tab.goto(url)
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert not faults
