import csv
import io
import sqlite3
import zipfile

from PIL import Image
from web.driving import client_of, encoded, penned, running, when_read

import inkgrad
from inkgrad.reader import Reader, training, write_csv
from inkgrad.reader.examples import labelled_strips
from inkgrad.web.store import Store

SHEET = penned("2038", "473", "80", height=50)


def add(api, name="sheet.png", content=None):
    """Upload a file, and return the path of each number's check."""
    api.post("files", params={"name": name}, content=content or encoded(SHEET)).raise_for_status()
    pages = when_read(api)["files"][-1]["pages"]
    return [
        f"pages/{page['id']}/checks/{','.join(map(str, number['box']))}" for page in pages for number in page["numbers"]
    ]


def table(api, *columns):
    when_read(api)
    rows = csv.DictReader(io.StringIO(api.get("readings.csv").raise_for_status().text))
    return [tuple(row[column] for column in columns) if len(columns) > 1 else row[columns[0]] for row in rows]


def test_the_csv_is_that_of_inkgrad_read(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a.jpg": encoded(SHEET, kind="JPEG"), "=b.pdf": encoded(SHEET, penned("27"), kind="PDF"), "c.png": b"no"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        add(api, name, content)
    write_csv(Reader().read_files(files), expected := io.StringIO())
    assert api.get("readings.csv").text == expected.getvalue()
    assert table(api, "text") == ["2038", "473", "80", "2038", "473", "80", "27", ""]


def test_checks_confirm_correct_dismiss_and_add(api):
    first, second, third = add(api)
    missed = first.rpartition("/")[0] + "/190,135,215,185"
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


def test_a_bad_check_changes_nothing(api):
    first = add(api)[0]
    checks = first.rpartition("/")[0]
    tries = [(first, "=1+1"), (first, "1" * 201), (f"{checks}/0,0,9999,9", "1"), (f"{checks}/1,2", "1")]
    assert [api.put(path, json={"text": text}).status_code for path, text in tries] == [400] * 4
    assert api.put("pages/none/checks/0,0,1,1", json={"text": "1"}).status_code == 404
    assert table(api, "text") == ["2038", "473", "80"]


def test_a_pattern_rereads_the_pile_and_keeps_corrections(api):
    api.put(add(api)[2], json={"text": "86"})
    api.put("hints", json={"pattern": "#{7,8}"}).raise_for_status()
    assert table(api, "text", "raw", "flags") == [
        ("", "2038", "no-match"),
        ("", "473", "no-match"),
        ("86", "80", "corrected no-match"),
    ]
    for mistake in ({"json": {"pattern": "abc"}}, {"json": {"patern": "#"}}, {"data": {"pattern": "#"}}):
        assert api.put("hints", **mistake).status_code == 400
    api.put("hints", json={"review_below": 0.5}).raise_for_status()
    assert api.get("files").json()["hints"]["pattern"] == "#{7,8}"


def test_a_new_threshold_changes_the_flags_without_reading_again(api):
    add(api, "sheet.png", encoded(SHEET))
    for threshold, flags in ((1, ["unsure"]), (0, [])):
        api.put("hints", json={"review_below": threshold}).raise_for_status()
        (file,) = api.get("files").json()["files"]
        assert not file["pending"]
        assert [number["flags"] for number in file["pages"][0]["numbers"]] == [flags] * 3


def test_a_roster_flags_strangers_and_duplicates_until_they_are_corrected(api):
    roster = "Name;Year;Pupil\r\nZoë;1;2038\r\nAl;2;5596\r\n".encode("utf-8-sig")
    assert "Year, Pupil" in api.put("roster", content=roster).json()["error"]
    api.put("roster?column=pupil", content=roster).raise_for_status()
    paths = add(api, "ids.png", encoded(penned("2038", "2038", "7", height=50)))
    api.put("hints", json={"review_below": 0})
    assert table(api, "text", "flags") == [("2038", "duplicate"), ("2038", "duplicate"), ("", "no-match")]
    api.put(paths[1], json={"text": "5596"})
    assert table(api, "text", "flags")[:2] == [("2038", ""), ("5596", "corrected")]


def test_the_same_file_is_kept_once_and_a_namesake_is_renamed(api):
    for content in (encoded(SHEET), encoded(SHEET), encoded(penned("7"))):
        add(api, "scan.png", content)
    assert [file["name"] for file in when_read(api)["files"]] == ["scan.png", "scan (2).png"]


def test_a_crop_of_a_large_photo_shows_its_number(api):
    photo = Image.new("L", (6000, 4200), 255)
    photo.paste(Image.fromarray(penned("2038", height=200)), (4800, 3500))
    photo.save(file := io.BytesIO(), "JPEG")
    (path,) = add(api, "large.jpg", file.getvalue())
    assert inkgrad.read(api.get(path.replace("checks", "crops")).content).text == "2038"


def test_the_crops_train_a_reader(api, tmp_path, monkeypatch):
    first, second, _ = add(api)
    assert "nothing to train on" in api.get("crops.zip").json()["error"]
    api.put(first, json={"text": "2038"})
    api.put(second, json={"text": "-473"})
    zipfile.ZipFile(io.BytesIO(api.get("crops.zip").content)).extractall(tmp_path)
    assert [example[1] for example in labelled_strips(tmp_path / "crops")] == ["2038", "-473"]
    monkeypatch.setattr(training, "TUNING_LINES_PER_EPOCH", 32)
    training.train_reader(tmp_path / "mine.safetensors", data=tmp_path / "crops", epochs=1)
    assert inkgrad.read(penned("27"), model=tmp_path / "mine.safetensors").text == "27"


def test_work_outlives_the_server_and_a_change_of_model(tmp_path, classifier):
    with running(tmp_path / "store") as url, client_of(url) as api:
        api.put(add(api)[1], json={"text": "478"})
        api.put("hints", json={"pattern": "2-4"})
    with running(tmp_path / "store", classifier) as url, client_of(url) as api:
        assert table(api, "text", "flags")[1] == ("478", "corrected")
        assert api.get("files").json()["hints"]["pattern"] == "2-4"


def test_a_removed_file_leaves_nothing_in_the_store(tmp_path):
    def stored():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir())

    with running(tmp_path / "store") as url, client_of(url) as api:
        api.put(add(api, "exam.png")[0], json={"text": "31415926"})
        assert b"31415926" in stored()
        api.delete("files")
        assert not any(trace in stored() for trace in (b"31415926", b"exam.png", b"JFIF", b"IDAT"))


def test_reading_goes_on_once_a_full_disk_has_room_again(api, monkeypatch):
    save_page, failures = Store.save_page, [sqlite3.OperationalError("database or disk is full")]

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        save_page(*arguments)

    monkeypatch.setattr(Store, "save_page", failing_once)
    assert len(add(api)) == 3
    assert not failures


def test_no_table_is_given_while_a_file_is_unread(api, monkeypatch):
    read_picture, answers = Reader.read_picture, []

    def asking_first(*arguments):
        answers.append(api.get("readings.csv").status_code)
        return read_picture(*arguments)

    monkeypatch.setattr(Reader, "read_picture", asking_first)
    add(api)
    assert answers == [409]
