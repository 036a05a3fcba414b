import pytest
from forms.example import FOLDER

from inkgrad.forms import Form, FormReader


@pytest.fixture(scope="session")
def form():
    return Form.open(FOLDER / "exam.toml")


@pytest.fixture(scope="session")
def reader(form):
    return FormReader(form)
