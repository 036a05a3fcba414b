"""Making a form, and reviewing forms and tables, in Chromium."""

import tomllib

import pytest
from playwright.sync_api import expect
from web.acting import ON_ITS_SIDE, PHONE, choose, csv_text, downloaded, drag, fits_across, on_screen, press, reviewing
from web.scripted import marks, open_example, table_rows

from inkgrad.web import form_draft

COVER = 1100, 780


@pytest.fixture
def wanted(example, monkeypatch):
    """The example's form. Its boxes are those proposed, but for the student's."""
    form = tomllib.loads((example / "exam.toml").read_text("utf-8"))
    monkeypatch.setattr(form_draft, "propose_fields", lambda picture: [field["box"] for field in form["field"][1:]])
    return form


def editing(new_tab, studio, example, **window):
    tab = new_tab(f"{studio}#/form", **window)
    expect(tab.locator("#form-wanted")).to_contain_text("Add one sheet")
    tab.set_input_files("#form-files", example / "cover.png")
    expect(tab.locator(".proposal")).to_have_count(5)
    return tab


def fill_in(tab, *texts):
    for text in texts:
        tab.keyboard.type(text)
        press(tab, "Tab")


def form_file(tab):
    return tomllib.loads(downloaded(tab, lambda: tab.click("#form-file")).read_text("utf-8"))


def test_a_form_is_made_from_a_sheet_with_no_file_edited(new_tab, studio, api, example, wanted):
    tab = editing(new_tab, studio, example)
    drag(tab, wanted["field"][0]["box"], "#form-sheet", COVER)
    tab.keyboard.type("student")
    tab.fill("#field-pattern", "######")
    choose(tab, "#field-roster-file", {"roster.csv": (example / "roster.csv").read_bytes()})
    expect(tab.locator("#field-roster")).to_have_text("6 numbers in roster.csv")
    drag(tab, (100, 500, 700, 505), "#form-sheet", COVER)
    fill_in(tab, "q", "0", "10", "0,5")
    tab.click(".proposal")
    fill_in(tab, "sum", "0", "-1", "0.5")
    expect(tab.locator("#form-problem")).to_contain_text("sum")
    tab.fill("#field-max", "40")
    tab.select_option("#field-total", index=1)
    tab.fill("#field-name", "total")
    tab.reload()
    expect(tab.locator("#fields button")).to_have_count(6)

    made = form_file(tab)
    assert made["field"][0].pop("box") == pytest.approx(wanted["field"][0].pop("box"), abs=2)
    assert made == wanted
    tab.click("#use-form")
    expect(tab.locator("#modes [aria-pressed=true]")).to_have_text("Form")


def test_fields_are_filled_moved_resized_and_taken_back(new_tab, studio, api, example, wanted):
    tab = editing(new_tab, studio, example)
    tab.locator(".proposal").first.click()
    fill_in(tab, "a1", "", "7")
    tab.click("#fill-row")
    expect(tab.locator("#fields button")).to_have_text(["a1", "a2", "a3", "a4", "a5"])
    tab.locator(".field").last.click()
    press(tab, "Delete")
    drag(tab, (160, 500, 160, 400), "#form-sheet", COVER)
    drag(tab, (250, 450, 280, 470), "#form-sheet", COVER)
    drag(tab, (500, 500, 500, 700), "#form-sheet", COVER)
    press(tab, "Control+z")
    tab.click("#add-check")
    for name in ("a4", "a3"):
        tab.locator("#fields").get_by_text(name).click()
        tab.click("#field-earlier")
        expect(tab.locator("#fields button").nth(2)).to_have_text(name)
    fields = form_file(tab)["field"]
    assert [(field["name"], field["max"]) for field in fields] == [(f"a{n}", 7) for n in range(1, 5)]
    assert fields[0]["box"] == pytest.approx([80, 350, 280, 470], abs=3)
    assert fields[2]["box"] == wanted["field"][3]["box"]


def test_a_total_is_offered_its_row_and_a_roster_asks_for_its_column(new_tab, studio, example, wanted):
    tab = editing(new_tab, studio, example)
    drag(tab, wanted["field"][0]["box"], "#form-sheet", COVER)
    tab.keyboard.type("pupil")
    choose(tab, "#field-roster-file", {"class.csv": b"desk,locker\n204817,12\n315926,13\n"})
    expect(tab.locator("#form-problem")).to_have_text("Choose the roster's column for pupil: desk or locker.")
    tab.select_option("#field-column", "desk")
    for name in ("oral", "essay", "quiz", "sum"):
        tab.locator(".proposal").first.click()
        tab.keyboard.type(name)
    tab.select_option("#field-total", "oral + essay + quiz")
    expect(tab.locator("#field-total")).to_have_value("oral + essay + quiz")
    assert form_file(tab)["checks"] == ["sum = oral + essay + quiz"]
    tab.select_option("#field-total", label="nothing")
    expect(tab.locator("#checks li")).to_have_count(0)


def test_a_form_file_opens_and_is_edited_on_a_phone(new_tab, studio, api, example, wanted):
    tab = new_tab(f"{studio}#/form", **PHONE)
    expect(tab.locator("#form-wanted")).to_contain_text("Add one sheet")
    tab.set_input_files("#form-files", example / "exam.toml")
    expect(tab.locator("#form-wanted")).to_have_text("Add cover.png and roster.csv")
    tab.set_input_files("#form-files", [example / "roster.csv", example / "cover.png"])
    expect(tab.locator(".field")).to_have_count(6)
    tab.touchscreen.tap(*on_screen(tab, "#form-sheet", (330, 500), COVER))
    expect(tab.locator("#field-name")).to_have_value("q2")
    assert fits_across(tab) and form_file(tab) == wanted
    tab.set_viewport_size(ON_ITS_SIDE)
    tab.locator("#field-name").scroll_into_view_if_needed()
    expect(tab.locator("#form-sheet")).to_be_in_viewport(ratio=0.7)


def test_the_keyboard_walks_a_sheets_doubtful_cells_and_its_checks_follow(new_tab, studio, script, api, example):
    open_example(api, example)
    script.add("1.png", marks("204817", 1, 2, 3, 4, 16))
    script.add("2.png", marks("047392", 5, 5, 5, 5, 20, doubtful=[3]))
    script.add("3.png", "it is not this form")
    tab = reviewing(new_tab, studio)
    expect(tab.locator("#grid-head span")).to_have_text(["page", "student", "name", "q1", "q2", "q3", "q4", "total"])
    expect(tab.locator("#problems")).to_contain_text("Mei Tanaka")
    expect(tab.locator("#notes")).to_contain_text("16 is not 10")
    press(tab, "7", "Enter")
    expect(tab.locator("#source")).to_have_text("q32.png")
    expect(tab.locator("#page-name")).to_have_text("2.png")
    expect(tab.locator("#tally")).to_have_text("2 to review")
    press(tab, "Enter")
    expect(tab.locator("#notes")).to_contain_text("it is not this form")
    press(tab, "Enter")
    expect(tab.locator("#tally")).to_have_text("Nothing left to review")
    tab.get_by_role("gridcell", name="047392").click()
    press(tab, "ArrowUp", "ArrowRight", "ArrowRight", "9", "ArrowDown")
    expect(tab.locator("#grid-rows [role=row]").first.locator("[data-state=doubtful]")).to_have_count(5)
    rows = table_rows(csv_text(tab, warned=True))
    assert [(row["q1"], row["q2"], row["review"]) for row in rows] == [
        ("7", "9", "yes"),
        ("5", "5", "no"),
        ("", "", "yes"),
    ]


def test_a_sum_that_is_wrong_on_the_paper_is_walked_once(new_tab, studio, script, api, example):
    form = open_example(api, example)
    form["field"][1]["name"], form["checks"] = "am1", ["total = am1 + q2"]
    api.put("form", json=form)
    api.post("form/use").raise_for_status()
    script.add("1.png", marks("204817", 1, 2, 3, 4, 16))
    tab = reviewing(new_tab, studio, viewport={"width": 900, "height": 700})
    assert tab.locator("#grid-head span").evaluate_all("all => all.every((one) => one.scrollWidth <= one.clientWidth)")
    tab.get_by_role("gridcell", name="2", exact=True).click()  # so that checked cells follow the last unchecked one
    for name in ("q2", "total", "am1"):
        expect(tab.locator("#source b")).to_have_text(name)
        press(tab, "Enter")
        expect(tab.locator("#grid [data-state=doubtful]")).to_have_count(3)
    expect(tab.locator("#xlsx")).to_be_focused()


def test_a_table_is_reviewed_in_its_grid(new_tab, studio, script, api):
    api.put("hints", json={"mode": "table"})
    script.add("1.png", [[("1", 1), None, ("3", 0.5)], [("4", 1), ("5", 1), None]])
    tab = reviewing(new_tab, studio)
    expect(tab.locator("#source b")).to_have_text("C1")
    press(tab, "Control+s")
    expect(tab.locator("#doubts")).to_contain_text("CSV cannot mark")
    press(tab, "Enter")
    expect(tab.locator("#value")).to_be_focused()
    press(tab, "8", "ArrowLeft", "ArrowDown", "ArrowUp", "ArrowLeft", "2", "Enter")
    expect(tab.locator("#grid [role=gridcell]")).to_have_text(["1", "2", "8", "4", "5", ""])
    assert csv_text(tab) == "1,2,8\n4,5,\n"
