import datetime
import io

import openpyxl
import pytest

from inkgrad.errors import DataError
from inkgrad.reader import Choices
from inkgrad.reader.labels_csv import read_labels
from inkgrad.reader.roster import ColumnChoiceError, RosterWarning, parse_roster, read_roster


@pytest.mark.parametrize(
    ("text", "column", "entries"),
    [
        ("39,58\n12,50\n7\n100\n45\n", "", "39,58 12,50 7 100 45"),
        ("39,58\n12,50\n", "", "39,58 12,50"),
        ("Betrag\n1.239,58\n12,50\n", "Betrag", "1.239,58 12,50"),
        ("2048 1234\n3141 5926\n", "", "20481234 31415926"),
        ("Student number\n0071\n", "Student number", "0071"),
        ('id,name,year\n="05221859",Ann,2\n"=""00415926""",Bob,3\n', "id", "05221859 00415926"),
        (",name,badge\n0,Ann,500\n1,Bo,600\n", "badge", "500 600"),
        ("Class list,,\nYear:,2024,\n,,\nfirst,last,badge\nAnn,Lee,500\nBo,Ng,600\n", "badge", "500 600"),
        ("sep=;\nname;amount\nLee, Tom;39,58\nNg, Bo;12,50\n", "amount", "39,58 12,50"),
        ("tags,badge\na;b,500\nc;d,600\n", "badge", "500 600"),
        ("id,\n4071,\n4072,\n", "id", "4071 4072"),
        ("Ann,500\nBo,600\n", "2", "500 600"),
        ("20481234 Ann\n31415926 Bo\n", "1", "20481234 31415926"),
        ("name,mail,badge\nAnn,20481234@u.ie,500\nBo,31415926@u.ie,600\n", "badge", "500 600"),
    ],
)
def test_a_roster_gives_its_entries_and_names_its_column(text, column, entries):
    roster = parse_roster(text)
    assert (roster.column, list(roster), roster.problems) == (column, entries.split(), ())


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("20481234 7\n31415926 9\n", ("1", "2")),
        ("20481234,7\n31415926,9\n", ("1", "2")),
        ("id,name,badge\n1,Ann,500\n2,Bo,600\n", ("id", "badge")),
        ("Room no,candidate\n10123,4071\n10124,4072\n", ("Room no", "candidate")),
        ("student,name,year\nS20481234,Ann,2\nS31415926,Bob,3\n", ("student", "year")),
        ("course id,student\n10123,4071\n10123,4072\n", ("course id", "student")),
    ],
)
def test_no_column_is_guessed_between_candidates(text, candidates):
    with pytest.raises(ColumnChoiceError) as caught:
        parse_roster(text)
    assert caught.value.candidates == candidates
    assert parse_roster(text, candidates[1]).column == candidates[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,id\nAnn,20481234\nLee, Tom,31415926\nBo,27182818\n", "row 3 has 3 cells"),
        ("name,id\nLee, Tom,31415926\nNg, Bo,27182818\n", "row 2 has 3 cells"),
        ("name,id,note\nAnn,1,\nLee, Tom,2,\n", "row 3 has 4 cells"),
        ("name,id\nAnn,20481234\nBo\n", "row 3 has 1 cell"),
        ('name,id\n"Ann,20481234\nBo,27182818\n', "row 2 has a stray quote"),
        ("id,name,year\n2.04812E+11,Ann,2\n3.14159E+11,Bob,3\n", r"row 2: .* rounded a number to 2\.04812E\+11"),
        ("2,04812E+11\n3,1E+11\n", "row 1: a spreadsheet has rounded"),
        ("id,name,year\nS20481234,Ann,2\nS31415926,Bob,3\n", "'id' holds no plain numbers; row 2"),
    ],
)
def test_a_roster_that_would_be_misread_is_refused(text, message):
    with pytest.raises(DataError, match=message):
        parse_roster(text)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("2O481234\n500\n600\n", 1),
        ("Ann,n/a\nBo,500\nCy,600\n", 1),
        ("id\nn/a\n500\n600\n", 2),
        ("a,b\nAnn,\nBo,500\nCy,600\n", 2),
    ],
)
def test_an_odd_entry_is_reported_and_is_no_heading(text, row):
    with pytest.warns(RosterWarning, match=f"row {row} cannot be used"):
        assert list(Choices.from_text(text).roster) == ["500", "600"]


def test_the_other_columns_go_with_each_entry():
    roster = parse_roster("name,badge\nAnn,500\nBo,600\nCy,600\n")
    assert [roster.details(entry)["name"] for entry in ("500", "600", "700")] == ["Ann", "Bo / Cy", ""]


def test_a_workbook_is_read_as_it_is_shown():
    book = openpyxl.Workbook()
    rows = [["Class 4b"], [], ["Name", "Badge"], ["Zoë", 522], ["Bo", 204812345678], ["Cy", 12.5], ["Di", "007"]]
    for row in [*rows, ["Ed", datetime.datetime(2024, 3, 4)]]:
        book.active.append(row)
    book.active["B4"].number_format, book.active["B6"].number_format = "0000", "#,##0.00"
    book.save(file := io.BytesIO())
    roster = read_roster(file.getvalue())
    assert list(roster) == ["0522", "204812345678", "12.50", "007"] and roster.details("0522") == {"Name": "Zoë"}
    assert "row 8" in roster.warning()
    with pytest.raises(DataError, match="damaged"):
        read_roster(file.getvalue()[:900])


@pytest.fixture
def labels(tmp_path):
    def write_and_read(text):
        (tmp_path / "labels.csv").write_text(text)
        return read_labels(tmp_path / "labels.csv")

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        'file,text\na.png,"39,58"\nb.png,="0522"\nc.png,1|2\n',
        'My pictures\n\nText;File;note\n39,58;a.png;\n\'0522;b.png;x\n"1\n2";c.png;\n',
    ],
)
def test_labels_as_people_save_them(labels, text):
    assert labels(text) == [("a.png", ["39,58"]), ("b.png", ["0522"]), ("c.png", ["1", "2"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,text\na.png,39,58\n", "row 2 has 3 cells"),
        ("file,text,note\na.png,39,58,\n", "row 2 has 4 cells"),
        ("file,text,\na.png,39,58\nb.png,7,\n", "row 2 has 58 under no heading"),
        ("file,text\na.png,7\nb.png\n", "row 3 has 1 cell"),
        ("file,text\na.png,2.04812E+11\n", "rounded"),
    ],
)
def test_a_label_is_never_cut(labels, text, message):
    with pytest.raises(DataError, match=message):
        labels(text)


def test_names_in_another_encoding_are_refused_and_not_broken(tmp_path):
    with pytest.raises(DataError, match="CSV UTF-8"):
        read_roster("Name;ID\nZoë;2038\nAl;5596\n".encode("cp1252"))
    (tmp_path / "labels.csv").write_text("file,text\nzoë.png,12\n", "cp1252")
    with pytest.raises(DataError, match="CSV UTF-8"):
        read_labels(tmp_path / "labels.csv")
