"""Everything on a sheet that is not writing: ruling, specks, bubbles, codes, stamps and stray strokes."""

from itertools import pairwise

import cv2
import numpy as np

from inkgrad.reader.draw.sheet import Sheet, paste


def add_clutter(sheet: Sheet) -> None:
    random = sheet.random
    if random.random() < 0.17:
        _ruling(sheet)
    if random.random() < 0.15:
        add_dirt(sheet)
    size = min(sheet.size, 70)
    for _ in range(round(random.choice([0, 0, 1, 2, 6]) * max(1, sheet.width * sheet.height / 150_000))):
        x, y, reach = random.uniform(0, sheet.width), random.uniform(0, sheet.height), size * random.uniform(0.2, 0.9)
        if sheet.is_free(x, y, 1.2 * reach):
            random.choice(
                [_speck, _speck, _bubbles, _code, _empty_box, _emblem, _shapes, _shapes, _stray_line, _margin]
            )(sheet, x, y, reach)


def add_dirt(sheet: Sheet) -> None:
    """Fibres, smudges and dents, which are fainter than writing."""
    random = sheet.random
    for _ in range(random.randint(1, 8)):
        x, y, reach = random.uniform(0, sheet.width), random.uniform(0, sheet.height), random.uniform(1, 9)
        path = np.array(
            [(random.gauss(x, reach), random.gauss(y, reach)) for _ in range(random.randint(2, 3))], np.int32
        )
        cv2.polylines(sheet.printed, [path], False, random.randint(12, 80), random.randint(1, 3), cv2.LINE_AA)


def add_staples(sheet: Sheet) -> None:
    """Short upright marks that are not the pen's: staples, creases and scraps of rules."""
    random = sheet.random
    for _ in range(random.choice([0, 0, 1, 2])):
        x, y, reach = (
            random.uniform(0, sheet.width),
            random.uniform(0, sheet.height),
            sheet.size * random.uniform(0.3, 0.9),
        )
        if sheet.is_free(x, y, reach + 0.3 * sheet.size):
            ends = [(round(x + random.gauss(0, 0.06 * reach)), round(y + way * reach)) for way in (-1, 1)]
            cv2.line(
                sheet.printed,
                ends[0],
                ends[1],
                random.randint(90, 255),
                random.randint(1, 1 + int(sheet.size / 10)),
                cv2.LINE_AA,
            )


def _ruling(sheet: Sheet) -> None:
    """Lined, squared or dotted paper."""
    random = sheet.random
    pitch, shade = max(10, min(sheet.size, 90) * random.uniform(0.3, 1.8)), random.randint(30, 240)
    ways, sheet.rule_width = (
        random.choice(["level", "level", "both", "both", "upright", "dots", "dots"]),
        random.choice([1, 1, 2]),
    )
    for at in np.arange(random.uniform(0, pitch), max(sheet.width, sheet.height), pitch).tolist():
        if ways == "dots":
            dot = sheet.rule_width + 1
            sheet.ruled[round(at) : round(at) + dot, np.arange(sheet.width) % pitch < dot] = shade
        if ways in ("level", "both"):
            sheet.rule(0, at, sheet.width, at, shade=shade)
        if ways in ("upright", "both"):
            sheet.rule(at, 0, at, sheet.height, shade=shade)


def _speck(sheet: Sheet, x: float, y: float, reach: float) -> None:
    length = reach * sheet.random.choice([0.02, 0.1, 0.4])
    sheet.stroke((x, y), (x + sheet.random.gauss(0, length), y + sheet.random.gauss(0, length / 2)))


def _bubbles(sheet: Sheet, x: float, y: float, reach: float) -> None:
    """Bubbles to fill in, punched holes, or a spiral's rings."""
    random = sheet.random
    (right, down), filled = random.choice([(0, 1), (1, 0)]), random.choice([0, 0.2, 1])
    numbered, axes = random.random() < 0.5, (round(0.7 * reach * random.choice([1, 1, 1.3])), round(0.7 * reach))
    for step in range(random.randint(1, 9)):
        a, b = x + 2.2 * reach * step * right, y + 2.2 * reach * step * down
        if sheet.is_free(a, b, 1.05 * reach):
            full = random.random() < filled
            cv2.ellipse(
                sheet.printed, (round(a), round(b)), axes, 0, 0, 360, 255, -1 if full else sheet.rule_width, cv2.LINE_AA
            )
            if numbered and not full:
                sheet.type(str(step), a - 0.3 * reach, b, 0.75 * reach)


def _code(sheet: Sheet, x: float, y: float, reach: float) -> None:
    """A bar code, a QR code or a black square."""
    random = sheet.random
    shape = random.choice([(1, 1), (1, 15), (1, 25), (9, 9), (3, 3)])
    cells = np.array([255 * (random.random() < 0.6) for _ in range(shape[0] * shape[1])], np.uint8).reshape(shape)
    code = cv2.resize(cells, (round(2 * reach) + 1,) * 2, interpolation=cv2.INTER_NEAREST)
    paste(sheet.printed, code, round(x - reach), round(y - reach))


def _empty_box(sheet: Sheet, x: float, y: float, reach: float) -> None:
    wide = reach * sheet.random.uniform(0.6, 1)
    sheet.frame(x - wide, y - 0.8 * reach, x + wide, y + 0.8 * reach)


def _emblem(sheet: Sheet, x: float, y: float, reach: float) -> None:
    """A logo, a seal or a stain: shapes with no order."""
    random, side = sheet.random, round(2 * reach) + 2
    grain = random.randint(3, 12)
    field = np.random.default_rng(random.getrandbits(32)).random((grain, grain), np.float32)
    blots = (cv2.resize(field, (side, side), interpolation=cv2.INTER_CUBIC) > 0.5) * np.uint8(random.randint(60, 255))
    disc = cv2.circle(np.zeros((side, side), np.uint8), (side // 2, side // 2), side // 2, 1, -1)
    paste(sheet.printed, blots * disc, round(x - reach), round(y - reach))


def _shapes(sheet: Sheet, x: float, y: float, reach: float) -> None:
    """A picture, a graphic or a redaction: flat shapes in several shades."""
    random, side = sheet.random, round(2 * reach) + 2
    for step in range(random.randint(1, 4)):
        patch = np.zeros((side, side), np.uint8)
        for _ in range(random.randint(1, 4)):
            corners = [
                [random.choice([0, side, random.randrange(side)]) for _ in "xy"] for _ in range(random.randint(3, 4))
            ]
            cv2.fillPoly(patch, [np.array(corners, np.int32)], random.randint(15, 255))
        if sheet.is_free(x + step * side, y, 1.1 * reach):
            paste(sheet.printed, patch, round(x - reach) + step * side, round(y - reach))


def _stray_line(sheet: Sheet, x: float, y: float, reach: float) -> None:
    """A long stroke of the pen, such as strikes out empty rows."""
    random = sheet.random
    right, down = (sheet.size * random.gauss(0, 1.2) for _ in range(2))
    knots = [
        (x + step * right + random.gauss(0, reach / 6), y + step * down + random.gauss(0, reach / 6))
        for step in range(4)
    ]
    if random.random() < 0.3:  # a Z across them
        right, down = sheet.size * random.uniform(1, 3), sheet.size * random.uniform(2.2, 5)
        turns = [(x, y), (x + right, y), (x, y + down), (x + right, y + down)]
        if all(sheet.is_free(a, b, reach) for a, b in (*turns, (x + right / 2, y + down / 2))):
            for start, end in pairwise(turns):
                sheet.stroke(start, end)
    elif abs(right) + abs(down) > sheet.size and all(sheet.is_free(*knot, reach / 2) for knot in knots):
        sheet.stroke(*knots)


def _margin(sheet: Sheet, x: float, y: float, reach: float) -> None:
    """A margin's rule, a fold or a staple."""
    random = sheet.random
    if all(abs(x - thing.box.x) > thing.box.width / 2 + 3 for thing in sheet.things):
        sheet.rule(x, 0, x, sheet.height, shade=random.randint(60, 255), bold=random.choice([1, 1, 2]))
