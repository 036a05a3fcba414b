import cv2
import numpy as np
import pytest
from forms.example import draw
from PIL import Image, ImageDraw, ImageFont

import inkgrad
from inkgrad.data.pictures import open_pages
from inkgrad.forms import grids, propose_fields
from inkgrad.forms.columns import blocks, column_of_each, row_of_each

GRID = [
    ["", "2019", "2020", "2021"],
    ["47", "3", "", "85"],
    ["", "", "", ""],
    ["206", "", "59", "4"],
    ["8", "72", "30", ""],
]


def table(grid, level=range(6), upright=range(5)):
    """The first row is printed, and the rest handwritten."""
    sheet, rng = Image.new("RGB", (900, 620), "white"), np.random.default_rng(0)
    for column, text in enumerate(grid[0]):
        ImageDraw.Draw(sheet).text((180 + 180 * column, 120), text, "black", ImageFont.load_default(36), "mm")
    sheet = np.array(sheet)
    for row, column in np.ndindex(len(grid) - 1, 4):
        if text := grid[row + 1][column]:
            draw.write(sheet, text, 180 + 180 * column + rng.normal(0, 8), 210 + 90 * row, rng, height=40)
    for row in level:
        cv2.line(sheet, (90, 75 + 90 * row), (810, 75 + 90 * row), (0, 0, 0), 2)
    for column in upright:
        cv2.line(sheet, (90 + 180 * column, 75), (90 + 180 * column, 75 + 90 * len(grid)), (0, 0, 0), 2)
    return sheet


def read(page):
    (grid,) = grids(inkgrad.read(page, table=True))
    return [[number.text if number else "" for number in row] for row in grid]


@pytest.mark.parametrize("degrees", [3, -20])
def test_a_ruled_table_keeps_its_empty_cells_and_printed_keys(degrees):
    assert read(draw.photographed(table(GRID), degrees=degrees, zoom=1)) == GRID


@pytest.mark.parametrize(
    "level, upright", [((), ()), ((0, 1, 4), range(5)), (range(1, 4), range(1, 4)), (range(5), ())],
    ids=["no rules", "a ledger", "no border", "lined paper"],
)  # fmt: skip
def test_rows_and_columns_need_no_rules(level, upright):
    grid = [row for row in GRID if any(row)]
    assert read(draw.photographed(table(grid, level, upright), 1, zoom=1)) == grid


@pytest.mark.parametrize("seed", range(20))
def test_drifting_columns_and_sloping_rows_are_followed(seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.nonzero((rng.random((14, 6)) < 0.75) | np.eye(14, 6, dtype=bool) | (np.arange(6) == 2))
    x = 170 * columns + rng.uniform(-6, 6) * rows + rng.normal(0, 7, len(rows))
    y = 55 * rows + rng.uniform(-12, 12) * columns + rng.normal(0, 4, len(rows))
    widths = 22 * rng.integers(1, 5, len(rows))
    left = x - widths * rng.choice([0, 0.5, 1])
    boxes = np.stack([left, y, left + widths, y + 32], axis=1)
    assert len(blocks(boxes)) == 1
    assert column_of_each(boxes).tolist() == columns.tolist()
    assert row_of_each(boxes, columns).tolist() == rows.tolist()


def test_a_fragment_between_two_rows_starts_no_row():
    rows, columns = np.indices((6, 4)).reshape(2, -1)
    corners = np.stack([150 * columns, 80 * rows], axis=1)
    boxes = np.vstack([np.hstack([corners, corners + np.array([90, 40])]), [(200, 210, 210, 230)]])
    assert row_of_each(boxes, np.append(columns, 1))[:-1].tolist() == rows.tolist()


@pytest.mark.parametrize("sheet", [draw.blank, lambda: draw.filled(draw.COPIES[0])], ids=["blank", "filled"])
def test_the_fields_of_a_sheet_are_proposed(sheet):
    proposed = np.array(propose_fields(next(open_pages(sheet(), colour=True))))
    for box in draw.BOXES.values():
        assert np.abs(proposed - box).max(axis=1).min() <= 3
