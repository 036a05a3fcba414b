import numpy as np
import pytest
from PIL import Image

import inkgrad
from inkgrad import datasets, recipes
from inkgrad.errors import DataError

X = np.arange(400, dtype=np.float32).reshape(200, 2) / 7


@pytest.mark.parametrize("y", [X[:, 0], np.arange(200) * 37 + 1000, X[:, :1], X])
def test_measurements_keep_their_values_and_no_recipe_takes_them(y):
    data = datasets.load((X, y), valid=0)
    assert data.classes is None
    np.testing.assert_array_equal(data.train.y, y)
    with pytest.raises(DataError, match="look continuous"):
        recipes.get("simple").load((X, y))


def test_a_tables_measurements_keep_their_values(tmp_path):
    (tmp_path / "t.csv").write_text("a;target\n1;0,5\n2;-12,25\n3;7\n")
    assert datasets.load(tmp_path / "t.csv", valid=0).train.y.tolist() == [0.5, -12.25, 7]


def test_numbers_that_may_be_classes_can_be_had_as_given():
    ages = 18 + np.arange(200) % 30
    np.testing.assert_array_equal(datasets.load((X, ages), valid=0).with_targets_as_given().train.y, ages)
    with pytest.warns(UserWarning, match="look continuous"):
        recipes.get("simple").load((X, ages))


def test_rows_sorted_by_class_hold_out_the_last_of_each():
    y = np.repeat([2, 0, 1, 3], 50)
    data = datasets.load((X, y), shuffle=False)
    for train, valid in [inkgrad.split((X, y), shuffle=False), (data.train, data.valid)]:
        assert np.bincount(train.y).tolist() == [40] * 4
        np.testing.assert_array_equal(valid.x, X[np.arange(200) % 50 >= 40])


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_rare_class_is_always_trained_on(shuffle):
    y = np.r_[np.arange(190) % 2, 2:12]
    data = datasets.load((X, y), valid=0.5, shuffle=shuffle)
    assert set(data.train.y) == set(range(12)) and len(data.valid) == 100
    np.testing.assert_array_equal(np.sort(np.r_[data.train.x, data.valid.x], axis=0), X)


def test_colour_pictures_stay_colour_and_suit_a_grey_model_too(tmp_path):
    colours = {"train/grey/0.png": (90, 90, 90), "train/red/1.png": (200, 0, 0), "test/grey/2.png": (7, 7, 7)}
    for name, colour in colours.items():
        (tmp_path / name).parent.mkdir(parents=True)
        Image.new("RGB", (9, 8), colour).save(tmp_path / name)
    data = datasets.load(tmp_path, valid=0)
    assert np.r_[data.train.x, data.test.x][:, 0, 0].tolist() == [list(colour) for colour in colours.values()]
    assert datasets.for_prediction(tmp_path, shape=(8, 9, 3)).x.shape == (1, 8, 9, 3)
    assert datasets.for_prediction(tmp_path / "train", shape=(8, 9)).x[:, 0, 0].tolist() == [90, 60]  # 0.299 * 200
