"""The page as a person uses it, in Chromium."""

import csv
import zipfile

import pytest
from playwright.sync_api import expect
from web.driving import encoded, penned, running, strokes_of, when_read, write

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
SHEET = encoded(penned("2038", "473", "80", height=50))

expect.set_options(timeout=30_000)


def choose(tab, field, files):
    tab.set_input_files(field, [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def reviewing(new_tab, url, **window):
    tab = new_tab(f"{url}#/read", **window)
    expect(tab.locator("#threshold")).to_have_value("90")
    choose(tab, "#files", {"sheet.png": SHEET})
    expect(tab.locator("#count")).to_have_text("3 numbers on 1 page")
    expect(tab.locator("#csv")).to_be_enabled()
    if not window.get("has_touch"):
        expect(tab.locator("#queue input").first).to_be_focused()
    return tab


def values(tab):
    return tab.locator("#queue input").evaluate_all("inputs => inputs.map(input => input.value)")


def download(tab, *keys):
    with tab.expect_download() as started:
        for key in keys:
            tab.keyboard.press(key)
    return started.value.path()


def downloaded_rows(tab):
    return list(csv.DictReader(download(tab, "Control+s").read_text("utf-8").splitlines()))


def test_the_reading_follows_the_mouse(new_tab, studio):
    tab = new_tab(studio)
    write(tab, "203")
    expect(tab.locator("#reading")).to_have_text("203")
    tab.keyboard.press("Backspace")
    expect(tab.locator("#reading")).to_have_text("20")
    tab.keyboard.press("Escape")
    expect(tab.locator("#reading")).to_be_empty()


def test_a_finger_is_read_before_it_lifts_and_a_classifier_shows_its_insides(new_tab, classifier_studio):
    tab = new_tab(classifier_studio, **PHONE)
    pad, screen = tab.locator("#pad").bounding_box(), tab.context.new_cdp_session(tab)
    (points,) = strokes_of("3", pad["x"] + 130, pad["y"] + 40, 130)
    for index, (x, y) in enumerate(points):
        touch = {"type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        screen.send("Input.dispatchTouchEvent", touch)
    expect(tab.locator("#reading")).to_have_text("3")
    expect(tab.locator(".bars b")).to_have_text(list("0123456789"))
    expect(tab.locator(".bars .best b")).to_have_text("3")
    expect(tab.locator("#layers img")).to_have_js_property("naturalWidth", 28)
    expect(tab.locator("#layers figcaption").last).to_contain_text("64 units")


def test_a_pile_is_reviewed_least_confident_first_from_the_keyboard(new_tab, studio, api):
    tab = reviewing(new_tab, studio)
    numbers = when_read(api)["files"][0]["pages"][0]["numbers"]
    order = [number["text"] for number in sorted(numbers, key=lambda number: number["confidence"])]
    assert values(tab) == order
    expect(tab.locator("#queue input").first).to_be_focused()
    for key in ("Enter", "9", "Escape", "ArrowDown", "Backspace", "Enter", "5", ".", "x", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#queue [role=alert]")).to_contain_text("Only digits")
    for key in ("Backspace", "6", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#tally")).to_have_text("Nothing left to review")
    expect(tab.locator("#csv")).to_be_focused()

    found = {row["raw"]: (row["text"], row["flags"]) for row in downloaded_rows(tab)}
    assert found == {order[0]: (order[0], "confirmed"), order[1]: ("5.6", "corrected")}
    with zipfile.ZipFile(download(tab, "Shift+Tab", "Enter")) as folder:
        labels = list(csv.DictReader(folder.read("crops/labels.csv").decode().splitlines()))
        assert {label["text"] for label in labels} == {order[0], "5.6"}
        assert all(f"crops/{label['file']}" in folder.namelist() for label in labels)


def test_a_listing_from_before_an_upload_does_not_end_the_wait_for_it(new_tab, studio, api):
    tab = new_tab(f"{studio}#/read")
    expect(tab.locator("#read")).to_have_attribute("aria-busy", "false")
    before, held = api.get("files").json(), []
    tab.route("**/api/files", lambda route: route.continue_() if held else held.append(route))
    with tab.expect_request_finished(lambda sent: sent.method == "POST"):
        choose(tab, "#files", {"sheet.png": SHEET})
    when_read(api)
    held[0].fulfill(json=before)
    expect(tab.locator("#queue input").first).to_be_focused()


def test_a_reload_loses_neither_a_correction_nor_half_of_one(new_tab, studio):
    tab = reviewing(new_tab, studio)
    untouched = values(tab)[2]
    tab.keyboard.type("111\n22")
    tab.reload()
    expect(tab.locator("#queue input")).to_have_count(3)
    assert sorted(values(tab)) == sorted(["111", "22", untouched])


def test_what_is_typed_while_the_server_is_down_is_saved_when_it_is_back(new_tab, tmp_path):
    with running(tmp_path / "store") as url:
        tab = reviewing(new_tab, url)
    tab.keyboard.type("111\n")
    expect(tab.locator("#offline")).to_be_visible()
    with running(tmp_path / "store", port=int(url.strip("/").rpartition(":")[2])):
        expect(tab.locator("#offline")).to_be_hidden()
        assert "111" in [row["text"] for row in downloaded_rows(tab)]


def test_dropped_files_get_boxes_on_their_numbers_and_their_names_stay_text(new_tab, studio):
    tab = new_tab(studio)
    expect(tab.locator("#verdict")).not_to_be_empty()
    name = "<img src=x><b>marks.pdf"
    files = {name: list(encoded(penned("2038"), penned("27"), kind="PDF")), "<i>notes.txt": list(b"words")}
    dragged = tab.evaluate_handle(
        """files => {
            const dragged = new DataTransfer();
            for (const name in files) dragged.items.add(new File([new Uint8Array(files[name])], name));
            return dragged;
        }""",
        files,
    )
    tab.dispatch_event("body", "drop", {"dataTransfer": dragged})
    expect(tab.locator("#problems li")).to_contain_text("<i>notes.txtnot a PNG")
    expect(tab.locator("#csv")).to_be_enabled()
    tab.locator("#film button").first.click()
    expect(tab.locator("#page-name")).to_have_text(f"{name}, page 1")
    expect(tab.locator(".box")).to_have_text(["2038"])
    assert tab.locator("img[src=x]").count() == 0

    page, box, ink = tab.locator("#page").bounding_box(), tab.locator(".box").bounding_box(), penned("2038") < 128
    for start, length, inked in (("x", "width", ink.any(axis=0)), ("y", "height", ink.any(axis=1))):
        ends = page[start] + inked.nonzero()[0][[0, -1]] / len(inked) * page[length]
        assert [box[start], box[start] + box[length]] == pytest.approx(ends, abs=0.06 * page[length])


def test_pattern_and_roster_are_applied_or_refused_with_a_cause(new_tab, studio):
    tab = reviewing(new_tab, studio)
    tab.fill("#pattern", "abc")
    tab.keyboard.press("Enter")
    expect(tab.locator("#hint-error")).to_contain_text("write # for each digit")
    tab.fill("#pattern", "7-8")
    tab.keyboard.press("Enter")
    expect(tab.locator(".flag")).to_have_text(["not in the pattern"] * 3)
    tab.fill("#pattern", "")
    tab.keyboard.press("Enter")

    choose(tab, "#roster-file", {"class.csv": b"year,pupil\n1,2038\n2,473\n"})
    expect(tab.locator("#column")).to_be_focused()
    tab.keyboard.type("pupil\n")
    expect(tab.locator("#pick-roster")).to_have_text("2 numbers in class.csv")
    expect(tab.locator(".flag")).to_have_text(["not in the roster"])
    assert values(tab)[0] == "80"


def test_a_missed_number_is_added_by_dragging_a_box(new_tab, studio):
    tab = reviewing(new_tab, studio)
    page = tab.locator("#page").bounding_box()
    tab.mouse.move(page["x"] + 0.75 * page["width"], page["y"] + 0.72 * page["height"])
    tab.mouse.down()
    tab.mouse.move(page["x"] + 0.95 * page["width"], page["y"] + 0.88 * page["height"], steps=2)
    tab.mouse.up()
    expect(tab.locator("#queue input:focus")).to_have_value("")
    tab.keyboard.type("65")
    assert [row["text"] for row in downloaded_rows(tab)] == ["2038", "473", "80", "65"]


def test_a_zoomed_page_follows_the_number_in_hand(new_tab, studio):
    tab = reviewing(new_tab, studio)
    tab.click("#zoom")
    expect(tab.locator("#page")).not_to_be_in_viewport(ratio=0.5)
    for field in tab.locator("#queue input").all():
        field.focus()
        expect(tab.locator(".box[aria-current=true]")).to_have_text(field.input_value())
        expect(tab.locator(".box[aria-current=true]")).to_be_in_viewport(ratio=0.7)


def test_both_views_fit_a_phone(new_tab, studio):
    tab = reviewing(new_tab, studio, **PHONE)
    for view in ("Read", "Draw"):
        tab.get_by_role("link", name=view).tap()
        expect(tab.locator(f"#{view.lower()}")).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
