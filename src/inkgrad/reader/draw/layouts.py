"""Kinds of document: tables, forms, notes and rows of digits."""

from math import exp

import cv2
import numpy as np

from inkgrad.reader.alphabet import DIGITS, MARKS
from inkgrad.reader.boxes import Box, spanning
from inkgrad.reader.draw.sheet import Sheet, Thing
from inkgrad.reader.draw.texts import PREFIXES, PRINTED_SIGNS, UNITS, any_format, code_text, number_text, printed_number
from inkgrad.reader.draw.writing import Written
from inkgrad.reader.find.maps import Kind

_FILLERS = (
    "cross",
    "cross",
    "tick",
    "tick",
    "star",
    "slash",
    "slash",
    "dash",
    "dash",
    "tally",
    "ditto",
    "arrow",
    "blob",
)
_DIGIT_LIKE = set("OoIlSsZzgqb")  # a word of these alone cannot be told from a number


def handwriting(sheet: Sheet, content: str, room: float = 12) -> tuple[Written, Kind]:
    """A "word", a "letter", a "filler" or a number in a format, about `room` digit heights wide at most."""
    random, writer, fonts = sheet.random, sheet.writer, sheet.fonts
    most = max(1, int(room / (0.5 * writer.width + max(writer.gap, 0.05))))
    if content == "filler":
        return writer.filler(random.choice(_FILLERS)), Kind.WORD
    if content == "letter":
        return writer.word(random.choice("AAABBBCCCDDDGLUEFHKMNPRTVWXYacdefhkmnprtx")), Kind.WORD
    if content != "word":
        text = number_text(random, content)[:most]
        spaced = text.isdigit() and 1.5 * len(text) < room < 12 and random.random() < 0.15  # to fill its cell
        text = text if text.strip(MARKS + "=") else random.choice(DIGITS)
        return writer.number(text, random.uniform(0.4, 1.1) if spaced else None), Kind.NUMBER
    kind = random.random()
    if kind < 0.07 and room > 2:
        return writer.signature(), Kind.WORD
    if kind < 0.14 and fonts.other_scripts:
        hand = random.choice(fonts.other_scripts)
        return writer.word("".join(random.choices(list(hand.glyphs), k=random.randint(2, 5))), hand), Kind.WORD
    word = code_text(random) if kind < 0.28 else fonts.word(random)[: most + 1]
    return writer.word("n" + word[1:] if set(word) <= _DIGIT_LIKE else word), Kind.WORD


def write_on(sheet: Sheet, content: str, x: float, y: float) -> float:
    """Write something from x, a number perhaps with its currency or unit, and return where it ends."""
    random, size = sheet.random, sheet.size * exp(sheet.random.gauss(0, 0.1))
    written, kind = handwriting(sheet, content)
    affix = random.random() if kind == Kind.NUMBER else 1
    if affix < 0.06:
        x += sheet.write(sheet.writer.word(random.choice(PREFIXES)), Kind.WORD, x, y, 0.9 * size).box.width
        x += size * random.uniform(0.1, 0.5)
    elif affix > 0.94 and kind == Kind.NUMBER:
        sign = random.choice(PRINTED_SIGNS)
        typeface = None if sign.isascii() else sheet.fonts.many_scripts
        x = sheet.type(sign, x, y, size * random.uniform(0.6, 1.2), typeface) - 0.2 * size
    x += sheet.write(written, kind, x, y, size).box.width
    sheet.decorate()
    if 0.06 < affix < 0.13:
        x += size * random.uniform(0.05, 0.6)
        x += sheet.write(sheet.writer.word(random.choice(UNITS)), Kind.WORD, x, y + 0.15 * size, 0.9 * size).box.width
    return x


def print_on(sheet: Sheet, x: float, y: float, words: int, size: float) -> float:
    random, fonts = sheet.random, sheet.fonts
    if fonts.chinese and random.random() < 0.08:
        return sheet.type(fonts.hanzi(random), x, y, size, fonts.chinese)
    if fonts.many_scripts and random.random() < 0.07:
        return sheet.type(" ".join(fonts.foreign(random) for _ in range(words)), x, y, size, fonts.many_scripts)
    text = " ".join(printed_number(random) if random.random() < 0.2 else fonts.word(random) for _ in range(words))
    return sheet.type(text + random.choice(["", "", ":", " :", "."]), x, y, size)


def fill_cell(sheet: Sheet, content: str, left: float, right: float, y: float, room: float) -> None:
    """`room` is the cell's height. Writing may spill over its rules."""
    random = sheet.random
    if content.startswith("printed"):
        size = min(sheet.print_size, 0.62 * room)
        text = sheet.fonts.word(random) if content == "printed word" else printed_number(random)
        text = random.choice(DIGITS) if content == "printed digit" else text
        if content == "printed word" and sheet.fonts.chinese and random.random() < 0.15:
            text = sheet.fonts.hanzi(random)[: max(1, int((right - left) / size / 1.5))]
            sheet.type(text, (left + right) / 2 - 0.7 * size * len(text), y, size, sheet.fonts.chinese)
            return
        while len(text) > 1 and sheet.typed_width(text, size) > 0.9 * (right - left):
            text = text[:-1]
        sheet.type(text, (left + right - sheet.typed_width(text, size)) / 2, y, size, sheet.typefaces[0])
        return
    size = min(sheet.size * exp(random.gauss(0, 0.1 * sheet.sloppiness)), room * (0.6 + 0.5 * sheet.sloppiness))
    written, kind = handwriting(sheet, content, (right - left) / size)
    squeeze = min(1, 0.94 * (right - left) / (written.width * size + 1))
    if squeeze > 0.55:
        x = left + (right - left - written.width * size * squeeze) * (
            0.5 + sheet.sloppiness * random.triangular(-0.55, 0.55)
        )
        spare = max(room - size, 0.5 * size)
        sheet.write(written, kind, x, y + spare * random.gauss(0.05, 0.18) * sheet.sloppiness, size, squeeze)
        sheet.decorate()


def comb(sheet: Sheet, x: float, y: float, cells: int, pitch: float, tall: float, style: str) -> float:
    """A number written one digit to a box, perhaps after fillers. Return where the comb ends."""
    random, writer = sheet.random, sheet.writer
    gap = pitch * random.uniform(0.08, 0.25) * (style == "boxes")
    guides = random.choice("888DM0") if random.random() < 0.16 else ""
    writer.segments = random.random() < (0.7 if guides == "8" else 0.03)
    used = cells if random.random() < 0.5 else random.randint(0, cells)
    first = random.choice([0, cells - used])
    filler = random.choice([None, None, None, "cross", "cross", "blob", "dash", "star", "slash"])
    content = random.choices(["digit", "letter", "printed digit"], [84, 11, 5])[0]
    digits: list[Thing] = []
    if cells > 3 and random.random() < 0.2:  # what goes in each box is printed under it
        for cell, letter in enumerate("DDMMYYYY"[:cells]):
            sheet.type(letter, x + (cell + 0.3) * pitch, y + tall / 2 + 0.45 * sheet.size, 0.5 * sheet.size)
    for cell in range(cells):
        left, right = x + cell * pitch, x + (cell + 1) * pitch - gap
        if style == "ticks":
            sheet.rule(left, y + tall / 2, right, y + tall / 2)
            for wall in (left, right):
                sheet.rule(wall, y + tall * 0.2, wall, y + tall / 2)
        elif style == "dashes":
            sheet.rule(left + 0.12 * pitch, y + tall / 2, right - 0.12 * pitch, y + tall / 2)
        elif style != "bare":  # as a form is once its print has been taken off
            sheet.frame(left, y - tall / 2, right, y + tall / 2, dash=0.15 * sheet.size * (style == "dotted"))
        if guides:
            sheet.guide(guides, (left + right) / 2, y, 0.65 * tall)
        inside = first <= cell < first + used
        if inside and content == "printed digit":
            fill_cell(sheet, content, left, right, y, tall)
        elif inside or filler:
            written, kind = handwriting(sheet, content) if inside else (writer.filler(filler or ""), Kind.WORD)
            size = sheet.size * exp(random.gauss(0, 0.06) if inside else random.gauss(0.1, 0.15))
            squeeze = min(1, 0.92 * (right - left) / (written.width * size + 1))
            start = left + (right - left - written.width * size * squeeze) * random.triangular(-0.05, 1.05)
            sheet.write(written, kind, start, y + random.gauss(0, 0.07 * size), size, squeeze)
            if kind == Kind.NUMBER:
                digits.append(sheet.things.pop())
    writer.segments = False
    if digits:
        box = spanning([digit.box for digit in digits])
        places = [(digit.text, box.place_of(digit.box)[0], digit.box.width / 2) for digit in digits]
        characters = [(text, (at - half) / box.height, (at + half) / box.height) for text, at, half in places]
        sheet.things.append(Thing(Kind.NUMBER, box, characters))
    return x + cells * pitch


def table(sheet: Sheet) -> None:
    """Columns that each hold one kind of thing, under a printed heading."""
    random, size = sheet.random, sheet.size
    pitch = size * exp(random.triangular(-0.05, 1.15, 0.3))
    square = random.random() < 0.3  # a grid of marks, or a puzzle
    if square:
        pitch = size * random.triangular(1.25, 3.2, 1.5)
    cell = pitch * random.uniform(1, 1.25)
    edges, contents = [random.uniform(-2, 1.5) * size], list[str]()
    while edges[-1] < sheet.width and (len(contents) < 2 or random.random() < 0.95):
        edges.append(edges[-1] + (cell if square else size * random.triangular(1.5, 6, 2.6)))
        mixed = [
            random.choice([any_format(random)] * 3 + ["short"]),
            "printed number",
            "printed word",
            "word",
            "filler",
            "letter",
        ]
        contents.append(random.choices(mixed, [62, 15, 7, 9, 4, 3])[0])
    if random.random() < 0.3:  # a ledger: the same kind of number in every column
        contents = [random.choice(["decimal", "decimal", "short", "amount"])] * len(contents)
    block = random.choice([3, 3, 5]) if square and random.random() < 0.4 else 0  # every so many rules are bold
    in_squares = random.choice([
        ["digit"], ["digit", "digit", "half", "short", "filler"], ["digit", "digit", "printed digit"],
        ["digit", "printed digit"], ["letter"], ["short", "digit"],
    ])  # fmt: skip
    top = random.uniform(-1, 1.2) * pitch
    rows = np.arange(top, sheet.height + pitch, pitch)[: random.choice([2 + square, 3, 5, 99, 99, 99, 99])].tolist()
    dash, floors, walls = (
        size * random.uniform(0.1, 0.4) * (random.random() < 0.14),
        random.random() < 0.8,
        random.random() < 0.9,
    )
    if not walls:  # lone digits side by side on bare paper are one number
        walls = square
        contents = ["short" if content == "digit" else content for content in contents]
    bold = random.randint(2, 3)
    for at, y in enumerate(rows if floors or square else rows[:2], random.randrange(3)):
        is_bold = at % block == 0 if block else random.random() < 0.1
        sheet.rule(edges[0], y, edges[-1], y, dash, bold=bold if is_bold else 1)
    for at, x in enumerate(edges if walls else (), random.randrange(3)):
        is_bold = at % block == 0 if block else random.random() < 0.15
        sheet.rule(x, rows[0], x, rows[-1], dash * (random.random() < 0.3), bold=bold if is_bold else 1)
    fill = random.choice([0.3, 0.7, 0.95, 1, 1])
    for row, y in enumerate(rows[:-1]):
        heading = random.random() < (0.6 if row == 0 else 0.06)
        printed = "printed " + random.choice(["number", "digit" if square else "word"])
        for left, right, content in zip(edges, edges[1:], contents, strict=False):
            content = printed if heading else random.choice(in_squares) if square else content
            if content.startswith("printed") or random.random() < fill:
                inset = 0.3 * size * (not walls) + 0.3 * size * sheet.writer.gap * (not walls)
                content = "filler" if not heading and random.random() < 0.04 else content
                fill_cell(sheet, content, left + inset, right - inset, y + pitch / 2, pitch)


def form(sheet: Sheet) -> None:
    """Printed labels, each with a line, a box or a comb to fill in."""
    random, size = sheet.random, sheet.size
    y, dash = random.uniform(-0.2, 1.5) * size, size * random.uniform(0.1, 0.4) * (random.random() < 0.6)
    combs, style = (
        random.choice([0, 0.3, 0.9]),
        random.choice(["walls"] * 4 + ["boxes"] * 3 + ["ticks", "dashes", "dotted", "bare"]),
    )
    tall, words = size * random.uniform(1.15, 2.3), random.choice([0.1, 0.3, 0.6])
    pitch = min(tall * random.uniform(0.65, 1.35), 2.6 * size)
    while y < sheet.height + size / 2:
        x, step = random.uniform(-2, 1.5) * size, size * random.uniform(1.15, 2.4)
        if random.random() < 0.2:  # a heading, or an address
            small = sheet.print_size * random.choice([1, 1, 0.8, 0.6, 1.5])
            first, top = len(sheet.things), y - 0.9 * small
            is_clear = all(thing.box.bounds[3] < top for thing in sheet.things)
            for _ in range(random.choice([1, 1, 3])):
                print_on(sheet, x, y, 7, small)
                y += 1.7 * small
            if is_clear and random.random() < 0.25:
                sheet.banner(first, top, y - 0.8 * small)
                y += size
            x, step = sheet.width, 0.7 * size
        while x < sheet.width:
            if random.random() < 0.7:
                x = print_on(sheet, x, y + (size - sheet.print_size) * 0.4, random.choice([1, 1, 2]), sheet.print_size)
            content = "word" if random.random() < words else any_format(random)
            if random.random() < 0.1:
                x = _option(sheet, x, y)
            elif random.random() < combs:
                x = comb(sheet, x, y, random.choice([2, 2, 3, 3, 4, 6, 8, 10]), pitch, tall, style)
                step = max(step, tall + size * random.uniform(0.5, 1.3))
            elif random.random() < 0.25:
                # A box, or a few side by side, as for hours and minutes.
                for box in range(boxes := random.choice([1, 1, 2, 3])):
                    right = x + size * (random.uniform(1.5, 6) if boxes == 1 or box == 2 else random.uniform(1.8, 2.8))
                    sheet.frame(x, y - tall / 2, right, y + tall / 2)
                    content = content if boxes == 1 else "pair" if box < 2 else random.choice(["long", "decimal"])
                    fill_cell(sheet, content if random.random() < 0.93 else "filler", x, right, y, tall)
                    x, step = right, max(step, tall + 0.2 * size)
            else:
                start, end = x, x + size * random.uniform(0, 1.2)
                if random.random() < 0.88:
                    end = write_on(sheet, content, end, y + random.gauss(0, 0.08) * size)
                x, floor = end + size * random.uniform(0, 2.5), y + size * random.triangular(0.1, 0.8, 0.45)
                sheet.rule(start, floor, x, floor, dash)
            x += size * random.uniform(0.7, 2)
        y += step


def _option(sheet: Sheet, x: float, y: float) -> float:
    """A printed ring, square or pair of brackets with its label, perhaps ticked. Return where it ends."""
    random, reach = sheet.random, sheet.size * sheet.random.uniform(0.25, 0.6)
    shape, middle = random.random(), x + 1.5 * reach
    if shape < 0.55:
        thick = random.randint(1, 1 + int(reach / 5))
        cv2.circle(sheet.printed, (round(middle), round(y)), round(reach), 255, thick, cv2.LINE_AA)
    elif shape < 0.85:
        sheet.frame(middle - reach, y - reach, middle + reach, y + reach)
    else:
        sheet.type(random.choice(["[ ]", "( )"]), middle - reach, y, 1.4 * reach)
    if random.random() < 0.45:
        mark = sheet.writer.filler(random.choice(["tick", "tick", "cross", "blob"]))
        size = reach * random.uniform(1.5, 3)
        sheet.write(mark, Kind.WORD, middle - 0.4 * mark.width * size, y - 0.1 * size, size)
    return print_on(sheet, middle + reach * random.uniform(1.6, 3), y, random.randint(1, 2), sheet.print_size)


def notes(sheet: Sheet) -> None:
    """Running lines of words and numbers, or sums."""
    random, size, writer = sheet.random, sheet.size, sheet.writer
    pitch, words = size * random.uniform(1.15, 2.6), random.choice([0, 0, 0.3, 0.6, 0.85, 1])
    lined, sits, fill = (
        random.random() < 0.45,
        size * random.triangular(0.1, 0.75, 0.5),
        random.choice([0.4, 0.8, 1, 1]),
    )
    shade = random.randint(60, 255)
    for y in np.arange(random.uniform(-0.2, 1) * pitch, sheet.height + size / 2, pitch).tolist():
        if lined:
            sheet.rule(-size, y + sits, sheet.width + size, y + sits, shade=shade)
        x, content = random.uniform(-1, 2) * size, ""
        while x < sheet.width:
            is_word = random.random() < words
            if random.random() > fill:
                x += 3 * size
                continue
            last, content = content, "word" if is_word else any_format(random)
            content = "short" if content == last == "digit" else content
            x = write_on(sheet, content, x, y + random.gauss(0, 0.08) * size)
            if not is_word and random.random() < 0.1:  # a sign between two numbers belongs to neither
                sign = writer.word(random.choice("+=x="))
                x += 0.7 * size + sheet.write(sign, Kind.WORD, x + 0.45 * size, y, 0.9 * size).box.width
            else:
                near = is_word or random.random() < words
                x += size * (
                    random.uniform(0.35, 1) if near else 0.5 + 1.6 * max(writer.gap, 0.1) + random.expovariate(1)
                )
                x += size * 0.5 * (near and not is_word)


def digit_rows(sheet: Sheet) -> None:
    """Rows of evenly spaced digits, or stacked combs. Each row is one number."""
    random, size = sheet.random, sheet.size
    boxed, gap = random.random() < 0.25, random.triangular(0.25, 2.3, 0.6)
    pitch, cells = size * random.uniform(1.2, 2.4), random.randint(2, 4)
    left, cell = random.uniform(0, 2) * size, size * random.uniform(0.8, 1.2)
    for y in np.arange(random.uniform(0.3, 1.5) * pitch, sheet.height, pitch).tolist():
        if boxed:
            for x in np.arange(left, sheet.width, cells * cell + 2.5 * size).tolist():
                comb(sheet, x, y, cells, cell, pitch, "walls")
        elif random.random() < 0.85:
            count = random.randint(3, 14)
            text = random.choice(DIGITS) * count if random.random() < 0.2 else "".join(random.choices(DIGITS, k=count))
            sheet.write(sheet.writer.number(text, gap), Kind.NUMBER, left + random.gauss(0, 0.3) * size, y, size)


def alone(sheet: Sheet) -> Box:
    """One thing, perhaps in a cell or on a line, on a sheet of at least 3 sizes by 14. Return a picture's frame."""
    random, size = sheet.random, sheet.size
    content = random.choices(
        [any_format(random), "long", "amount", "digit", "word", "spaced", "filler"], [38, 13, 5, 23, 15, 4, 2]
    )[0]
    if content == "digit" and sheet.writer.ruler and random.random() < 0.5:  # a bare stroke is the hardest to know
        written, kind = sheet.writer.number("1"), Kind.NUMBER
    elif content == "spaced":
        text = "".join(random.choices(DIGITS, k=random.randint(2, 6)))
        written, kind = sheet.writer.number(text, random.triangular(0.3, 1.3, 0.4)), Kind.NUMBER
    else:
        written, kind = handwriting(sheet, content)
    if random.random() < 0.05:
        sheet.type(
            printed_number(random) if random.random() < 0.6 else sheet.fonts.word(random), size, sheet.height / 2, size
        )
    else:
        squeeze = min(1, (sheet.width / size - 2) / (written.width + 0.1))
        sheet.write(written, kind, (sheet.width - written.width * size * squeeze) / 2, sheet.height / 2, size, squeeze)
        sheet.decorate()
    left, top, right, bottom = sheet.things[-1].box.bounds
    loose = random.choice([0.08, 0.3, 0.3, 0.8, 0.8, 1.5])
    margins = [size * random.uniform(-0.03, loose) for _ in range(4)]
    if right - left < 0.7 * size and random.random() < 0.8:  # a narrow digit's picture is still about square
        margins[::2] = [margin + size * random.uniform(0.1, 0.4) for margin in margins[::2]]
    frame = left - margins[0], top - margins[1], right + margins[2], bottom + margins[3]
    dash, setting = size * random.uniform(0.08, 0.3) * (random.random() < 0.6), random.random()
    if sheet.on_screen:
        return Box.from_bounds(*frame)
    if setting < 0.2:  # a cell, cut out roughly along its rules
        for x, margin in zip(frame[::2], margins[::2], strict=True):
            if random.random() < 0.7 and margin > 0.05 * size:
                at = x + random.gauss(0, 0.06 * size)
                sheet.rule(at, 0, at, sheet.height, bold=random.choice([1, 1, 2]))
        for y in frame[1::2]:
            at = y + random.gauss(0, 0.1 * size)
            sheet.rule(0, at, sheet.width, at, dash, shade=255 * (random.random() < 0.7))
    if 0.12 < setting < 0.45:
        floor = bottom - size * random.triangular(-0.2, 0.5, 0.05)
        sheet.rule(0, floor, sheet.width, floor, dash)
    if random.random() < 0.12:  # a printed label, which the picture's edge cuts off
        label, known = sheet.fonts.word(random), len(sheet.things)
        before = left - sheet.typed_width(label, 0.7 * size) - 0.2 * size, bottom - 0.4 * size
        side = random.randrange(2)
        if margins[side] < 0.5 * size:
            sheet.type(label, *(before, (left, top - 0.5 * size))[side], 0.7 * size)
            del sheet.things[known:]
    if random.random() < 0.15:  # the picture's edge cuts through the neighbours
        neighbour = sheet.writer.number(number_text(random, "short"))
        wide, reach = neighbour.width * size, size * random.uniform(0.05, 0.25)
        x, y = random.choice([
            (min(frame[0] + reach, left - 0.1 * size) - wide, sheet.height / 2),
            (max(frame[2] - reach, right + 0.1 * size), sheet.height / 2),
            (left, min(frame[1] + reach, top) - neighbour.height * size / 2),
            (left, max(frame[3] - reach, bottom) + neighbour.height * size / 2),
        ])  # fmt: skip
        sheet.write(neighbour, Kind.NUMBER, x, y, size)
        sheet.things.pop()
    return Box.from_bounds(*frame)
