"""The lesson as a student runs it, and how a fit looks in a notebook."""

import re

import nbformat
import pytest
from nbclient import NotebookClient
from typer.testing import CliRunner

from inkgrad.cli.app import app
from inkgrad.lesson import copy_to

# After the lesson, in its kernel.
EXTRA_CELLS = {
    "loop": "small = Learner(valid[:2000], m := nn.Linear(784, 10), optim.SGD(m.parameters(), 0.01))\n"
    "for _ in range(3):\n    small.fit()",
    "again": "history = small.fit()",
    "sweep": "def build(seed, lr):\n"
    "    return Learner((train[:2000], valid[:200]), m := nn.Linear(784, 10), optim.SGD(m.parameters(), lr))\n"
    "inkgrad.sweep(build, {'lr': [0.01, 0.02]}, 2, jobs=1, resume=False)",
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """The code cells, once they have run."""
    folder = tmp_path_factory.mktemp("lesson")
    notebook = nbformat.read(copy_to(folder)[0].path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells), "the lesson ships without outputs"
    notebook.cells += [nbformat.v4.new_code_cell(source, id=name) for name, source in EXTRA_CELLS.items()]
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def printed(cells):
    return "".join(output.get("text", "") for cell in cells for output in cell.outputs)


def tables(cell):
    return [html for output in cell.outputs if "<table" in (html := output.get("data", {}).get("text/html", ""))]


def test_each_model_reaches_what_the_lesson_promises(cells):
    text = printed(cells)

    def figures(pattern):
        return [float(figure) for figure in re.findall(pattern + r" ([\d.]+)%", text)]

    (baseline,), by_hand, (plain, convolutional) = map(figures, ("\naccuracy", "validation accuracy", "test accuracy"))
    assert 79 < baseline < by_hand[4] < 86 and by_hand[-1] > 96
    assert plain > 97.5 and convolutional > 98.8
    assert text.count("agrees with backward(): True") == 4
    assert "your network reads '2718'" in text and "inkgrad's reader reads '2718'" in text
    assert set(re.search(r"in training: \[(.*)]", text)[1].split()) == {"0.", "2."}


def test_every_plot_shows_once_and_nothing_warns(cells):
    for cell in cells:
        pictures = sum("image/png" in output.get("data", {}) for output in cell.outputs)
        assert pictures == ("plots." in cell.source), cell.source
        warned = [output.text for output in cell.outputs if output.get("name") == "stderr"]
        assert all(text.startswith("Compiling kernels") for text in warned), (cell.source, warned)


def test_a_cell_shows_one_table_for_its_fits(cells):
    loop, again, sweep = cells[-3:]
    (last_line,) = [cell for cell in cells if cell.source == "learner.fit(epochs=15)"]
    for cell, epochs in ((last_line, 15), (loop, 3), (again, 4)):
        (table,) = tables(cell)
        assert table.count("<tr>") == epochs + 1 and "<progress" not in table
    (ranking,) = tables(sweep)
    assert "from the best" in ranking and "4/4 runs" in str(sweep.outputs)


def test_the_command_never_replaces_an_edited_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def lesson():
        return CliRunner().invoke(app, ["lesson"], catch_exceptions=False).output

    assert "Copied inkgrad-lesson.ipynb" in lesson()
    assert "already here" in lesson()
    fresh = (notebook := tmp_path / "inkgrad-lesson.ipynb").read_bytes()
    notebook.write_text("my notes")
    assert "jupyter lab inkgrad-lesson-2.ipynb" in lesson()
    lesson()
    assert {path.name for path in tmp_path.iterdir()} == {"backprop.py", notebook.name, "inkgrad-lesson-2.ipynb"}
    assert (notebook.read_text(), (tmp_path / "inkgrad-lesson-2.ipynb").read_bytes()) == ("my notes", fresh)
