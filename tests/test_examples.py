"""Each example runs briefly and draws its picture, and its model opens with no code and runs in ONNX Runtime."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from onnx_runtime import onnx_session
from PIL import Image

import inkgrad

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


def first(outputs):
    return outputs[0] if isinstance(outputs, tuple) else outputs


@pytest.mark.filterwarnings("ignore::inkgrad.errors.TrainingWarning")
@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_an_example_runs_saves_and_exports(script, tmp_path, monkeypatch):
    assert len(script.read_text("utf-8").splitlines()) < 80
    monkeypatch.chdir(tmp_path)
    network, samples = runpy.run_path(str(script))["main"](epochs=1, samples=128)
    assert np.asarray(Image.open(f"{script.stem}.png").convert("L")).std() > 10

    x, model = samples[:5], inkgrad.load(f"{script.stem}.safetensors")
    expected = first(network(x if x.dtype.kind in "iu" else x.astype(np.float32))).data
    np.testing.assert_allclose(first(model.outputs(x)), expected, atol=1e-5)
    session = onnx_session(inkgrad.onnx.to_onnx(model).SerializeToString())
    (given,) = session.get_inputs()
    exported = session.run(None, {given.name: x.astype(np.int64 if "int64" in given.type else np.float32)})[0]
    np.testing.assert_allclose(exported, expected, atol=1e-4)
