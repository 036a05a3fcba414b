import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inkgrad import datasets
from inkgrad.data.formats import delimited
from inkgrad.errors import DataError

HEADER = ["label", *(f"pixel{i}" for i in range(784))]


@pytest.fixture(autouse=True)
def many_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 9000)


@pytest.fixture
def rows(digits):
    return [[str(label), *map(str, image.ravel())] for image, label in zip(*digits, strict=True)]


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        (tmp_path / "digits.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return datasets.load(tmp_path / "digits.csv", valid=0)

    return write_and_load


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def last(rows):
    return [[*row[1:], row[0]] for row in rows]


def indexed(rows, start=0):
    return [[str(number), *row] for number, row in enumerate(rows, start)]


def scaled(rows, spell):
    return [[row[0], *(spell(int(cell) / 255) for cell in row[1:])] for row in rows]


SAVED = {
    "kaggle": lambda rows: text([HEADER, *rows]),
    "no header": text,
    "no header, label last": lambda rows: text(last(rows)),
    "openml": lambda rows: text([[*(f"pixel{i + 1}" for i in range(784)), "class"], *last(rows)]),
    "1x1": lambda rows: text([["label", *(f"{r}x{c}" for r in range(1, 29) for c in range(1, 29))], *rows]),
    "another word for label": lambda rows: text([["Ziffer", *HEADER[1:]], *rows]),
    "R's names": lambda rows: text([[f"V{column + 1}" for column in range(785)], *last(rows)]),
    "upper case": lambda rows: text([HEADER, *rows]).upper(),
    "semicolons": lambda rows: text([HEADER, *rows], ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "spaces after commas": lambda rows: text([HEADER, *rows], ", "),
    "bom and crlf": lambda rows: "\ufeff" + text([HEADER, *rows], end="\r\n"),
    "no last newline": lambda rows: text(rows).rstrip(),
    "title": lambda rows: "Digits; exported 2024, by me\n\n" + text([HEADER, *rows]),
    "padded title, no header": lambda rows: text([["Digits", *[""] * 784], *rows]),
    "empty rows": lambda rows: text([[], HEADER, *rows[:9], [""] * 785, *rows[9:50], [], *rows[50:], []]),
    "trailing separator": lambda rows: text([HEADER, *rows], end=",\n"),
    "index": lambda rows: text([["", *HEADER], *indexed(rows, 990)]),
    "id": lambda rows: text([["Id", *HEADER], *indexed(rows, 1)]),
    "index, no header": lambda rows: text(indexed(rows)),
    "pandas with no names": lambda rows: text([["", *map(str, range(785))], *indexed(last(rows))]),
    "pandas with one name": lambda rows: text([[*map(str, range(784)), "label"], *last(rows)]),
    "columns sorted as text": lambda rows: text(np.array([HEADER, *rows])[:, np.argsort(HEADER)]),
    "remarks": lambda rows: text([[*HEADER, "Usage"], *([*row, "public"] for row in rows)]),
    "quoted": lambda rows: text([[f'"{cell}"' for cell in row] for row in [HEADER, *rows]]),
    "padded labels": lambda rows: text([HEADER, *([f"0{row[0]}", *row[1:]] for row in rows), []]),
    "0-1, label last": lambda rows: text(last(scaled(rows, repr))),
    "0-1": lambda rows: text([HEADER, *scaled(rows, repr)]),
    "decimal commas": lambda rows: text(scaled(rows, lambda value: f"{value:.4f}".replace(".", ",")), ";"),
    "savetxt": lambda rows: text([[f"{int(cell):.6e}" for cell in row] for row in rows], " "),
    "gzipped": lambda rows: gzip.compress(text(rows).encode(), 1),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved_a_file_gives_the_same_digits(load, rows, digits, assert_holds, way):
    assert_holds(load(SAVED[way](rows)), *digits)


@pytest.mark.parametrize("arrange", [list, last])
def test_text_labels_with_no_header(load, rows, digits, assert_holds, arrange):
    names = [f"class {row[0]}" for row in rows]
    assert_holds(load(text(arrange([[n, *row[1:]] for n, row in zip(names, rows, strict=True)]))), digits[0], names)


def test_the_label_is_found_beside_noisy_paper(load, digits, assert_holds):
    x, y = np.random.default_rng(0).integers(200, 256, (60, 12, 12), np.uint8), digits[1] % 4 + 1
    assert_holds(load(text(np.c_[x.reshape(60, -1), y].astype(str))), x, y)


def test_a_table_that_is_not_pictures_keeps_its_values(load, assert_holds):
    x = np.array([[5.1, -3], [4.9, 1000]], np.float32)
    assert_holds(load("length,width,species\n5.1,-3,setosa\n4.9,1000,a b\n"), x, ["setosa", "a b"])
    assert_holds(load("5.1,-3,1\n4.9,1000,2\n"), x, [1, 2])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 12) | st.integers(0, 20_000)] * 3), min_size=1, max_size=5))
def test_whole_numbers_of_any_length_are_parsed_exactly(tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / "whole.csv"
    path.write_text(text([["a", "b", "label"], *([str(cell) for cell in row] for row in table)]))
    samples = delimited.read_csv(path)
    assert np.c_[samples.x, samples.labels.astype(int)].tolist() == [list(row) for row in table]


@pytest.mark.parametrize("row", [0, 45])
@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (300, "12a", r"column 301 \(pixel299\): '12a' is not"),
        (300, "", r"column 301 \(pixel299\): the cell is empty"),
        (300, "NaN", r"column 301 \(pixel299\): 'nan' is not"),
        (0, "?", r"column 1 \(label\): '\?' is not"),
        (0, "inf", r"column 1 \(label\): 'inf' is not"),
        (0, "", r"column 1 \(label\): the cell is empty"),
        (784, "", r"column 785 \(pixel783\): the cell is empty"),
        (5, "1,5", "has 786 cells, where the header has 785"),
    ],
)
def test_a_bad_cell_is_named_by_row_and_column(load, rows, row, column, cell, message):
    rows[row][column] = cell
    with pytest.raises(DataError, match=rf"digits\.csv: row {row + 3},? {message}"):
        load(text([HEADER, [], *rows]))


@pytest.mark.parametrize("arrange", [list, last])
@pytest.mark.parametrize("blank", ["", "?"])
def test_a_label_column_that_is_still_blank_can_be_predicted(tmp_path, rows, digits, arrange, blank):
    (tmp_path / "new.csv").write_text(text(arrange([HEADER, *([blank, *row[1:]] for row in rows)])))
    np.testing.assert_array_equal(datasets.for_prediction(tmp_path / "new.csv").x, digits[0])
    with pytest.raises(DataError, match="no labels"):
        datasets.load(tmp_path / "new.csv")


def test_a_tables_columns_are_matched_by_name(tmp_path):
    (tmp_path / "train.csv").write_text("length,width,label\n1,2,a\n3,4,b\n")
    (tmp_path / "test.csv").write_text("label,Width,length\na,6,5\n")
    assert datasets.load(tmp_path, valid=0).test.x.tolist() == [[5, 6]]
    assert datasets.for_prediction(tmp_path, columns=["length", "width"]).x.tolist() == [[5, 6]]
    with pytest.raises(DataError, match="lacks the column 'height'"):
        datasets.for_evaluation(tmp_path, ["a", "b"], columns=["length", "height"])


def test_a_bad_first_row_is_not_taken_for_a_header(load, rows):
    rows[0][1] = "oops"
    with pytest.raises(DataError, match="row 1, column 2: 'oops'"):
        load(text(rows))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("a,b,label\n", "no rows of data"),
        ("1,5,0\n0,7,1\n", "first column or the last; add a header"),
        ("label,class,a\n1,2,3\n", "label and class both look like the label"),
        ("a,label\n1,cat\n2,Cat\n", "differ only in case"),
        ("a,label\n1,cat\n2,cat.\n", "spell them alike"),
        ("a,b,c,kind,remark\n1,2,3,cat,seen\n", "kind and remark hold text"),
        ("a,b,c,d,kind\nn/a,2,3,4,cat\n1,2,3,4,dog\n", r"row 2, column 1 \(a\): 'n/a'"),
        ("a,b\n1,2\n", "has no labels"),
        ("a;b;label\n1.234;0,5;1\n", "row 2, column 2"),
        ("a,label\n1,x\n".encode("utf-16"), "not UTF-8"),
        ("<!DOCTYPE html><p>Sign in", "a web page"),
    ],
)
def test_what_is_ambiguous_or_no_table_says_why(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("name", "values", "kept"),
    [
        ("NO", [row * 37 % 11 * 1.7 for row in range(20)], True),
        ("NO", [row * 3 for row in range(20)], True),
        ("index", [row % 7 for row in range(20)], True),
        ("ID", [row + 0.5 for row in range(20)], True),
        ("No.", list(range(1, 21)), False),
        ("id", [row * 7919 % 1000 for row in range(20)], False),
        ("id", [f"p{row}" for row in range(20)], False),
        ("", [*range(12), *range(8)], False),
    ],
)
def test_a_column_is_dropped_as_an_index_only_if_its_values_are_one(load, name, values, kept):
    data = load(f"a,{name},b,label\n" + "".join(f"-1,{value},-2,{row % 2}\n" for row, value in enumerate(values)))
    np.testing.assert_allclose(data.train.x, [[-1, *[value] * kept, -2] for value in values], 1e-6)


def test_labels_are_the_same_whichever_block_they_fall_in(load):
    labels = ["07"] * 3000 + ["1.1", "1.10", "7", "cat"] * 900
    data = load("a,label\n" + "".join(f"1,{label}\n" for label in labels))
    assert [data.classes[y] for y in data.train.y] == [label.lstrip("0") for label in labels]
    targets = np.arange(3000) / 8
    np.testing.assert_array_equal(load("a,label\n" + "".join(f"1,{y:g}\n" for y in targets)).train.y, targets)


def test_a_feature_that_happens_to_count_the_rows_of_a_new_file_is_used(tmp_path):
    (tmp_path / "new.csv").write_text("co,no\n0.5,3\n")
    assert datasets.for_prediction(tmp_path / "new.csv", columns=["no", "co"]).x.tolist() == [[3, 0.5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,label\n1,2,3,4\n5,6,7,8\n", "row 2 has 4 cells"),
        ("a,b,c,label\n1,2,3\n5,6,7\n", "row 2 has 3 cells"),
        ("a,b,label,\n" + "1,2,3,\n" * 40 + "1,2,3,4\n", "row 42 has 4 cells"),
        ("a,b,label\n" + "1,2,cat\n" * 40 + '1,2,"dog\n3,4,cat\n', "row 42 has a stray quote"),
        ("a;b;label\n" + "0,5;1;x\n" * 1200 + "1;1;x\n" * 4000 + "1.234;1;y\n", "decimal points and others"),
        ("a\tb\tlabel\n1,234\t2\tx\n", "row 2, column 1.*thousands"),
    ],
    ids=range(6),
)
def test_no_row_is_cut_skipped_or_read_two_ways(load, content, message):
    with pytest.raises(DataError, match=message):
        load(content)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("labels.csv", b"file;text\na.png;04217\nb.png;12\n", r"\(file\) names picture files.*train reader"),
        ("train.csv", b"image_id,label\na.JPG,cat\nb.JPG,dog\n", "names picture files.*a folder for each class"),
        ("train.csv", b"name,age,label\nAl,3,cat\nBo,4,dog\n", r"\(name\) does not hold numbers.*head it 'id'"),
        ("train.xlsx", b"PK\x03\x04", "is a workbook; save its sheet as 'CSV UTF-8'"),
    ],
)
def test_what_is_no_table_of_samples_is_refused_with_a_remedy(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        datasets.inspect(tmp_path / name)


def test_a_models_input_is_never_taken_for_the_label(tmp_path):
    (file := tmp_path / "new.csv").write_text("y,heat\n95,20\n")
    assert datasets.for_prediction(file, columns=("heat", "y")).x.tolist() == [[20, 95]]
    file.write_text("heat,wet,wind\n20,95%,3\n")
    with pytest.raises(DataError, match=r"row 2, column 2 \(wet\): '95%' is not a usable number"):
        datasets.for_prediction(file, columns=("heat", "wet", "wind"))
