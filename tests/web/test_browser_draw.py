"""The Draw view as a person uses it, in Chromium."""

import pytest
from playwright.sync_api import expect
from web.acting import ON_ITS_SIDE, PHONE, fits_across, press, touch
from web.driving import port_of, running, strokes_of, write

_INKED = """canvas => {
    const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const places = [...Array(width * height).keys()].filter((pixel) => data[4 * pixel + 3] > 128);
    const [xs, ys] = [places.map((pixel) => pixel % width), places.map((pixel) => Math.floor(pixel / width))];
    return { width, left: Math.min(...xs), right: Math.max(...xs), tall: Math.max(...ys) - Math.min(...ys) };
}"""


def finger_writes(tab, text, left, height, **options):
    pad = tab.locator("#pad").bounding_box()
    for points in strokes_of(text, pad["x"] + left, pad["y"] + 40, height):
        touch(tab, points, **options)


def opened(new_tab, url, **window):
    tab = new_tab(url, **window)
    expect(tab.locator("#verdict")).to_contain_text("as you write")
    return tab


def test_the_reading_follows_the_mouse(new_tab, studio):
    tab = opened(new_tab, studio)
    write(tab, "203")
    expect(tab.locator("#reading")).to_have_text("203")
    press(tab, "Backspace")
    expect(tab.locator("#reading")).to_have_text("20")
    press(tab, "Escape")
    expect(tab.locator("#reading")).to_be_empty()


def test_a_finger_is_read_before_it_lifts_and_a_classifier_shows_its_insides(new_tab, classifier_studio):
    tab = opened(new_tab, classifier_studio, **PHONE)
    finger_writes(tab, "3", 110, 120, lift=False)
    expect(tab.locator("#reading")).to_have_text("3")
    expect(tab.locator(".bars b")).to_have_text(list("0123456789"))
    expect(tab.locator(".bars .best b")).to_have_text("3")
    expect(tab.locator("#layers img")).to_have_js_property("naturalWidth", 28)
    expect(tab.locator("#layers figcaption").last).to_contain_text("64 units")
    expect(tab.locator("#colour-key")).to_contain_text("Orange is below 90%")
    expect(tab.locator("#ramp-key")).to_be_visible()
    assert fits_across(tab)


def test_a_phone_that_is_turned_keeps_the_whole_drawing_and_its_buttons(new_tab, studio):
    tab = opened(new_tab, studio, **PHONE | {"viewport": ON_ITS_SIDE})
    finger_writes(tab, "2032", 60, 100)
    expect(tab.locator("#reading")).to_have_text("2032")
    for part in ("#reading", "#undo", "#wipe", "#pad"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)
    wide = tab.locator("#pad").evaluate(_INKED)
    tab.set_viewport_size(PHONE["viewport"])
    expect(tab.locator("#pad")).not_to_have_js_property("width", wide["width"])
    narrow = tab.locator("#pad").evaluate(_INKED)
    shapes = [(ink["right"] - ink["left"]) / ink["tall"] for ink in (wide, narrow)]
    assert (
        shapes[1] == pytest.approx(shapes[0], rel=0.05) and 0 < narrow["left"] < narrow["right"] < narrow["width"] - 1
    )
    tab.tap("#undo")
    expect(tab.locator("#reading")).to_have_text("203")

    pad = tab.locator("#pad").bounding_box()
    touch(tab, [(pad["x"] + 20 + 50 * step, pad["y"] + 20) for step in range(6)])  # as quick as a fling
    tab.tap("#wipe")
    expect(tab.locator("#invitation")).to_be_visible()


def test_a_server_that_stops_moves_nothing_and_the_next_one_reads_the_pad(new_tab, tmp_path, classifier):
    with running(tmp_path / "store") as url:
        tab = opened(new_tab, url)
    pad = tab.locator("#pad").bounding_box()
    write(tab, "3")
    expect(tab.locator("#offline")).to_be_visible()
    assert tab.locator("#pad").bounding_box() == pad
    with running(tmp_path / "store", classifier, port=port_of(url)):
        expect(tab.locator("#reading")).to_have_text("3")
        expect(tab.locator("#offline")).to_be_hidden()
        expect(tab.locator("#model")).to_have_text(classifier.name)
        expect(tab.locator("#layers figcaption").last).to_contain_text("64 units")


def test_a_drawing_that_got_no_answer_is_sent_again_to_a_server_that_is_still_there(new_tab, studio):
    tab, held = opened(new_tab, studio), []
    write(tab, "20")
    expect(tab.locator("#answer")).to_have_attribute("aria-busy", "false")
    tab.clock.install()
    tab.route("**/api/draw", lambda route: route.continue_() if held else held.append(route))
    press(tab, "Backspace")
    tab.evaluate("import('./api.js').then((api) => api.askAbout())")
    while not held:
        tab.wait_for_timeout(10)
    tab.clock.fast_forward(6000)
    expect(tab.locator("#reading")).to_have_text("2")


def test_a_server_that_hangs_leaves_no_stale_answer(new_tab, studio):
    tab = opened(new_tab, studio)
    tab.clock.install()
    write(tab, "20")
    expect(tab.locator("#reading")).to_have_text("20")
    expect(tab.locator("#answer")).to_have_attribute("aria-busy", "false")
    tab.route("**/api/*", lambda route: None)
    press(tab, "Backspace")
    tab.clock.fast_forward(6000)
    expect(tab.locator("#reading")).to_be_empty()
    expect(tab.locator("#verdict")).to_contain_text("when the studio answers")
