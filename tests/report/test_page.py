import base64
import dataclasses
import html
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner
from web.driving import CHROMIUM, chromium

import inkgrad
from inkgrad import Data, InkgradError, Learner, nn, optim, report
from inkgrad.cli.app import app
from inkgrad.report.cards import Card, curve_cards

ALL_CARDS = {"Loss", "Confusion matrix", "Most confident mistakes", "Calibration", "First-layer weights"}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are built but not turned into SVG, which takes most of the time."""
    monkeypatch.setattr(Card, "image", lambda card, for_phone=False: card.figure() and "")


@pytest.fixture
def few(mnist):
    np.savez("few.npz", x=mnist.train.x[:600], y=mnist.train.y[:600])


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).output


def cards(page):
    return set(re.findall("<h3>(.*?)</h3>", page))


def code(page):
    return html.unescape(re.findall("<code>(.*?)</code>", page, re.DOTALL)[-1])


def weights(path):
    return [array.tobytes() for array in inkgrad.load(path).network.arrays().values()]


def test_a_convolutional_run_is_reported_and_its_command_makes_it_again(few, unrendered):
    run("train lenet --data few.npz --seed 3 --epochs 2 --batch-size 32 --lr 0.004 --out net.safetensors")
    assert run("report net.safetensors") == "Saved the report to net.html\n"
    page = Path("net.html").read_text("utf-8")
    assert cards(page) >= ALL_CARDS and "120 validation samples of few.npz" in page and str(Path.cwd()) not in page
    assert re.search(r"accuracy (\S+)", run("eval net.safetensors"))[1] in page
    run(code(page).removeprefix("inkgrad") + " --out again.safetensors")
    assert weights("again.safetensors") == weights("net.safetensors")

    assert "flatter" in run("report net.safetensors --data few.npz")
    Path("few.npz").unlink()
    assert "warning: It is not scored: there is no file" in run("report net.safetensors --force")
    assert cards(Path("net.html").read_text("utf-8")) & ALL_CARDS == {"Loss", "First-layer weights"}
    with pytest.raises(InkgradError, match="net: there is no file"):
        run("report net.safetensors --data few.npz")


def test_an_ensemble_shows_its_members_and_how_to_join_them(few, unrendered):
    for seed in (1, 2):
        run(f"train linear --data few.npz --epochs 2 --seed {seed} --out {seed}.safetensors")
    inkgrad.ensemble([inkgrad.load(f"{seed}.safetensors") for seed in (1, 2)]).save("both.safetensors")
    page = report.render("both.safetensors", "few.npz")
    *members, join = code(page).splitlines()
    for line in members:
        run(line.removeprefix("inkgrad"))
    exec(shlex.split(join)[-1], {"__builtins__": __builtins__})
    assert cards(page) >= ALL_CARDS and weights("ensemble.safetensors") == weights("both.safetensors")


def test_models_are_compared_sample_by_sample_only_on_the_same_samples(trained, unrendered):
    data, network = trained.data, nn.Sequential(nn.Normalize(), nn.Flatten(), nn.Linear(784, 10))
    weak = Learner(Data(data.train, data.valid), network, optim.SGD(network.parameters(), 0.05), callbacks=[])
    weak.fit()
    test = stats.ttest_rel(*(np.float64(learner.predict(data.test.x) == data.test.y) for learner in (weak, trained)))
    low, high = test.confidence_interval()
    page = report.render({"weak": weak, "strong": trained}, data.test)
    assert f"{(low + high) / 2:+.2%} ± {(high - low) / 2:.2%}" in page and page.count("<details>") == 2
    assert page.index("<td>strong</td>") < page.index("<td>weak</td>")
    (note,) = report.write([weak, trained], "own.html")
    assert "different samples" in note and "±" not in Path("own.html").read_text("utf-8")


def test_a_tie_names_no_winner_and_unlike_losses_are_drawn_apart(trained, unrendered):
    twin = trained.as_model()
    twin.training = twin.training | {"loss": {"type": "CrossEntropy", "label_smoothing": 0.1}, "seconds": 12.345}
    page = report.render({"one": trained, "other": twin}, trained.data.test[:100])
    comparison = page.partition("<details>")[0]
    assert '<strong class="long">one and other</strong> tie' in comparison and "is the most" not in comparison
    assert comparison.count("<h3>Loss</h3>") == 2 and "<td>12.35 s</td>" in comparison


def test_a_run_has_one_colour_on_all_its_curves(trained):
    runs = {"one": trained, "other": trained.as_model()}
    drawn = [card.figure().axes[0].lines for card in curve_cards(runs, "", {"one": "smoothed", "other": "plain"})]
    (one,), (other,), both = ([line.get_color() for line in lines] for lines in drawn)
    assert [one, other] == both and one != other


def test_a_sweeps_csv_is_reported_with_its_curves(few, unrendered):
    run("sweep linear --data few.npz --lr 0.01,0.03,1e38 --epochs 2 --seeds 2 --jobs 1")
    run("report sweep.csv")
    page = Path("sweep.html").read_text("utf-8")
    assert cards(page) >= {"Ranking", "Every seed", "Accuracy", "The effect of lr", "Diverged runs"}
    assert code(page).startswith("inkgrad sweep linear --seeds 2 --data few.npz --lr 0.01,0.03,1e38")
    run("sweep linear --data few.npz --lr 1e38 --seeds 1 --out lost.csv")
    assert "Every run diverged" in run("report lost.csv")


def test_a_regression_has_its_curves_and_says_why_no_more(rng, unrendered):
    x, network = rng.normal(size=(50, 3)), nn.Linear(3, 1)
    learner = Learner((x, x[:, :1]), network, optim.SGD(network.parameters(), 0.1), nn.mse_loss, callbacks=[])
    learner.fit(2)
    page = report.render(learner)
    assert "not a classifier" in page and "No samples were held out" in page and "trained from Python" in page


@pytest.mark.parametrize(
    "junk", [None, "text", -1, [], [[1]], {"a": {}}, [{"loss": "x", "seconds": [], "valid_a": 1e99}]]
)
def test_a_damaged_record_of_training_does_not_stop_it(trained, unrendered, junk):
    model = trained.as_model()
    model.training = dict.fromkeys([*model.training, "members", "command", "settings"], junk)
    assert "First-layer weights" in report.render(model)


def test_a_report_replaces_a_file_only_with_force(trained, unrendered):
    trained.save("model.safetensors")
    saved = Path("model.safetensors").read_bytes()
    with pytest.raises(InkgradError, match="one of the inputs"):
        run("report model.safetensors --out model.safetensors")
    assert Path("model.safetensors").read_bytes() == saved
    Path("model.html").write_text("mine")
    run("report model.safetensors --force")
    assert "model-2.html" in run("report model.safetensors")


def test_a_missing_extra_names_the_install_command():
    script = "import sys; sys.modules['matplotlib'] = None; from inkgrad.cli.app import main; main()"
    failed = subprocess.run([sys.executable, "-c", script, "report", "model"], capture_output=True, text=True)
    assert failed.stderr.startswith("error: this needs matplotlib") and 'pip install ".[plots]"' in failed.stderr


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
def test_in_a_browser_it_stands_alone_and_names_stay_text(rng):
    names = "<img src=x>", "$\\frac$ & \x07", "_七"
    y = rng.integers(3, size=200)
    x, network = np.eye(3, 5)[y] + rng.normal(size=(200, 5)), nn.Linear(5, 3)
    learner = Learner(Data((x, y), (x, y), classes=names), network, optim.SGD(network.parameters(), 0.5), callbacks=[])
    learner.fit(3)
    model = dataclasses.replace(learner.as_model(), training=learner.as_model().training | {"command": "</code><hr>"})
    report.write({"<hr>": model}, "table.html", (x, y))

    with chromium() as browser:
        tab, requests = browser.new_page(viewport={"width": 360, "height": 700}), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(address := Path("table.html").resolve().as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert tab.inner_text("h2") == "<hr>" and tab.locator("hr").count() == 0
        assert tab.locator("td:first-child").first.inner_text() == names[0]
        images = tab.locator("img").evaluate_all("all => all.map(image => [image.currentSrc, image.naturalWidth])")
        shown = tab.locator("img").first.bounding_box()["width"]
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert len(images) == 7 and all(width for _, width in images)
    for address, width in images:  # an SVG's sizes are in points
        sizes = re.findall(r"font(?:-size)?: ([0-9.]+)px", base64.b64decode(address.partition(",")[2]).decode())
        assert min(map(float, sizes)) * 4 / 3 * shown / width > 10.5
    confusion = ElementTree.fromstring(base64.b64decode(images[2][0].partition(",")[2]))
    assert {"<img…c=x>", "$\\fr… &  ", "_七"} <= set(confusion.itertext())
