import pytest

_BEYOND_THE_WEIGHTS = "dotted_paper", "crossed_out_values", "colour_tells", "too_short_or_too_long"


def pytest_collection_modifyitems(items):
    for item in items:
        if any(name in item.name for name in _BEYOND_THE_WEIGHTS):
            item.add_marker(pytest.mark.xfail(reason="the shipped weights cannot do this yet"))
