import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from reader.drawn import page, printed, punctuated, ruled, scanned, with_a_half, written
from reader.scenes import SCENES

import inkgrad
from inkgrad.reader import SHIPPED_MODEL, Reader


@pytest.mark.parametrize("seed", [0, 3])
@pytest.mark.parametrize("scene", SCENES)
def test_scene_is_read(scene, seed):
    picture, text = SCENES[scene](seed)
    assert inkgrad.read(picture).text == text


@pytest.mark.parametrize("text", ["7.5", "75", "007", "-12", "3,25", "24/12/2025", "2025-03-08", "0.5", "+48", "12:30"])
def test_marks_and_leading_zeros_are_kept(text):
    assert inkgrad.read(scanned(written(text))).text == text


def test_most_decimals_negatives_and_dates_are_exact():
    exact = [inkgrad.read(picture).text == text for _, text, picture in punctuated(150, seed=1)]
    assert np.mean(exact) >= 0.92


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2), (28, 28), (900, 700)])
@pytest.mark.parametrize("shade", [0, 255])
def test_blank_picture_is_surely_empty(shape, shade):
    reading = inkgrad.read(np.full(shape, shade, np.uint8))
    assert (reading.text, reading.numbers, reading.review) == ("", [], False)


@pytest.mark.parametrize("word", ["hello", "Total", "Name", "absent", "see me", "OK", "N/A", "Score"])
def test_a_word_gives_no_confident_number(word):
    reading = inkgrad.read(scanned(printed(word, 60)))
    assert reading.review and all(number.confidence < 0.9 for number in reading.numbers)


@pytest.mark.parametrize("seed", range(8))
def test_a_scribble_gives_no_confident_number(seed):
    path = np.random.default_rng(seed).integers((20, 20), (220, 120), (14, 2))
    reading = inkgrad.read(scanned(cv2.polylines(page(240, 140), [path], False, 1, 2)))
    assert all(number.confidence < 0.9 for number in reading.numbers)


def test_noise_gives_no_confident_number():
    noise = np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8)
    for picture in (noise, cv2.resize(noise[:30, :40], (400, 300)), (noise > 245) * np.uint8(255)):
        assert all(number.confidence < 0.9 for number in inkgrad.read(picture).numbers)


def test_boxes_are_in_the_upright_originals_pixels():
    ink = page(4400, 3000, (written("482", height=200), 2500, 600))
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(scanned(ink))).save(file, "JPEG", exif=exif)
    reading = inkgrad.read(file.getvalue())
    left, top, width, height = cv2.boundingRect((ink > 0.3).astype(np.uint8))
    assert (reading.text, reading.size) == ("482", (4400, 3000))
    assert reading.numbers[0].box == pytest.approx((left, top, left + width, top + height), abs=16)


def test_every_kind_of_source_reads_alike(tmp_path):
    grey = scanned(written("3058"))
    Image.fromarray(grey).save(path := tmp_path / "number.png")
    for source in (path, str(path), path.read_bytes(), Image.open(path), grey, grey / 255):
        assert inkgrad.read(source).text == "3058"


def test_no_page_of_a_document_is_lost():
    first, second = (Image.fromarray(scanned(page(800, 600, (written(text), 90, 70)))) for text in ("26", "904"))
    first.save(file := io.BytesIO(), "PDF", save_all=True, append_images=[second], resolution=100)
    assert [(page.page, page.text) for page in Reader().read_pages(file.getvalue())] == [(1, "26"), (2, "904")]
    whole = inkgrad.read(file.getvalue())
    assert (whole.text, [number.page for number in whole.numbers]) == ("26\n904", [1, 2])


def test_threads_can_share_a_reader():
    reader, pictures = Reader(), [scanned(written(str(1000 + 37 * index), seed=index)) for index in range(24)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(reader.read, pictures)) == [reader.read(picture) for picture in pictures]


def test_the_shipped_weights_are_small():
    assert sum(file.stat().st_size for file in SHIPPED_MODEL.parent.iterdir()) < 8_000_000


def test_a_raised_point_is_a_point():
    assert inkgrad.read(scanned(written("29·86"))).text == "29.86"


@pytest.mark.parametrize("stacked", [False, True])
def test_a_half_is_read(stacked):
    assert [inkgrad.read(scanned(with_a_half(whole, stacked))).text for whole in ("3", "26")] == ["3½", "26½"]


def form():
    label, number = printed("Invoice 70385", 36), written("4126", pen=3)
    return scanned(page(640, 300, (label, 40, 30), (number, 60, 170)), noise=2)


def test_print_is_left_out_unless_asked_for():
    assert inkgrad.read(form()).text == "4126"
    both = inkgrad.read(form(), printed=True).numbers
    assert [(number.text, number.kind) for number in both] == [("70385", "printed"), ("4126", "handwritten")]


def test_a_picture_of_print_says_so():
    reading = inkgrad.read(form()[:130])
    assert (reading.text, reading.review) == ("", True) and "only print" in reading.to_dict()["note"]


def test_the_finder_can_be_called_alone():
    found = {one.kind: one.box.bounds for one in Reader().find(form())}
    assert found.keys() == {"number", "printed number", "print"}
    left, top, width, height = cv2.boundingRect((form()[150:] < 128).astype(np.uint8))
    assert found["number"] == pytest.approx((left, top + 150, left + width, top + height + 150), abs=8)


def test_crossed_out_values_and_fillers_are_left_out():
    struck = cv2.polylines(
        written("5830", pen=3), [np.array([(x, 8 + 40 * (x % 14 > 0)) for x in range(5, 145, 7)])], False, 1, 3
    )
    ink = page(640, 200, (struck, 30, 70), (written("274", pen=3), 280, 70))
    cv2.polylines(ink, [np.array([(500, 80), (535, 120)]), np.array([(535, 80), (500, 120)])], False, 1, 3)
    assert inkgrad.read(scanned(ink, noise=2)).text == "274"


def test_colour_tells_a_pen_from_rules_of_its_own_darkness():
    pen = page(400, 200, (written("3972", pen=3), 100, 70))[..., None]
    rules = ruled(page(400, 200), range(5, 400, 30), range(10, 200, 30))[..., None]
    colour = 240 * (1 - np.maximum(pen * [0.1, 0.6, 0.55], rules * (1 - pen) * [0.55, 0.45, 0.1]))
    assert inkgrad.read(colour.astype(np.uint8)).text == "3972"


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_page_is_turned_upright_and_its_boxes_are_not(turns):
    picture, text = SCENES["two_columns"](0)
    lying = np.rot90(picture, turns)
    reading = inkgrad.read(lying)
    assert (reading.text, reading.turned) == (text, 360 - 90 * turns)
    covered = np.zeros(lying.shape, bool)
    for left, top, right, bottom in (number.box for number in reading.numbers):
        covered[top:bottom, left:right] = True
    assert covered[lying < 128].mean() > 0.9 and covered.mean() < 0.2


@pytest.mark.parametrize("turns", range(4))
def test_a_lone_six_on_a_page_is_marked_whichever_way_it_lies(turns):
    assert inkgrad.read(np.rot90(scanned(page(700, 900, (written("6", pen=3), 300, 400))), turns)).review


def test_writing_too_small_to_read_is_not_surely_blank():
    ink = page(1240, 1754, *[(written("72104149", height=4), 200, top) for top in (250, 450, 650)])
    assert inkgrad.read(scanned(ink)).review


def test_small_writing_on_a_large_page_is_found():
    assert inkgrad.read(scanned(page(2480, 3508, (written("72504", height=14), 400, 900)))).text == "72504"
