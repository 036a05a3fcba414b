import csv
import io

import numpy as np
import openpyxl
import pytest
from forms.example import png, sheet

from inkgrad import forms
from inkgrad.forms import Sheet, TableNumber, TableReading
from inkgrad.reader import Number, Reading


def workbook(write, *arguments, **options):
    write(*arguments, content := io.BytesIO(), **options)
    return openpyxl.load_workbook(content)


@pytest.mark.parametrize(
    "text, decimal, value",
    [
        ("12", None, 12), ("0", None, 0), ("2½", None, 2.5), ("39,58", None, 39.58), ("-0.5", None, -0.5),
        ("0522", None, "0522"), ("204812000123", None, "204812000123"), ("1/2/23", None, "1/2/23"),
        ("-3-4", None, "-3-4"), ("1,250", None, "1,250"), ("1,250", ",", 1.25), ("1,250", ".", 1250),
    ],
)  # fmt: skip
def test_quantities_are_numbers_and_the_rest_stays_text(text, decimal, value):
    book = workbook(forms.write_readings_xlsx, [Reading([Number(text, 1.0)], file="=1+1\x01.png")], decimal=decimal)
    cells = {heading.value: cell for heading, cell in zip(*book.active.rows, strict=True)}
    assert cells["text"].value == value and cells["text"].data_type == ("s" if isinstance(value, str) else "n")
    assert (cells["file"].value, cells["file"].data_type) == ("=1+1\\x01.png", "s")


def pile(form):
    good, bad = sheet("204817", "8", "0", "", "½", "8½"), sheet("047392", "1", "2", "3", "4", "11", file="b.jpg")
    hidden = sheet("204817", "1", "", "3", "4", "11", file="c.jpg")
    hidden.fields["q2"].flags = ["out-of-frame"]
    bad.fields["total"].crop = png(np.zeros((30, 80), np.uint8))
    forms.flag_checks(form, bad)
    return [good, bad, hidden, Sheet(file="d.jpg", error="another form")]


def test_a_workbook_has_a_row_a_page_with_its_doubts_coloured_and_shown(form):
    book = workbook(forms.write_sheets_xlsx, form, pile(form))
    assert book.sheetnames == ["Forms", "Review", "Roster"]
    assert [row[:10] for row in book["Forms"].values] == [
        ("file", "page", "student", "name", "q1", "q2", "q3", "q4", "total", "review"),
        ("a.jpg", 1, "204817", "Ada Okafor", 8, 0, None, 0.5, 8.5, "no"),
        ("b.jpg", 1, "047392", "José Núñez", 1, 2, 3, 4, 11, "yes"),
        ("c.jpg", 1, "204817", "Ada Okafor", 1, "?", 3, 4, 11, "yes"),
        ("d.jpg", 1, *[None] * 7, "yes"),
    ]
    coloured = [cell.coordinate for row in book["Forms"].iter_rows(2) for cell in row if cell.fill.fill_type]
    review = list(book["Review"].values)[1:]
    assert coloured == [row[0] for row in review] == ["E3", "F3", "G3", "H3", "I3", "F4", "J5"]
    assert "11 is not 10" in review[4][-1]
    assert [image.anchor._from.row for image in book["Review"]._images] == [5]
    assert list(book["Roster"].values)[1:3] == [
        ("student", "204817 (Ada Okafor)", "doubled", "a.jpg, c.jpg"),
        ("student", "315926 (Mei Tanaka)", "absent", None),
    ]


def test_csv_tells_empty_from_zero_and_from_unread(form):
    forms.write_sheets_csv(form, pile(form), text := io.StringIO())
    rows = list(csv.DictReader(io.StringIO(text.getvalue())))
    assert (rows[0]["q2"], rows[0]["q3"], rows[2]["q2"]) == ("0", "", "?")
    assert (rows[2]["flags"], rows[3]["error"]) == ("q2: out-of-frame", "another form")


def test_a_table_is_written_as_its_grid():
    numbers = [TableNumber("7", 1.0, row=1, column=2), TableNumber("2½", 0.5, flags=["unsure"], row=3, column=1)]
    reading = TableReading(numbers, file="t.png", cells=[[[(0, 0, 1, 1)] * 3] * 3])
    forms.write_tables_csv([reading], text := io.StringIO())
    assert text.getvalue() == ",7,\n,,\n2½,,\n"
    book = workbook(forms.write_tables_xlsx, [reading])
    assert (book.active["B1"].value, book.active["A3"].value, book["Review"]["A2"].value) == (7, 2.5, "A3")
    assert TableReading.from_dict(reading.to_dict()) == reading


def test_sheets_come_back_from_json(form):
    assert [Sheet.from_dict(page.to_dict()) for page in pile(form)] == pile(form)
