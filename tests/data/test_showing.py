import json

import numpy as np
from typer.testing import CliRunner

from inkgrad.cli.app import app
from inkgrad.cli.drawing import draw_images


def test_each_character_draws_two_pixels_whatever_the_polarity():
    image = np.array([[0, 0, 0, 0, 0], [0, 9, 9, 0, 0], [0, 9, 0, 9, 0], [0, 9, 0, 0, 0]], np.uint8)
    for pixels in (image, 255 - image):
        assert draw_images(pixels[None], ["seven"], encoding="utf-8") == " ▄▄\n █ ▀\nseven"
    assert draw_images(image[None], ["fünf!"], encoding="ascii") == ' ..\n # "\nf?nf!'
    assert draw_images(image[None], ["\x1b[2J!"], encoding="utf-8").endswith("?[2J!")


def test_images_wrap_to_the_width(digits):
    lines = draw_images(digits[0][:10], [f"{n}\nok" for n in range(10)], width=50).split("\n")
    assert max(map(len, lines)) <= 50
    assert [line.split() for line in lines[7::9]] == [[*"012"], [*"345"], [*"678"], ["9"]]


def test_the_data_command_shows_what_it_found(tmp_path, digits):
    x, y = digits
    np.savetxt(tmp_path / "digits.csv", np.c_[x.reshape(60, -1), y], "%d", ",")
    shown = CliRunner().invoke(app, ["data", str(tmp_path / "digits.csv")]).output
    assert "digits.csv: CSV" in shown and "no labelled test split" in shown
    assert "60 samples of 28 x 28 uint8, values 0 to 255, labels from column 785" in shown
    assert shown.split()[-5:] == [str(label) for label in y[:5]]
    summary = json.loads(CliRunner().invoke(app, ["data", str(tmp_path), "--json"]).output)
    assert summary["splits"]["train"]["counts"] == {str(label): int((y == label).sum()) for label in set(y)}
