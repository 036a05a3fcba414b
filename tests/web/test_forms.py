"""Forms and tables through the API."""

import io
import shutil
import tomllib
import zipfile
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner
from web.driving import when_read
from web.scripted import marks, open_example, table_rows

from inkgrad.cli.app import app


def cells(workbook):
    return [list(sheet.values) for sheet in openpyxl.load_workbook(workbook)]


def rows(api, *columns):
    when_read(api)
    return [tuple(row[name] for name in columns) for row in table_rows(api.get("readings.csv").text)]


def type_in(api, page, field, text):
    api.put(f"pages/{page['id']}/field", params={"name": field}, json={"text": text}).raise_for_status()


@pytest.mark.parametrize("mode", ["form", "table"])
def test_the_downloads_are_those_of_inkgrad_read(api, example, tmp_path, monkeypatch, mode):
    monkeypatch.chdir(tmp_path)
    open_example(api, example)
    api.put("hints", json={"mode": mode})
    zipfile.ZipFile(io.BytesIO(api.get("form.zip").content)).extractall()
    Path("bad.png").write_text("no")
    scans = ("2.jpg", "4.jpg") if mode == "form" else ("4.jpg",)
    names = [Path(shutil.copy(example / "scans" / name, ".")).name for name in scans] + ["bad.png"]
    for name in names:
        api.post("files", params={"name": name}, content=Path(name).read_bytes())
    when_read(api)
    for out in ("out.csv", "out.xlsx"):
        CliRunner().invoke(
            app, ["read", *names, "--out", out, *(["--form", "form/form.toml"] if mode == "form" else ["--table"])]
        )
    assert api.get("readings.csv").content == Path("out.csv").read_bytes()
    assert cells(io.BytesIO(api.get("readings.xlsx").content)) == cells("out.xlsx")


def test_a_form_file_asks_for_what_it_names_and_comes_back_the_same(api, example):
    text = (example / "exam.toml").read_text("utf-8")
    moved = text.replace('"cover.png"', '"blank/cover.png"').encode("utf-8-sig")
    assert api.put("form.toml", content=moved).json()["missing"] == ["cover.png", "roster.csv"]
    assert api.post("form/use").status_code == 400
    api.put("form/picture?name=cover.png", content=(example / "cover.png").read_bytes())
    assert api.put("form/roster?name=roster.csv", content=(example / "roster.csv").read_bytes()).json()["missing"] == []
    assert tomllib.loads(api.get("form.toml").text) == tomllib.loads(text)


@pytest.mark.parametrize(
    "text",
    [
        "picture = ",
        "checks = []",
        'picture = "a"\nmax = inf',
        'picture = "a"\nfield = 1',
        'picture = "a"\n[[field]]\nname = "q"',
    ],
)
def test_a_file_that_is_no_form_leaves_the_one_being_edited(api, example, text):
    form = open_example(api, example)
    assert api.put("form.toml", content=text).status_code == 400
    assert api.get("form").json()["form"] == form


def test_a_mistake_is_named_with_its_field_and_reads_no_page(api, example):
    form = open_example(api, example)
    form["field"][2]["max"] = -1
    answer = api.put("form", json=form).json()
    assert answer["problem"]["field"] == "q2" and not answer["in_use"]
    assert api.post("form/use").status_code == 400
    assert api.get("files").json()["hints"]["mode"] == "form"


def test_checks_and_duplicates_follow_the_corrections(api, script, example):
    open_example(api, example)
    first, second = (
        script.add("1.png", marks("204817", 1, 2, 3, 4, 16)),
        script.add("2.png", marks("204817", 0, 0, 0, 1, 1)),
    )
    assert [one["failed_checks"] for one in first["numbers"][:2]] == [[], ["total = q1 + q2 + q3 + q4: 16 is not 10"]]
    assert second["numbers"][0]["twins"] == [first["numbers"][0]["id"]]
    type_in(api, first, "q1", "7")
    type_in(api, second, "student", "315926")
    assert rows(api, "name", "q1", "review") == [("Ada Okafor", "7", "no"), ("Mei Tanaka", "0", "no")]
    type_in(api, second, "q2", "11")
    assert "q2: no-match check-failed" in rows(api, "flags")[1][0]
    api.delete(second["numbers"][2]["id"]).raise_for_status()
    assert rows(api, "q2", "review")[1] == ("0", "no")


def test_a_correction_follows_a_renamed_field_and_not_one_that_moved_away(api, script, example):
    form = open_example(api, example)
    page = script.add("1.png", marks("204817", 1, 2, 3, 4, 10))
    type_in(api, page, "q1", "7")
    type_in(api, page, "q2", "8")
    form["field"][1] |= {"name": "first", "box": [84, 452, 250, 556]}
    form["field"][2]["box"] = [250, 600, 420, 700]
    api.put("form", json=form | {"checks": []})
    api.post("form/use").raise_for_status()
    assert rows(api, "first", "q2") == [("7", "2")]


def test_a_page_that_could_not_be_aligned_can_be_typed_in(api, script, example):
    open_example(api, example)
    page = script.add("1.png", "it is not this form")
    assert page["look_over"] and rows(api, "error") == [("it is not this form",)]
    type_in(api, page, "q1", "7")
    assert rows(api, "q1", "q2", "review", "error") == [("7", "?", "yes", "")]


def test_a_table_keeps_one_value_in_each_cell(api, script):
    api.put("hints", json={"mode": "table"})
    page = script.add("1.png", [[("1", 1), None, ("3", 0.5)], [("4", 1), ("5", 1), None]])
    checks = f"pages/{page['id']}/checks"
    empty, drawn = f"{checks}/100,0,200,60", f"{checks}/15,65,85,115"
    for path, text in (
        (page["numbers"][1]["id"], "8"),
        (empty, "9"),
        (empty, "2"),
        (drawn, "44"),
        (page["numbers"][3]["id"], ""),
    ):
        api.put(path, json={"text": text}).raise_for_status()
    assert api.get("readings.csv").text == "1,2,8\n44,,\n"
    assert cells(io.BytesIO(api.get("readings.xlsx").content))[0] == [(1, 2, 8), (44, None, None)]
