import sys
from types import ModuleType

import pytest

from inkgrad.sweeps.own_code import is_yours


@pytest.mark.parametrize(("folder", "yours"), [("project", True), ("base/lib/site-packages", False)])
def test_a_library_of_another_environment_is_not_the_users_code(folder, yours, tmp_path, monkeypatch):
    module = ModuleType("layers")
    module.__file__ = str(tmp_path / folder / "layers.py")
    monkeypatch.setitem(sys.modules, "layers", module)
    assert is_yours("layers") is yours
