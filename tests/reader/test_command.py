import csv
import io
import json
from pathlib import Path

import pytest
from PIL import Image
from reader.drawn import page, scanned, written
from typer.testing import CliRunner

from inkgrad.cli.app import app
from inkgrad.errors import InkgradError
from inkgrad.reader import Number, Reading, write_csv


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans/later").mkdir(parents=True)
    for name, text in {"2.png": "2041", "10.jpg": "7.5", "later/2.png": "2043"}.items():
        Image.fromarray(scanned(written(text))).save(f"scans/{name}")
    Image.fromarray(scanned(page(90, 60))).save("scans/blank.png")
    Path("scans/notes.txt").write_text("not a picture")


def run(*arguments, **options):
    return CliRunner().invoke(app, ["read", *arguments], catch_exceptions=False, **options)


def records(*arguments):
    return [json.loads(line) for line in run(*arguments, "--format", "jsonl").stdout.splitlines()]


def test_one_picture_prints_only_its_text():
    assert run("scans/2.png").stdout == run("-", input=Path("scans/2.png").read_bytes()).stdout == "2041\n"


def test_a_folder_is_read_in_natural_order():
    found = [(Path(record["file"]).as_posix(), record["text"]) for record in records("scans")]
    assert found == [
        ("scans/2.png", "2041"),
        ("scans/10.jpg", "7.5"),
        ("scans/blank.png", ""),
        ("scans/later/2.png", "2043"),
    ]


def test_a_name_without_a_number_comes_before_its_numbered_copies(tmp_path):
    names = ["scan.png", "Scan2.png", "scan10.png", "take.2.png", "take.10.png"]
    (folder := tmp_path / "copies").mkdir()
    for name in names:
        (folder / name).write_bytes(Path("scans/blank.png").read_bytes())
    assert [Path(record["file"]).name for record in records("copies")] == names


def test_jsonl_has_the_documented_fields():
    (record,) = records("scans/2.png")
    assert record.keys() >= {"file", "page", "text", "confidence", "numbers"}
    assert record["numbers"][0].keys() >= {"text", "confidence", "box", "alternatives"}


def test_an_unreadable_file_gets_its_row_and_the_rest_go_on():
    Path("scans/3.png").write_bytes(b"broken")
    result = run("scans", "missing.png", "--out", "out.csv")
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text())))
    assert result.exit_code == 1 and "3.png" in result.stderr
    assert [(row["text"], bool(row["error"])) for row in rows] == [
        ("2041", False), ("", True), ("7.5", False), ("", False), ("2043", False), ("", True),
    ]  # fmt: skip


def test_an_empty_folder_is_an_error():
    Path("empty").mkdir()
    assert records("empty") == [{"file": "empty", "error": "the folder holds no pictures"}]


def test_unsure_readings_are_marked_in_every_format():
    arguments = "scans/10.jpg", "--review-below", "1"
    assert run(*arguments).stdout == "7.5?\n"
    assert next(csv.DictReader(io.StringIO(run(*arguments, "--format", "csv").stdout)))["review"] == "yes"
    assert records(*arguments)[0]["review"] and not records("scans/10.jpg", "--review-below", "0.1")[0]["review"]


@pytest.mark.parametrize("unsure, mark", [(True, "yes"), (False, "no")])
def test_a_table_marks_a_doubtful_page_whose_numbers_are_all_sure(unsure, mark):
    write_csv([Reading([Number("12", 0.99)], unsure=unsure)], table := io.StringIO())
    (row,) = csv.DictReader(io.StringIO(table.getvalue()))
    assert (row["review"], row["page_review"], row["error"]) == ("no", mark, "")


def test_cells_cannot_run_as_formulas():
    numbers = [Number(text, 1, raw=text) for text in ("-3-4", "-3.5")]
    write_csv([Reading(numbers, file="=1+1.png")], table := io.StringIO())
    rows = list(csv.DictReader(io.StringIO(table.getvalue())))
    assert [(row["file"], row["text"], row["raw"]) for row in rows] == [
        ("'=1+1.png", "'-3-4", "'-3-4"),
        ("'=1+1.png", "-3.5", "-3.5"),
    ]


def test_a_roster_flags_both_duplicates_and_keeps_what_did_not_match():
    Path("roster.csv").write_text("name,id\nA,2040\nB,2041\nC,2042\nD,2044\n")
    found = records("scans/2.png", "scans/later/2.png", "scans/2.png", "--choices", "roster.csv")
    assert [(n["text"], n["raw"], n["flags"]) for record in found for n in record["numbers"]] == [
        ("2041", "2041", ["duplicate"]),
        ("", "2043", ["no-match"]),
        ("2041", "2041", ["duplicate"]),
    ]


def test_a_pattern_joins_a_number_written_in_groups():
    Image.fromarray(scanned(written("204 738"))).save("groups.png")
    assert records("groups.png")[0]["text"] == "204 738"
    assert records("groups.png", "--pattern", "######")[0]["text"] == "204738"


def test_annotations_keep_namesakes_apart_and_are_not_read_again():
    run("scans/2.png", "scans/later/2.png", "--annotate", "scans/seen")
    assert sorted(path.name for path in Path("scans/seen").iterdir()) == [
        f"{name}.{view}.png" for name in ("2-2.png", "2.png") for view in ("found", "read", "seen")
    ]
    assert len(records("scans")) == 4


@pytest.mark.parametrize("out", ["scans/2.png", "roster.csv"])
def test_out_never_overwrites_an_input(out):
    Path("roster.csv").write_text("2041\n")
    before = Path(out).read_bytes()
    with pytest.raises(InkgradError, match=r"--out|inputs"):
        run("scans", "--choices", "roster.csv", "--out", out)
    assert Path(out).read_bytes() == before
