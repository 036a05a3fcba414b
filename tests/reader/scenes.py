"""The kinds of picture that people bring. Each scene takes a seed and gives a picture and its text."""

import cv2
import numpy as np
from reader.drawn import page, printed, ruled, scanned, turned, written

ROWS = ["4071", "3958", "2630"]
SCENES = {}


def scene(function):
    SCENES[function.__name__] = function
    return function


def rows(seed, width=640, height=480, **style):
    placed = [(written(text, seed=seed + row, **style), 200, 110 + 90 * row) for row, text in enumerate(ROWS)]
    return page(width, height, *placed), "\n".join(ROWS)


@scene
def light_on_dark(seed):
    ink, text = rows(seed)
    return 255 - scanned(ink, paper=215, noise=4), text


@scene
def hard_shadow(seed):
    ink, text = rows(seed, pen=3)
    y, x = np.indices(ink.shape)
    light = cv2.GaussianBlur(np.where(x + 0.4 * y > 340, 90.0, 220.0), None, 4)
    return scanned(ink, paper=light, contrast=0.6, noise=3), text


@scene
def faint_pencil(seed):
    ink, text = rows(seed, pen=2)
    return scanned(ink, paper=170, contrast=0.18, noise=2.5), text


@scene
def ruled_paper_with_margin(seed):
    ink, text = rows(seed, pen=3)
    return scanned(turned(ruled(ink, [90], range(23, 480, 45), shade=0.55), 2), noise=3), text


@scene
def squared_paper(seed):
    ink, text = rows(seed, pen=3)
    return scanned(ruled(ink, range(7, 640, 25), range(11, 480, 25), shade=0.4, thickness=1), noise=3), text


@scene
def small_number_on_a_ruled_page(seed):
    ink = page(1500, 2000, (written("5208", height=30, pen=3, seed=seed), 700, 915))
    return scanned(ruled(ink, [160], range(50, 2000, 60), shade=0.5), noise=3), "5208"


@scene
def table(seed):
    cells = [["12", "305", "7"], ["48", "9.5", "660"]]
    placed = [
        (written(text, height=32, pen=3, seed=seed + x + 3 * y), 60 + 170 * x, 62 + 70 * y)
        for y, row in enumerate(cells)
        for x, text in enumerate(row)
    ]
    ink = ruled(page(620, 300, *placed), [40, 210, 380, 550], [50, 120, 190, 260], inside=True)
    return scanned(turned(ink, 1.5), noise=3), "12 305 7\n48 9.5 660"


@scene
def one_digit_to_a_box(seed):
    placed = [(written(digit, height=34, pen=3, seed=seed + x), 36 + 52 * x, 36) for x, digit in enumerate("2071596")]
    return scanned(ruled(page(480, 120, *placed), range(30, 447, 52), [30, 90], inside=True), noise=3), "2071596"


@scene
def separate_boxes(seed):
    ink = page(
        330, 120, *[(written(digit, height=34, seed=seed + x), 36 + 64 * x, 36) for x, digit in enumerate("8143")]
    )
    for x in range(4):
        ink = ruled(ink, [30 + 64 * x, 84 + 64 * x], [28, 92], inside=True)
    return scanned(ink), "8143"


@scene
def small_number_in_a_large_cell(seed):
    ink = page(420, 170, (written("27", height=24, pen=2, seed=seed), 250, 90))
    return scanned(ruled(ink, [5, 413], [6, 163], thickness=3), noise=3), "27"


@scene
def cell_cropped_through_its_walls(seed):
    ink = page(200, 70, (written("64", height=34, pen=3, seed=seed), 60, 10))
    return scanned(ruled(ink, [3], [66]), noise=3), "64"


@scene
def underlined(seed):
    ink = page(300, 160, (written("350", pen=3, seed=seed), 80, 40))
    return scanned(cv2.line(ink, (70, 97), (215, 94), 1, 2), noise=3), "350"


@scene
def circled(seed):
    ink = page(300, 220, (written("85", pen=3, seed=seed), 105, 82))
    return scanned(cv2.ellipse(ink, (150, 110), (75, 55), 10, 0, 360, 1, 2), noise=3), "85"


@scene
def scanner_border(seed):
    ink, text = rows(seed, pen=3)
    grey = scanned(ink, contrast=0.5, noise=3)
    black = np.random.default_rng(seed).integers(0, 18, grey.shape)
    grey[:, :40], grey[-7:], grey[:, -5:] = black[:, :40], black[-7:], black[:, -5:]
    return grey, text


@scene
def sheet_on_a_desk(seed):
    ink, text = rows(seed, pen=3)
    rng = np.random.default_rng(seed)
    wood = 85 + 14 * cv2.resize(rng.normal(size=(260, 30)), (1100, 900), interpolation=cv2.INTER_CUBIC)
    sheet = turned(np.pad(scanned(ink, paper=220, noise=3), ((210, 210), (230, 230))), 6).astype(float)
    covered = turned(np.pad(np.ones(ink.shape), ((210, 210), (230, 230))), 6)
    return (sheet + wood * (1 - covered)).clip(0, 255).astype(np.uint8), text


@scene
def tilted_rows(seed):
    texts = ["40713958", "26305871", "99042365"]
    ink = page(700, 500, *[(written(text, seed=seed + row), 170, 140 + 70 * row) for row, text in enumerate(texts)])
    return scanned(turned(ink, 14 if seed % 2 else -14), noise=3), "\n".join(texts)


@scene
def two_columns(seed):
    placed = [
        (written(text, seed=seed + i), 40 + 500 * (i % 2), 40 + 80 * (i // 2)) for i, text in enumerate([*ROWS, "85"])
    ]
    return scanned(page(800, 240, *placed)), "4071 3958\n2630 85"


@scene
def numbers_of_two_sizes(seed):
    ink = page(
        700,
        420,
        (written("36", height=150, pen=5, seed=seed), 60, 30),
        (written("2094", height=30, seed=seed), 300, 330),
    )
    return scanned(ink, noise=2), "36\n2094"


@scene
def hairline(seed):
    return scanned(np.pad(written("3", height=600, pen=1, seed=seed), 100), paper=255, contrast=1), "3"


@scene
def broad_marker(seed):
    return scanned(np.pad(written("60", height=500, pen=75, gap=7, seed=seed), 60), noise=5), "60"


@scene
def touching(seed):
    return scanned(np.pad(written("20350", gap=-1, seed=seed), 20)), "20350"


@scene
def mnist_itself(seed):
    return (page(28, 28, (written("7", height=20, seed=seed), 2, 0)) * 255).astype(np.uint8), "7"


@scene
def cropped_to_the_ink(seed):
    digit = "7214"[seed % 4]
    ink = written(digit, height=120, pen=5, seed=seed)
    left, top, width, height = cv2.boundingRect((ink > 0.5).astype(np.uint8))
    return scanned(ink[top : top + height, left : left + width]), digit


@scene
def number_after_a_printed_label(seed):
    ink = page(620, 140, (printed("Student number"), 20, 35), (written("40726", pen=3, seed=seed), 350, 40))
    return scanned(ink, noise=2), "40726"


@scene
def pencil_after_a_printed_label(seed):
    number = 0.3 * written("5830", pen=2, seed=seed)
    return scanned(page(620, 140, (printed("Total marks"), 20, 35), (number, 350, 40)), noise=1.5), "5830"


@scene
def faint_digit_beside_a_black_wedge(seed):
    grey = scanned(page(260, 240, (written("3", height=70, pen=3, seed=seed), 80, 70)), contrast=0.3, noise=2)
    return cv2.fillPoly(grey, [np.array([(248, 0), (259, 0), (259, 239), (257, 239)])], 12), "3"


@scene
def strip_of_rough_desk(seed):
    grey = scanned(page(240, 220, (written("706", pen=3, seed=seed), 80, 80)), noise=2)
    grey[:, :22] = cv2.resize(np.random.default_rng(seed).integers(40, 170, (74, 8), np.uint8), (22, 220))
    return grey, "706"


@scene
def fine_tilted_grid(seed):
    ink = page(600, 400, (written("3926", height=60, pen=3, seed=seed), 190, 160))
    grid = turned(ruled(page(800, 600), range(0, 800, 16), range(0, 600, 16), shade=0.4, thickness=1), 4)
    return scanned(np.maximum(ink, grid[100:500, 100:700]), contrast=0.5, noise=4), "3926"


@scene
def dotted_paper(seed):
    ink, text = rows(seed, pen=3)
    dots = page(640, 480)
    dots[9::30, 5::30] = 0.4
    return scanned(np.maximum(ink, cv2.dilate(dots, np.ones((3, 3)))), noise=3), text


@scene
def spiral_notebook(seed):
    ink, text = rows(seed, pen=3)
    for y in range(15, 480, 30):
        cv2.circle(ink, (45, y), 7, 1, -1)
        cv2.ellipse(ink, (20, y), (26, 8), -10, 180, 360, 1, 2)
    return scanned(ruled(ink, [], range(23, 480, 45), shade=0.4), noise=3), text


@scene
def pen_lying_on_the_page(seed):
    ink, text = rows(seed, pen=3)
    return scanned(cv2.line(ink, (520, 60), (590, 430), 1, 18), noise=3), text


@scene
def unit_after_the_number(seed):
    return scanned(page(320, 110, (written("25", pen=3, seed=seed), 20, 25), (printed("km"), 115, 22))), "25"


@scene
def a_column_of_single_digits(seed):
    placed = [(written(digit, pen=3, seed=seed + row), 60, 20 + 62 * row) for row, digit in enumerate("31075")]
    return scanned(page(180, 360, *placed), noise=3), "3\n1\n0\n7\n5"


@scene
def close_rows(seed):
    texts = ["407139", "263058", "990423", "187265"]
    ink = page(400, 280, *[(written(text, seed=seed + row), 60, 30 + 45 * row) for row, text in enumerate(texts)])
    return scanned(ink, noise=3), "\n".join(texts)


@scene
def underlined_in_a_cell(seed):
    ink = cv2.line(page(260, 110, (written("18", height=34, pen=3, seed=seed), 90, 25)), (85, 72), (170, 70), 1, 2)
    return scanned(ruled(ink, [4, 254], [5, 104]), noise=3), "18"


@scene
def one_bit_scan(seed):
    ink, text = rows(seed, pen=3)
    return (scanned(ink, noise=32, seed=seed) > 128) * np.uint8(255), text


@scene
def a_lone_one_beside_a_border(seed):
    grey = scanned(page(200, 200, (written("1", height=90, pen=4, seed=seed), 70, 35)), noise=3)
    grey[:, :5] = 20
    return grey, "1"


@scene
def ruler_straight_one(seed):
    ink = page(520, 250, (written("72", height=150, pen=6, gap=6, seed=seed), 150, 20))
    return scanned(cv2.line(ink, (125, 36), (125, 214), 1, 6), paper=255, contrast=1), "172"


@scene
def blank(seed):
    return scanned(np.zeros((300, 400)), paper=np.linspace(120, 230, 400), noise=2 + 3 * (seed % 3), seed=seed), ""


@scene
def blank_with_a_border(seed):
    grey = scanned(np.zeros((700, 500)), noise=3, seed=seed)
    grey[:, : 4 + 9 * (seed % 4)] = 8
    return grey, ""


@scene
def blank_ruled_page(seed):
    return scanned(turned(ruled(page(600, 800), [80], range(40, 800, 40), shade=0.5), seed % 3), noise=3), ""


@scene
def blank_table(seed):
    return scanned(ruled(page(620, 300), [40, 210, 380, 550], [50, 120, 190], inside=True), noise=3, seed=seed), ""


@scene
def blank_with_dust(seed):
    ink = page(1200, 1600)
    for x, y, radius in np.random.default_rng(seed).integers((0, 0, 1), (1200, 1600, 5), (12, 3)).tolist():
        cv2.circle(ink, (x, y), radius, 1, -1)
    return scanned(ink, noise=2), ""
