"""What a person does to the page, and what they then see."""

from playwright.sync_api import expect
from web.scripted import SIZE, table_rows

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
ON_ITS_SIDE = {"width": 640, "height": 320}

expect.set_options(timeout=60_000)


def choose(tab, field, files):
    tab.set_input_files(field, [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def reviewing(new_tab, url, **window):
    """A tab on a pile that has been read."""
    tab = new_tab(f"{url}#/read", **window)
    expect(tab.locator("#csv")).to_be_enabled()
    if not window.get("has_touch"):
        expect(tab.locator("#value")).to_be_focused()
    return tab


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def on_screen(tab, sheet, point, size=SIZE):
    frame = tab.locator(sheet).bounding_box()
    return frame["x"] + point[0] / size[0] * frame["width"], frame["y"] + point[1] / size[1] * frame["height"]


def drag(tab, box, sheet="#sheet", size=SIZE, *, release=True):
    """From one corner of a box on the picture to the other."""
    tab.mouse.move(*on_screen(tab, sheet, box[:2], size))
    tab.mouse.down()
    tab.mouse.move(*on_screen(tab, sheet, box[2:], size), steps=2)
    if release:
        tab.mouse.up()


def touch(tab, points, *, lift=True):
    """Move a finger through these places on the screen."""
    screen = tab.context.new_cdp_session(tab)
    for index, (x, y) in enumerate(points):
        event = {"type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        screen.send("Input.dispatchTouchEvent", event)
    if lift:
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def downloaded(tab, action):
    with tab.expect_download() as started:
        action()
    return started.value.path()


def csv_text(tab, *, warned=False):
    """By Ctrl+S, past the warning if one is expected."""

    def save():
        tab.keyboard.press("Control+s")
        if warned:
            tab.get_by_role("button", name="Download anyway").click()

    return downloaded(tab, save).read_text("utf-8")


def texts_in_csv(tab, **options):
    return [row["text"] for row in table_rows(csv_text(tab, **options))]


def fits_across(tab):
    return tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]
