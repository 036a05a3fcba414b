import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from reader.drawn import page, printed, punctuated, scanned, written
from reader.scenes import SCENES

import inkgrad
from inkgrad.reader import Reader
from inkgrad.reader.network import SHIPPED_MODEL


@pytest.mark.parametrize("seed", [0, 3])
@pytest.mark.parametrize("scene", SCENES)
def test_scene_is_read(scene, seed):
    picture, text = SCENES[scene](seed)
    assert inkgrad.read(picture).text == text


@pytest.mark.parametrize("text", ["7.5", "75", "007", "-12", "3,25", "24/12/2025", "2025-03-08", "0.5"])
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


def test_the_shipped_model_is_small():
    assert SHIPPED_MODEL.stat().st_size < 4_000_000
