"""A writer with habits: what they write, and where each character lands on the line."""

from dataclasses import dataclass
from math import exp, inf
from random import Random

import numpy as np

from inkgrad.reader.alphabet import DIGITS, MARKS, OTHER
from inkgrad.reader.synth.glyphs import FONT_LETTERS, LOOK_ALIKES, GlyphBank, Glyphs, Points, spline
from inkgrad.reader.synth.paths import LETTER_FORMS

_LOWER_CASE = [letter for letter in LETTER_FORMS if letter.islower()]
_UPPER_CASE = [letter for letter in LETTER_FORMS if not letter.islower()]


@dataclass
class Written:
    """Points in units of a digit's height, starting at x = 0, and the text they spell."""

    points: Points
    text: str


class Writer:
    """One hand. Lengths are in digit heights."""

    def __init__(self, bank: GlyphBank, random: Random) -> None:
        self.bank, self.random = bank, random
        self.solid = random.random() < 0.22  # MNIST's strokes as they are, in place of a pen's
        self.tidy = self.solid or random.random() < 0.25
        self.sources = [bank.pen, bank.mnist, bank.font or bank.pen]
        self.shares = [random.uniform(0.5, 2.1), random.uniform(0.1, 1.3), random.random() ** 4]
        self.width = exp(random.gauss(0, 0.1) if self.solid else random.gauss(0.06, 0.25))
        self.slant = random.gauss(0, 0.08) if self.solid else random.gauss(0.15, 0.26)
        if not self.tidy and random.random() < 0.06:
            self.slant = random.uniform(0.5, 1.0)
        self.gap = random.uniform(0.04, 0.55) if self.tidy else random.triangular(-0.1, 0.45, 0.13)
        self.unevenness = random.uniform(0.2, 0.8) if self.tidy else random.uniform(0.5, 1.4)
        self.zero_size = random.uniform(0.42, 0.95) if not self.tidy and random.random() < 0.45 else 1
        self.zero_width = random.uniform(1, 1.25 / self.zero_size) if self.zero_size < 0.85 else 1
        self.shrinks = random.uniform(0, 0.08) if not self.tidy and random.random() < 0.25 else 0
        self.joins = not self.tidy and random.random() < 0.25
        self.habits: dict[str, Points] = {}  # the way this hand last wrote each digit

    def write(self, room: float = inf, number: str = "") -> Written:
        """Write `number`, or else fill about `room` digit heights with numbers and now and then a word."""
        random = self.random
        parts: list[Points] = []
        text, x = "", 0.0
        while not parts or (x < room - 0.7 and not number):
            is_word = not number and random.random() < 0.07
            word = self._word() if is_word else [(one, self._source(one)) for one in number or self._number()]
            last: Points | None = None
            before = " "
            for place, (character, source) in enumerate(word):
                glyph = self._shape(character, source, 1 / (1 + self.shrinks * place))
                if last is not None and (character in ".,-=:" or before in ".,-:"):
                    # A mark hidden in its neighbour would teach the network to imagine marks.
                    x = max(x, float(last[0].max()) + random.uniform(0.14, 0.3))
                glyph[0] += x - glyph[0].min()
                right = float(glyph[0].max())
                if parts and right + 0.8 * (character in "/-") > room:
                    return self._finish(parts, text)
                if last is not None and self.joins and before.isalnum() and character.isalnum():
                    parts += self._join(last, glyph, before, character)
                parts.append(glyph)
                text += OTHER if is_word or character == ":" else character.strip("=")
                last, before = glyph, character
                x = right + (min(self.gap, 0.15) if is_word else self.gap)
                x += random.gauss(0, 0.05 * self.unevenness) + 0.1 * (character == "1")
            x += random.triangular(0.6, 1.9, 0.7)
        return self._finish(parts, text)

    def _number(self) -> str:
        random = self.random
        text = "".join(random.choices(DIGITS, k=random.choice([1, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9])))
        if len(text) > 2 and (kind := random.random()) < 0.2:
            run = random.randint(2, min(4, len(text) - 1))
            text = text[:-run] + ("0" if kind < 0.14 else random.choice(DIGITS + "111")) * run
        kind = random.random()
        if len(text) > 4 and kind < 0.13:
            text = random.choice("//-.").join([text[:2], text[2:4], text[4:]])
        elif len(text) > 1 and kind < 0.45:
            cut = random.randrange(0 if random.random() < 0.1 else 1, len(text))
            text = text[:cut] + (random.choice(".....,,,-/" * 2 + ":") if cut else ".") + text[cut:]
        if random.random() < 0.07:
            text = "-" + text
        if random.random() < 0.14:
            text += random.choice([".", ".", ",", "-", ".-", "=", "=", ".="])
        return text

    def _source(self, character: str) -> Glyphs:
        if character not in DIGITS:
            return self.bank.pen
        return self.bank.solid if self.solid else self.random.choices(self.sources, self.shares)[0]

    def _word(self) -> list[tuple[str, Glyphs]]:
        random, length = self.random, self.random.randint(2, 7)
        if random.random() < 0.2:
            return [("~", self.bank.pen)] * random.randint(1, 2)
        if self.bank.font and random.random() < 0.65:
            lower, upper = list(FONT_LETTERS[:22]), list(FONT_LETTERS[22:])
            source = self.bank.font
        else:
            lower, upper, source = _LOWER_CASE, _UPPER_CASE, self.bank.pen
        rest = upper if random.random() < 0.25 else lower
        letters = [random.choice(random.choice([upper, rest])), *random.choices(rest, k=length - 1)]
        if source is self.bank.font and length > 2 and random.random() < 0.4:
            letters[random.randrange(length)] = random.choice(LOOK_ALIKES)
        return [(letter, source) for letter in letters]

    def _shape(self, character: str, source: Glyphs, size: float) -> Points:
        """A glyph in this hand, before the line's slant."""
        random, uneven = self.random, self.unevenness
        glyph = random.choice(source[character])
        if character in DIGITS and random.random() < 0.6:
            glyph = self.habits.setdefault(character, glyph)
        if character in MARKS:
            size, width, lean = random.uniform(0.95, 1.1) if character == "/" else 1, 1.0, 0.0
            drop = random.gauss(-0.03 if character == "." else 0, 0.09 if character == "-" else 0.04)
            if character in ".-" and not self.tidy and random.random() < 0.15:
                drop += random.uniform(0, 0.4) * (1 if character == "-" else -1)
        else:
            size *= exp(random.gauss(0, 0.11 * uneven))
            width = self.width * exp(random.gauss(0, 0.11 * uneven))
            if character == "0":
                size, width = size * self.zero_size, width * self.zero_width
            lean, drop = random.gauss(0, 0.09 * uneven), random.gauss(0, 0.06 * uneven)
            if character in "134579" and not self.tidy and random.random() < 0.12:  # a tail below the line
                size, width, drop = size * 1.25, width / 1.2, drop + 0.15
        turn = random.gauss(0, 0.07 * uneven)
        shaped = np.array([[size * width, size * lean], [size * turn, size]], np.float32) @ glyph
        shaped[1] += 0.65 * (1 - size) + drop
        return shaped

    def _join(self, last: Points, glyph: Points, before: str, character: str) -> list[Points]:
        """The stroke left by a pen that does not lift between two characters."""
        random = self.random
        from_top = before in "058" and random.random() < 0.8
        if random.random() > (0.85 if before in "05" and character == "0" else 0.25):
            return []
        start = last[:, (last[0] - 2 * last[1] if from_top else last[0] + 0.5 * last[1]).argmax()]
        end = glyph[:, (glyph[1] + (0 if from_top else 0.7) * glyph[0]).argmin()]
        if not from_top and character == "0" and random.random() < 0.6:  # a chain of loops along the baseline
            end = glyph[:, glyph[1].argmax()]
        middle = (start + end) / 2
        return [spline([tuple(start), (middle[0], middle[1] + random.uniform(0, 0.14)), tuple(end)])]

    def _finish(self, parts: list[Points], text: str) -> Written:
        random = self.random
        points = np.hstack(parts)
        x, y = points
        # A slow wobble, and for some a tremor, as when drawing with a mouse.
        tremor = random.random() < 0.15
        for size, rate in ((0.025, 4), (0.008, 18))[: 1 + tremor]:
            x += random.gauss(0, size) * np.sin(y * (rate * random.uniform(0.6, 1.5)) + x * 2)
            y += random.gauss(0, size) * np.sin(x * (rate * random.uniform(0.6, 1.5)) + random.uniform(0, 6))
        x -= self.slant * y
        y += random.gauss(0, 0.015) * x
        x -= x.min()
        y -= y.min()
        return Written(points, text)
