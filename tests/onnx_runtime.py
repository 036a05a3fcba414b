"""ONNX Runtime, the independent judge of exported files. It has no build for some Pythons."""

import os

import pytest


def onnx_session(model):
    """Open a file or its bytes. Without ONNX Runtime the rest of the test is skipped, or in CI, fails."""
    if os.environ.get("CI") != "true":
        pytest.importorskip("onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more would spin, at the cost of the other test worker
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
