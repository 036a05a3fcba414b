import io
import mimetypes
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image
from typer.testing import CliRunner
from web.driving import client_of, encoded, penned, running, when_read
from web.scripted import SIZE, number, reading_of, table_rows

from inkgrad.cli.app import app
from inkgrad.errors import InkgradError
from inkgrad.reader import Number, Reader
from inkgrad.web.store import Store

SHEET = penned("2038", "473", "80", height=50)
THREE = number("2038"), number("473", line=2), number("80", line=3)
RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1.sqlite"


def upload(api, name="sheet.png", content=None):
    api.post("files", params={"name": name}, content=content or encoded(SHEET)).raise_for_status()
    return when_read(api)["files"][-1]["pages"]


def table(api, *columns):
    when_read(api)
    rows = table_rows(api.get("readings.csv").raise_for_status().text)
    return [tuple(row[column] for column in columns) if len(columns) > 1 else row[columns[0]] for row in rows]


def cells(workbook):
    return [list(sheet.values) for sheet in openpyxl.load_workbook(workbook)]


def test_the_downloads_are_those_of_inkgrad_read(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"é.jpg": encoded(SHEET, kind="JPEG"), "=b.pdf": encoded(SHEET, penned("27"), kind="PDF"), "c.png": b"no"}
    for name, content in files.items():
        Path(name).write_bytes(content)
        upload(api, name, content)
    for out in ("out.csv", "out.xlsx"):
        CliRunner().invoke(app, ["read", *files, "--out", out])
    assert api.get("readings.csv").content == Path("out.csv").read_bytes()
    assert cells(io.BytesIO(api.get("readings.xlsx").content)) == cells("out.xlsx")
    assert {row[0] for row in table(api, "file", "text") if row[1]} == {"é.jpg", "'=b.pdf"}


def test_checks_confirm_correct_dismiss_and_add(api, script):
    first, second, third = script.numbers(*THREE)
    missed = first.rpartition("/")[0] + "/290,95,340,145"
    for path, text in ((first, "2038"), (second, " \N{FULLWIDTH DIGIT FOUR}7 8"), (third, ""), (missed, "-5")):
        api.put(path, json={"text": text}).raise_for_status()
    assert table(api, "line", "text", "flags", "review") == [
        ("1", "2038", "confirmed", "no"),
        ("2", "478", "corrected", "no"),
        ("2", "-5", "added", "no"),
    ]
    for path in (second, third, missed):
        api.delete(path)
    assert table(api, "text") == ["2038", "473", "80"]


def test_a_bad_check_changes_nothing(api, script):
    first = script.numbers(*THREE)[0]
    checks = first.rpartition("/")[0]
    tries = [(first, "=1+1"), (first, "1" * 201), (f"{checks}/0,0,9999,9", "1"), (f"{checks}/1,2", "1")]
    assert [api.put(path, json={"text": text}).status_code for path, text in tries] == [400] * 4
    assert api.put("pages/none/checks/0,0,1,1", json={"text": "1"}).status_code == 404
    assert table(api, "text") == ["2038", "473", "80"]


def test_a_pattern_rereads_the_pile_and_keeps_corrections(api, script):
    api.put(script.numbers(*THREE)[2], json={"text": "86"})
    api.put("hints", json={"pattern": "#{7,8}"}).raise_for_status()
    assert table(api, "text", "raw", "flags") == [
        ("", "2038", "no-match"),
        ("", "473", "no-match"),
        ("86", "80", "corrected no-match"),
    ]
    for mistake in ({"pattern": "abc"}, {"patern": "#"}, {"mode": "form"}):
        assert api.put("hints", json=mistake).status_code == 400
    api.put("hints", json={"review_below": 0.5}).raise_for_status()
    assert api.get("files").json()["hints"]["pattern"] == "#{7,8}"


def test_a_new_threshold_changes_the_flags_without_reading_again(api, script):
    script.numbers(*THREE)
    for threshold, flags in ((1, ["unsure"]), (0, [])):
        api.put("hints", json={"review_below": threshold}).raise_for_status()
        (file,) = api.get("files").json()["files"]
        assert not file["pending"]
        assert [one["flags"] for one in file["pages"][0]["numbers"]] == [flags] * 3


def test_a_roster_flags_strangers_and_duplicates_until_they_are_corrected(api, script):
    roster = "Name;Locker;Pupil\r\nZoë;7;2038\r\nAl;9;5596\r\n".encode("utf-8-sig")
    assert api.put("roster", content=roster).json()["columns"] == ["Locker", "Pupil"]
    api.put("roster?column=pupil", content=roster).raise_for_status()
    paths = script.numbers(number("2038"), number("2038", line=2), number("7", line=3))
    assert table(api, "text", "flags") == [("2038", "duplicate"), ("2038", "duplicate"), ("", "no-match")]
    assert [one["twins"] for one in when_read(api)["files"][0]["pages"][0]["numbers"]] == [paths[1:2], paths[:1], []]
    api.put(paths[1], json={"text": "5596"})
    assert table(api, "text", "flags")[:2] == [("2038", ""), ("5596", "corrected")]
    api.put("hints", json={"column": "Locker"}).raise_for_status()
    assert table(api, "text") == ["", "5596", "7"]


def test_a_listing_gives_only_the_pages_that_changed_since_the_last(api, script):
    api.put("roster", content=b"11\n22\n33\n")
    paths = [script.numbers(number(text), name=f"{text}.png")[0] for text in ("11", "22", "33")]
    version = api.get("files").json()["version"]
    api.put(paths[0], json={"text": "33"})
    later = api.get("files", params={"since": version}).json()
    assert ["numbers" in file["pages"][0] for file in later["files"]] == [True, False, True]  # it has a twin now
    again = api.get("files", params={"since": later["version"]}).json()
    assert not any("numbers" in file["pages"][0] for file in again["files"])


def test_the_same_file_is_kept_once_and_a_namesake_is_renamed(api):
    for content in (encoded(penned("2")), encoded(penned("2")), encoded(penned("7"))):
        upload(api, "scan.png", content)
    assert [file["name"] for file in when_read(api)["files"]] == ["scan.png", "scan (2).png"]


def test_a_crop_of_a_large_photo_shows_its_place_in_colour(api, script):
    photo, box = Image.new("RGB", (6000, 4200), "white"), (4800, 3500, 5400, 3700)
    photo.paste("red", box)
    photo.save(file := io.BytesIO(), "JPEG")
    script.pages["large.jpg"] = reading_of([Number("1", 1, box)], size=photo.size)
    (page,) = upload(api, "large.jpg", file.getvalue())
    crop = np.asarray(Image.open(io.BytesIO(api.get(page["numbers"][0]["id"].replace("checks", "crops")).content)))
    is_red = (crop[..., 0] > 200) & (crop[..., 1] < 60)
    assert is_red.mean() > 0.5 and not is_red[[0, -1]].any() and not is_red[:, [0, -1]].any()


def test_the_crops_are_the_checked_numbers_with_their_labels(api, script):
    first, second, _ = script.numbers(*THREE)
    assert "nothing to train on" in api.get("crops.zip").json()["error"]
    api.put(first, json={"text": "2038"})
    api.put(second, json={"text": "478"})
    with zipfile.ZipFile(io.BytesIO(api.get("crops.zip").content)) as folder:
        labels = table_rows(folder.read("crops/labels.csv").decode())
        assert [label["text"] for label in labels] == ["2038", "478"]
        widths = [Image.open(folder.open(f"crops/{label['file']}")).width for label in labels]
    assert widths[0] - widths[1] == 30


def test_work_outlives_the_server_and_a_change_of_model(tmp_path, classifier):
    with running(tmp_path / "store") as url, client_of(url) as api:
        api.put(upload(api)[0]["numbers"][1]["id"], json={"text": "478"})
        api.put("hints", json={"pattern": "2-4"})
    with running(tmp_path / "store", classifier) as url, client_of(url) as api:
        assert table(api, "text", "flags")[1] == ("478", "corrected")
        assert api.get("files").json()["hints"]["pattern"] == "2-4"


@pytest.mark.parametrize("names_its_column", [True, False])
def test_a_released_store_opens_with_its_files_hints_and_checks(tmp_path, names_its_column):
    store = Path(shutil.copy(RELEASED, tmp_path))
    if not names_its_column:
        with closing(sqlite3.connect(store)) as database, database:
            database.execute("""UPDATE settings SET value = '""' WHERE name = 'column'""")
    with running(store) as url, client_of(url) as api:
        pile = when_read(api)
        numbers = [page["numbers"] for file in pile["files"] for page in file["pages"]]
        checked = [[one["text"] for one in page if one["checked"]] for page in numbers]
        assert checked == [["2038", "478", "65", ""], [], ["41"]]
        assert table(api, "text") == ["2038", "478", "65", "27", "2038", "41", ""]
    assert [file["name"] for file in pile["files"]] == ["sheet.png", "two.pdf", "notes.txt"]
    hints, roster = pile["hints"], pile["hints"]["roster"]
    assert (hints["pattern"], hints["review_below"]) == ("2-4", 0.8)
    assert (roster["name"], roster["column"], roster["choices"]) == ("class.csv", "pupil", 6)


def test_a_store_of_a_later_release_is_refused_untouched(tmp_path):
    Store(file := tmp_path / "store").close()
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    with pytest.raises(InkgradError, match="later release"):
        Store(file)
    assert file.read_bytes() == before


def test_a_removed_file_leaves_nothing_in_the_store(tmp_path):
    def stored():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir())

    with running(tmp_path / "store") as url, client_of(url) as api:
        (page,) = upload(api, "exam.png")
        api.put(f"pages/{page['id']}/checks/1,1,30,30", json={"text": "31415926"})
        assert b"31415926" in stored()
        api.delete("files")
        assert not any(trace in stored() for trace in (b"31415926", b"exam.png", b"JFIF", b"IDAT"))


def test_reading_goes_on_once_a_full_disk_has_room_again(script, monkeypatch):
    save_page, failures = Store.save_page, [sqlite3.OperationalError("database or disk is full")]

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        save_page(*arguments)

    monkeypatch.setattr(Store, "save_page", failing_once)
    assert len(script.numbers(*THREE)) == 3
    assert not failures


def test_no_table_is_given_while_a_file_is_unread(api, monkeypatch):
    answers = []

    def asking_first(*_):
        answers.append(api.get("readings.csv").status_code)
        return reading_of([], size=SIZE)

    monkeypatch.setattr(Reader, "read_picture", asking_first)
    upload(api)
    assert answers == [409]


def test_styles_and_scripts_have_their_types_whatever_the_system_says(tmp_path, monkeypatch):
    mimetypes.init()
    for suffix in (".css", ".js"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    with running(tmp_path / "store") as url, client_of(url) as api:
        types = [api.get(url + name).headers["content-type"].partition(";")[0] for name in ("base.css", "main.js")]
    assert types == ["text/css", "text/javascript"]
