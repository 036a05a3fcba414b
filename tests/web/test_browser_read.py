"""The Read view as a person uses it, in Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect
from web.acting import (
    PHONE,
    choose,
    csv_text,
    drag,
    fits_across,
    on_screen,
    press,
    reviewing,
    texts_in_csv,
    touch,
)
from web.driving import client_of, encoded, penned, port_of, running, when_read
from web.scripted import PAPER, SIZE, Script, number, reading_of, table_rows

from inkgrad.reader import Number

THREE = number("2038", confidence=0.7), number("473", line=2, confidence=0.5), number("80", line=3)
HALVES = number("1234", confidence=0.5), number("5678", left=180, confidence=0.6)


def test_a_pile_is_reviewed_least_confident_first_from_the_keyboard(new_tab, studio, script):
    script.numbers(*THREE)
    tab = reviewing(new_tab, studio)
    expect(tab.locator("#list b")).to_have_text(["473", "2038", "80"])
    press(tab, "Enter", "9", "Escape", "ArrowDown", "Backspace", "Enter", "5", ".", "x", "Enter")
    expect(tab.locator("#notes [role=alert]")).to_contain_text("Only digits")
    press(tab, "Backspace", "6", "Enter")
    expect(tab.locator("#tally")).to_have_text("Nothing left to review")
    expect(tab.locator("#xlsx")).to_be_focused()
    assert [(row["text"], row["flags"]) for row in table_rows(csv_text(tab))] == [
        ("5.6", "corrected"),
        ("473", "confirmed"),
    ]
    tab.focus("#value")
    press(tab, "Control+z")
    expect(tab.locator("#value")).to_have_value("2038")
    expect(tab.locator("#tally")).to_have_text("1 to review")


def test_a_listing_from_before_an_upload_does_not_end_the_wait_for_it(new_tab, studio, api, script):
    script.pages["sheet.png"] = reading_of(THREE)
    tab = new_tab(f"{studio}#/read")
    expect(tab.locator("#read")).to_have_attribute("aria-busy", "false")
    before, held = api.get("files").json(), []
    tab.route("**/api/files?since=*", lambda route: route.continue_() if held else held.append(route))
    with tab.expect_request_finished(lambda sent: sent.method == "POST"):
        choose(tab, "#files", {"sheet.png": PAPER})
    when_read(api)
    while not held:
        tab.wait_for_timeout(10)
    held[0].fulfill(json=before)
    expect(tab.locator("#value")).to_be_focused()


def test_a_check_stays_made_while_its_listing_is_on_the_way(new_tab, studio, script):
    script.numbers(*HALVES)
    tab = reviewing(new_tab, studio)
    tab.evaluate("import('./read/pile.js').then((pile) => pile.sync())")
    tab.route("**/api/files?since=*", lambda route: None)
    with tab.expect_request("**/api/files?since=*"):
        press(tab, "Enter")
    press(tab, "Enter")
    expect(tab.locator("#tally")).to_have_text("Nothing left to review")
    expect(tab.locator("#xlsx")).to_be_focused()


def test_a_box_round_two_confirmed_halves_gives_one_row_even_if_made_offline(new_tab, tmp_path, monkeypatch):
    with running(tmp_path / "store") as url, client_of(url) as api:
        Script(api, monkeypatch).numbers(*HALVES)
        tab = reviewing(new_tab, url)
    press(tab, "Enter", "Enter")
    drag(tab, (30, 30, 310, 90))
    tab.keyboard.type("12345678\n")
    expect(tab.locator("#offline")).to_be_visible()
    with running(tmp_path / "store", port=port_of(url)):
        expect(tab.locator("#offline")).to_be_hidden()
        assert texts_in_csv(tab) == ["12345678"]


def test_a_stray_drag_changes_nothing(new_tab, studio, script):
    script.numbers(*THREE)
    tab = reviewing(new_tab, studio)
    drag(tab, (20, 20, 400, 300), release=False)
    press(tab, "Escape")
    tab.mouse.up()
    expect(tab.locator(".box")).to_have_count(3)
    for key in ("Escape", "Enter", "ArrowDown"):
        drag(tab, (20, 20, 400, 300))
        expect(tab.locator("#source")).to_contain_text("New box")
        press(tab, key)
        expect(tab.locator(".box")).to_have_count(3)
    assert texts_in_csv(tab, warned=True) == ["2038", "473", "80"]


def test_a_reload_loses_neither_a_correction_nor_a_new_box_with_half_its_text(new_tab, studio, script):
    script.numbers(*THREE)
    tab = reviewing(new_tab, studio)
    tab.keyboard.type("111\n\n")
    drag(tab, (400, 300, 500, 350))
    tab.keyboard.type("65")
    tab.reload()
    expect(tab.locator("#value")).to_be_focused()
    expect(tab.locator("#value")).to_have_value("65")
    press(tab, "End", "4")
    assert texts_in_csv(tab) == ["2038", "111", "80", "654"]


def test_nothing_that_is_flagged_passes_for_reviewed(new_tab, studio, script, api):
    api.put("roster", content=b"2038\n473\n")
    script.numbers(number("2038"), name="a.png")
    script.numbers(number("2038"), number("80", line=2), name="b.png")
    tab = reviewing(new_tab, studio)
    expect(tab.locator("#value")).to_have_value("80")
    expect(tab.locator("#list [role=option]").first).to_contain_text("empty")
    press(tab, "Control+s")
    expect(tab.locator("#doubts")).to_contain_text("1 reading with no match, and left empty")
    press(tab, "Enter")
    expect(tab.locator("#value")).to_be_focused()
    press(tab, "Enter")
    expect(tab.locator("#notes")).to_contain_text("also in b.png")
    press(tab, "Enter", "Enter")
    expect(tab.locator("#list .flag")).to_have_text(["not in the roster", "also in b.png", "also in a.png"])
    expect(tab.locator("#tally")).not_to_have_text("Nothing left to review")
    assert texts_in_csv(tab, warned=True) == ["2038", "2038", "80"]
    expect(tab.locator("#doubts")).to_contain_text("3 checked readings still flagged")


def test_a_page_that_is_unsure_as_a_whole_waits_to_be_looked_over(new_tab, studio, script):
    script.numbers(number("2038", confidence=0.5), complete=0.6)
    tab = reviewing(new_tab, studio)
    press(tab, "Enter")
    expect(tab.locator("#source")).to_contain_text("The whole page")
    assert [row["page_review"] for row in table_rows(csv_text(tab, warned=True))] == ["yes"]
    expect(tab.locator("#tally")).to_have_text("1 to review")
    tab.click("#confirm")
    assert [(row["text"], row["page_review"]) for row in table_rows(csv_text(tab))] == [("2038", "no")]


def test_pattern_and_roster_are_applied_or_refused_and_the_column_can_be_changed(new_tab, studio, script):
    script.numbers(*THREE)
    tab = reviewing(new_tab, studio)
    tab.fill("#pattern", "abc")
    press(tab, "Enter")
    expect(tab.locator("#hint-error")).to_contain_text("write # for each digit")
    tab.fill("#pattern", "3-4")
    press(tab, "Enter")
    expect(tab.locator("#list b")).to_have_text(["473", "2038"])

    choose(tab, "#roster-file", {"class.csv": b"locker,pupil\n473,2038\n555,1111\n"})
    expect(tab.locator("#column")).to_be_focused()
    for column, found in (("pupil", "2038"), ("locker", "473")):
        tab.select_option("#column", column)
        expect(tab.locator("#list b")).to_have_text([found])
    tab.reload()
    expect(tab.locator("#pick-roster")).to_have_text("2 numbers in class.csv")
    expect(tab.locator("#column")).to_have_value("locker")


def test_dropped_files_get_boxes_on_their_numbers_and_their_names_stay_text(new_tab, studio, script):
    tab = new_tab(studio)
    expect(tab.locator("#verdict")).not_to_be_empty()
    name = "<img src=x><b>marks.pdf"
    script.pages[name] = reading_of(THREE[:1])
    files = {name: list(encoded(penned("2"), penned("7"), kind="PDF")), "<i>notes.txt": list(b"words")}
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
    tab.locator("#film button").last.click()
    expect(tab.locator("#page-name")).to_have_text(f"{name}, page 2")
    expect(tab.locator(".box")).to_have_text(["2038"])
    assert tab.locator("img[src=x]").count() == 0
    box, (left, top, right, bottom) = tab.locator(".box").bounding_box(), THREE[0].box
    corners = [*on_screen(tab, "#sheet", (left, top)), *on_screen(tab, "#sheet", (right, bottom))]
    assert [box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]] == pytest.approx(corners, abs=5)


def test_a_sideways_page_is_shown_upright_and_a_box_on_it_lands_on_its_ink(new_tab, studio, script):
    script.add("sheet.png", replace(reading_of([Number("12", 0.5, (500, 40, 540, 100))]), turned=90))
    tab = reviewing(new_tab, studio)
    expect(tab.locator("#page img")).to_have_js_property("naturalWidth", SIZE[1])
    drag(tab, (30, 50, 110, 110), size=SIZE[::-1])
    tab.keyboard.type("72\n")
    assert texts_in_csv(tab) == ["72"]


def test_a_long_list_and_a_zoomed_page_follow_the_number_in_hand(new_tab, studio, script):
    script.numbers(*(number(str(n % 10), line=1 + n // 14, left=10 + 40 * (n % 14)) for n in range(84)))
    tab = reviewing(new_tab, studio)
    tab.click("#zoom")
    tab.locator(".box").nth(75).click()
    expect(tab.locator("#list [aria-selected=true] b")).to_have_text("5")
    press(tab, "ArrowUp")
    expect(tab.locator("#list [aria-selected=true]")).to_be_in_viewport(ratio=0.9)
    expect(tab.locator(".box[aria-current=true]")).to_be_in_viewport(ratio=0.7)
    expect(tab.locator("#page img")).not_to_be_in_viewport(ratio=0.5)
    assert tab.locator("#list [role=option]").count() < 30


def test_a_phone_confirms_by_touch_and_a_double_tap_counts_once(new_tab, studio, script):
    long = number("7", line=3, confidence=0.7)
    long.text = "1234567890" * 2 + "123"
    doubtful = [
        number(text, line, confidence=0.5, alternatives=[(text + "1", 0.4)]) for line, text in ((1, "20"), (2, "47"))
    ]
    script.numbers(*doubtful, long, name="a long name for a file of scans.png")
    tab = reviewing(new_tab, studio, **PHONE)
    expect(tab.locator("#value")).to_have_attribute("inputmode", "decimal")
    tab.evaluate("for (const _ of 'ab') document.querySelector('#notes button').click()")
    expect(tab.locator("#list b").first).to_have_text("201")
    expect(tab.locator("#value")).to_have_value("47")
    tab.tap("#confirm")
    expect(tab.locator("#value")).to_have_value(long.text)
    assert tab.locator("#value").evaluate("input => input.scrollWidth <= input.clientWidth")

    tab.tap("#mark")
    tab.locator("#sheet").scroll_into_view_if_needed()
    expect(tab.locator("#csv")).to_be_in_viewport(ratio=1)
    touch(tab, [on_screen(tab, "#sheet", (x, x - 200), SIZE) for x in (400, 450, 500)])
    expect(tab.locator("#value")).to_be_focused()
    tab.keyboard.type("6")
    tab.get_by_role("button", name="/", exact=True).tap()
    expect(tab.locator("#value")).to_have_value("6/")
    tab.tap("#show-options")
    assert fits_across(tab)
