"""Drawing scenes, and training from nothing on them."""

from types import SimpleNamespace

import numpy as np
import pytest

import inkgrad
from inkgrad.errors import DataError
from inkgrad.reader import Reader
from inkgrad.reader.boxes import Box
from inkgrad.reader.draw import fonts
from inkgrad.reader.draw.glyphs import spline
from inkgrad.reader.draw.scenes import Scenes
from inkgrad.reader.draw.sheet import Thing
from inkgrad.reader.find.maps import LIGHT, OUTPUTS, SHAPE, Kind
from inkgrad.reader.find.patches import Patch
from inkgrad.reader.find.sightings import sightings_in
from inkgrad.reader.train import pacing, training
from inkgrad.reader.train.tiles import cell_targets


def test_spline_is_the_natural_cubic():
    from scipy.interpolate import CubicSpline

    knots = [(0, 0), (3, 1), (1, 4), (5, 5), (2, 9)]
    points = spline(knots).T
    expected = CubicSpline(range(5), knots, bc_type="natural")(np.linspace(0, 4, len(points)))
    assert points == pytest.approx(expected, abs=1e-4)


def test_scenes_follow_their_seed():
    first, again, other = (
        [one.pixels.tobytes() for one in Scenes(seed, fonts.Fonts(), 40).mixture(3)] for seed in "aab"
    )
    assert first == again and first != other


def test_boxes_come_back_from_the_maps_that_the_finder_is_taught():
    boxes = [Box(60, 30, 90, 20, 0.1), Box(140, 37, 40, 20), Box(50, 100, 12, 30)]
    targets = cell_targets([Thing(Kind.NUMBER, box, []) for box in boxes], 192, 128)
    outputs = np.zeros((*targets.shape[:2], OUTPUTS), np.float32)
    outputs[..., SHAPE] = targets[..., 1:5]
    chances = (targets[..., 0] == np.arange(LIGHT)[:, None, None]).astype(np.float32)
    found = sorted(one.box for one in sightings_in(Patch(1, (0, 0, 192, 128), chances, outputs), "number"))
    assert np.array(found) == pytest.approx(np.array(sorted(box.scaled(2) for box in boxes)), abs=1.5)


def test_missing_fonts_name_their_packages(tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "SYSTEM_FONTS", tmp_path)
    monkeypatch.setattr(fonts, "NPM_FOLDER", tmp_path)
    with pytest.raises(DataError, match=r"apt-get install fonts-breip.* npm install .*@fontsource/caveat"):
        fonts.installed_fonts.__wrapped__()


def test_training_from_nothing_gives_a_whole_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "installed_fonts", fonts.Fonts)
    monkeypatch.setattr(training, "check_fonts", lambda: None)
    monkeypatch.setattr(training, "DOCUMENTS_PER_PART", 8)
    monkeypatch.setattr(training, "STEPS_PER_EPOCH", 8)
    monkeypatch.setattr(training, "BATCHES", {"lines": 4, "tiles": 2})
    monkeypatch.setattr(training, "TRIAL_PAGES", 3)
    shipped = Reader().stages  # networks this young find nothing for a judge to learn from
    real_trials = training.trials
    monkeypatch.setattr(training, "trials", lambda scenes, *_: real_trials(scenes, shipped.finder, shipped.lines))
    history = training.train_reader(out := tmp_path / "new.safetensors", epochs=2).history
    assert history[1]["loss"] < 0.9 * history[0]["loss"]
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        f"new{part}.safetensors" for part in (".finder", ".judge", "")
    ]
    finder = inkgrad.load(tmp_path / "new.finder.safetensors")
    assert finder.training["history"][1]["loss"] < 0.9 * finder.training["history"][0]["loss"]
    assert Reader(out).stages.finder is not shipped.finder


def test_a_run_with_a_time_limit_plans_the_epochs_that_fit(monkeypatch):
    now, rates = [0], []

    def lessons(epoch):
        now[0] += 10
        return learner.data.train

    monkeypatch.setattr(pacing, "time", SimpleNamespace(time=lambda: now[0]))
    network, callbacks = inkgrad.nn.Linear(2, 2), [pacing.Timer(0, 70), pacing.NewLessons(lessons)]
    data = np.eye(2)[[0, 1] * 4], [0, 1] * 4
    learner = inkgrad.Learner(data, network, inkgrad.optim.SGD(network.parameters()), batch_size=2, callbacks=callbacks)
    learner.fit(1000, 0.1, schedule=lambda step, steps: rates.append(pacing.trapezoid(step, steps)) or rates[-1])
    assert len(learner.history) == 7 and max(rates) == 1 and rates[-1] < 0.1
