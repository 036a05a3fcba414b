import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from forms.example import FOLDER, draw
from PIL import Image
from typer.testing import CliRunner

import inkgrad
from inkgrad.cli.app import app
from inkgrad.reader.folders import already_annotated


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "forms"))


def run(*arguments):
    return CliRunner().invoke(app, ["read", *arguments], catch_exceptions=False)


def test_the_shipped_example_becomes_a_workbook():
    result = run("scans", "--form", "exam.toml", "--out", "marks.xlsx")
    assert result.exit_code == 0 and "absent: 869145 (Sam Carter)" in result.stderr
    rows = [row[2:10] for row in openpyxl.load_workbook("marks.xlsx").active.values][1:]
    assert rows == [
        (student, draw.PEOPLE[student], *(float(mark) if mark else None for mark in marks), "yes" if n == 3 else "no")
        for n, (student, *marks) in enumerate(draw.COPIES)
    ]


def test_a_document_gives_a_line_a_page_and_flags_both_of_two_duplicates():
    first, second = Image.open("scans/1.jpg"), Image.new("RGB", (300, 200), "white")
    first.save("pile.pdf", save_all=True, append_images=[second, first], resolution=200)
    result = run("pile.pdf", "--form", "exam.toml", "--format", "jsonl")
    one, two, three = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1 and two.keys() == {"file", "page", "error"} and two["page"] == 2
    assert one["fields"]["q1"].keys() >= {"text", "confidence", "review", "flags", "raw", "box"}
    assert one["fields"]["student"]["flags"] == three["fields"]["student"]["flags"] == ["duplicate"]
    assert "doubled: 204817 (Ada Okafor) is on pile.pdf, pile.pdf (page 3)" in result.stderr


def test_a_csv_file_shows_its_accents_in_excel():
    run("scans/2.jpg", "--form", "exam.toml", "--out", "marks.csv")
    assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "José Núñez" in Path("marks.csv").read_text("utf-8-sig")


@pytest.mark.parametrize("out", ["roster.csv", "exam.toml"])
def test_the_files_of_a_form_are_inputs(out):
    with pytest.raises(inkgrad.InkgradError, match="inputs"):
        run("scans", "--form", "exam.toml", "--out", out, "--force")


@pytest.mark.parametrize("out", ["old.csv", "old.xlsx"])
def test_an_old_file_goes_only_by_force_and_only_for_something_read(out):
    Path(out).write_text("kept")
    with pytest.raises(inkgrad.InkgradError, match="--force"):
        run("scans/1.jpg", "--out", out)
    result = run("scnas", "--out", out, "--force")
    assert result.exit_code == 1 and "left as it was" in result.stderr and Path(out).read_text() == "kept"


@pytest.mark.parametrize("name", ["1.jpg.read.png", "1.jpg.page2.seen.png"])
def test_an_annotated_picture_is_not_replaced_unasked(name):
    Path(name).write_text("kept")
    with pytest.raises(inkgrad.InkgradError, match=f"{name} already exists"):
        run("scans", "--annotate", ".")
    assert already_annotated(["scans/2.jpg"], Path()) is None


def test_python_reads_a_form_in_one_call():
    assert list(inkgrad.read("scans/1.jpg", form="exam.toml").texts.values()) == list(draw.COPIES[0])
    with pytest.raises(inkgrad.InkgradError, match="pattern"):
        inkgrad.read("scans/1.jpg", form="exam.toml", pattern="##")
