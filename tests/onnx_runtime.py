"""ONNX Runtime, the independent judge of exported files. It has no build for some Pythons."""

import os

import pytest


def onnx_session(model):
    """Open a file or its bytes. Without ONNX Runtime the rest of the test is skipped, or in CI, fails."""
    if os.environ.get("CI") != "true":
        pytest.importorskip("onnxruntime")
    import onnxruntime

    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
