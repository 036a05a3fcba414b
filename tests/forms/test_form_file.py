import tomllib

import numpy as np
import pytest
from forms.example import png

from inkgrad.forms import Form, FormError, FormReader

FILES = {
    "p.png": png(np.full((200, 300), 255, np.uint8)),
    "ids.csv": b"id,name\n0522,Ann\n1234,Bo\n",
    "two.csv": b"first,second\n12345,67890\n23456,78901\n",
}
START = 'picture = "p.png"\n[[field]]\nname = "a"\nbox = [0, 0, 50, 50]\n[[field]]\nname = "b"\n'
BOX = "box = [60, 0, 110, 50]\n"


@pytest.mark.parametrize(
    "rest, cause",
    [
        ("", "needs a box"),
        ("box = [60, 0, 110]", "four numbers"),
        ("box = [60, 0, 50, 50]", "right must be"),
        ("box = [60, 0, 400, 50]", "300 x 200"),
        ("box = [60, 0, nan, 50]", "four numbers"),
        ("box = [0, 0, 50, 50]", "same box as 'a'"),
        ("box = [60, 0, 110, 50\nmin = 1", "not valid TOML"),
        (BOX + "pattern = ####", "not valid TOML"),
        (BOX + 'patern = "##"', "did you mean pattern"),
        (BOX + 'pattern = "AB#"', "cannot use the pattern"),
        (BOX + "pattern = 8", "in quotes"),
        (BOX + "min = 5\nmax = 1", "more than max"),
        (BOX + 'max = "10"', "without quotes"),
        (BOX + "step = 0", "more than 0"),
        (BOX + 'choices = "gone.csv"', "gone.csv"),
        (BOX + 'choices = "two.csv"', 'column = "...": first, second'),
        (BOX + 'choices = "ids.csv"\npattern = "###"', "none of its choices"),
        (BOX + 'column = "id"', "there is none"),
        (BOX + 'checks = ["a = b"]', "before the first"),
    ],
)
def test_a_mistake_is_named_with_its_field(rest, cause):
    with pytest.raises(FormError, match="field 'b'") as caught:
        Form.from_toml(START + rest, FILES)
    assert cause in str(caught.value) and caught.value.field == "b"


@pytest.mark.parametrize(
    "check, cause",
    [
        ("a = c", "no field 'c'"),
        ("a = 2 * b", "only add and subtract"),
        ("a + b", "one = sign"),
        ("a = b = 3", "one = sign"),
        ("a = (b + 1", "brackets"),
        ("a = b +", "is missing"),
        ("a = b 1", "missing before"),
        ("1 = 1", "no field"),
        ("a = __import__('os').getcwd()", "no field '__import__'"),
    ],
)
def test_a_bad_check_is_quoted(check, cause):
    with pytest.raises(FormError) as caught:
        Form.from_toml(f'checks = ["{check}"]\n' + START + BOX, FILES)
    assert cause in str(caught.value) and caught.value.check == check


def test_a_form_is_written_as_it_was_given():
    keys = {
        "picture": "p.png",
        "checks": ['[Größe "x"] = b-2 - (b-2 - 0.5) + b-2'],
        "field": [
            {"name": 'Größe "x"', "box": [0, 0, 50, 50], "pattern": "####", "choices": "ids.csv", "column": "id"},
            {"name": "b-2", "box": [60, 0, 110, 50], "min": 0, "max": 7.5, "step": 0.5},
        ],
    }
    form = Form.from_dict(keys, FILES)
    assert tomllib.loads(form.to_toml()) == keys
    assert form.checks[0].fields == {'Größe "x"': 1, "b-2": -1}
    assert form.columns == ['Größe "x"', "name", "b-2"]


def test_files_are_found_beside_a_form_that_notepad_saved(tmp_path):
    (tmp_path / "p.png").write_bytes(FILES["p.png"])
    (tmp_path / "f.toml").write_text(START + BOX, "utf-8-sig", newline="\r\n")
    assert Form.open(tmp_path / "f.toml").size == (300, 200)
    with pytest.raises(FormError, match="TOML text"):
        Form.open(tmp_path / "p.png")


def test_a_picture_with_nothing_to_align_by_is_refused():
    with pytest.raises(FormError, match="too little print"):
        FormReader(Form.from_toml(START + BOX, FILES))
