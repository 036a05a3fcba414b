import os

import pytest

from inkgrad.files import cache_folder


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    """No finished runs to begin with, but the kernels that are already compiled."""
    kernels = cache_folder() / "kernels"
    kernels.mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache").mkdir()
    os.symlink(kernels, tmp_path / "cache" / "kernels", target_is_directory=True)  # noqa: PTH211
    monkeypatch.setenv("INKGRAD_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
