"""`inkgrad predict` and `inkgrad export`, on a model that names the brightest of an image's first three rows."""

import csv
import io

import numpy as np
import pytest
from onnx_runtime import onnx_session
from PIL import Image
from typer.testing import CliRunner

import inkgrad
from inkgrad import nn
from inkgrad.cli.app import app
from inkgrad.errors import InkgradError
from inkgrad.nn.inputs import Inputs
from inkgrad.reader.networks import SHIPPED_MODEL, companion

CLASSES = ("7", "=SUM(A1)", "-1")
ROWS = [2, 0, 1, 0]
SHOWN = ["-1", "7", "'=SUM(A1)", "7"]


def save_model(brightest=255):
    layer = nn.Linear(64, 3, init="zeros")
    layer.weight.data[:24] = np.eye(3).repeat(8, axis=0) / 8 / brightest
    inkgrad.Model(nn.Sequential(nn.Flatten(), layer), Inputs((8, 8), 0, brightest), CLASSES).save("model")


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model()
    x = np.zeros((4, 8, 8), np.uint8)
    x[range(4), ROWS] = 255
    np.savetxt("test.csv", x.reshape(4, 64), "%d", ",", header=",".join(f"pixel{i}" for i in range(64)), comments="")
    return x


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize("brightest", [255, 1])
def test_predictions_come_with_probabilities_and_names_stay_text(brightest):
    save_model(brightest)
    header, *rows = csv.reader(io.StringIO(run("predict", "model", "test.csv", "--proba")))
    assert header == ["index", "label", "p(7)", "p(=SUM(A1))", "p(-1)"]
    assert [row[:2] for row in rows] == [[str(index), name] for index, name in enumerate(SHOWN)]
    expected = np.exp(np.eye(3)[ROWS]) / (np.e + 2)
    np.testing.assert_allclose(np.array([row[2:] for row in rows], float), expected, atol=1e-5)


def test_a_kaggle_submission_counts_from_1(tmp_path):
    for force in ([], ["--force"]):  # its own earlier output is no input
        assert run("predict", "model", ".", "--format", "kaggle", "--out", "submission.csv", *force) == ""
    assert (tmp_path / "submission.csv").read_text() == "ImageId,Label\n1,-1\n2,7\n3,'=SUM(A1)\n4,7\n"


def test_a_table_is_predicted_by_its_column_names_and_written_as_utf_8(tmp_path):
    (tmp_path / "train.csv").write_text("a,b,label\n1,0,één\n0,1,twee\n", "utf-8")
    (tmp_path / "new.csv").write_text("b,a\n0,1\n")
    layer = nn.Linear(2, 2, init="zeros")
    layer.weight.data[...] = np.eye(2)[::-1]  # a votes for the second class, which is één
    data = inkgrad.datasets.load("train.csv", valid=0)
    inkgrad.Learner(data, layer, inkgrad.optim.SGD(layer.parameters(), 0.1)).save("table")
    shown = CliRunner(charset="ascii").invoke(app, ["predict", "table", "new.csv"]).stdout_bytes
    assert shown.decode() == "index,label\n0,één\n"


def test_pictures_are_named_by_their_file(tmp_path, images):
    (tmp_path / "pictures").mkdir()
    for name, image in zip(["10.png", "9.png"], images, strict=False):
        Image.fromarray(image).save(tmp_path / "pictures" / name)
    assert run("predict", "model", "pictures") == "file,label\n9.png,7\n10.png,-1\n"


@pytest.mark.parametrize(
    "arguments",
    [
        "predict model test.csv --out test.csv",
        "predict model . --out test.csv",
        "predict model test.csv --out model",
        "export model model",
        "train linear --data test.csv --out test.csv",
        "report model --out model",
        "report model --data . --out test.csv",
    ],
)
def test_an_input_is_never_overwritten(tmp_path, arguments):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InkgradError, match=r"one of the inputs|ends in \.onnx|even --force leaves it"):
        run(*arguments.split(), "--force")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "command", ["predict model test.csv --out", "export model", "report model --out", "train --out"]
)
def test_no_command_replaces_a_file_without_force(tmp_path, command):
    (tmp_path / "mine.onnx").write_text("mine")
    with pytest.raises(InkgradError, match="--force"):
        run(*command.split(), "mine.onnx")
    assert (tmp_path / "mine.onnx").read_text() == "mine"


@pytest.mark.parametrize("command", ["train linear --data test.csv", "predict model test.csv", "report model"])
def test_even_force_leaves_a_file_of_another_kind(tmp_path, command):
    (tmp_path / "marks.xlsx").write_text("mine")
    with pytest.raises(InkgradError, match="even --force leaves it"):
        run(*command.split(), "--out", "marks.xlsx", "--force")
    assert (tmp_path / "marks.xlsx").read_text() == "mine"


def test_predictions_never_replace_the_file_that_the_model_was_trained_on(tmp_path):
    (train := tmp_path / "train.csv").write_text("mine")
    (model := inkgrad.load("model")).training["data"] = str(train)
    model.save("model")
    with pytest.raises(InkgradError, match="one of the inputs"):
        run("predict", "model", "test.csv", "--out", "train.csv", "--force")
    assert train.read_text() == "mine"


@pytest.mark.parametrize("name, shape", [("reader", (2, 32, 40, 4)), ("finder", (1, 24, 32, 6))])
def test_the_shipped_readers_networks_are_exported(name, shape):
    run("export", name, "out.onnx")
    x = np.random.default_rng(0).integers(0, 256, shape).astype(np.float32)
    with inkgrad.no_grad():
        expected = inkgrad.load(SHIPPED_MODEL if name == "reader" else companion(SHIPPED_MODEL, name)).network(x)
    np.testing.assert_allclose(onnx_session("out.onnx").run(None, {"input": x})[0], expected.data, atol=1e-4)


def test_export_writes_a_file_that_onnx_runtime_runs(images):
    run("export", "model", "model.onnx")
    logits, _ = onnx_session("model.onnx").run(None, {"input": images.astype(np.float32)})
    np.testing.assert_allclose(logits, np.eye(3)[ROWS], atol=1e-6)
