"""A writer with habits: how their characters look, and where each lands on the line."""

from dataclasses import dataclass
from math import exp
from random import Random

import numpy as np

from inkgrad.reader.alphabet import DIGITS, FILLER, HALF, LETTER, MARKS
from inkgrad.reader.draw.fonts import Fonts, Hand
from inkgrad.reader.draw.glyphs import GlyphBank, Points, bent, spline, upright_box

Character = tuple[str, float, float]  # its label, and where it starts and ends along the line


@dataclass
class Written:
    """Points in units of a digit's height, starting at x = 0 and y = 0, and the characters among them."""

    points: Points
    characters: list[Character]
    width: float
    height: float  # from y = 0; a tall slash may reach beyond


def _xy(x: float, y: float) -> Points:
    """A shift or a scale for points."""
    return np.array([[x], [y]], np.float32)


class Writer:
    """One hand. Lengths are in digit heights."""

    def __init__(self, bank: GlyphBank, fonts: Fonts, random: Random) -> None:
        self.bank, self.fonts, self.random = bank, fonts, random
        self.hand = random.choice(fonts.hands) if fonts.hands and random.random() < 0.8 else None
        self.solid = random.random() < 0.12  # MNIST's strokes as they are, in place of a pen's
        self.neat = not self.solid and random.random() < 0.14  # so careful that it might pass for print
        self.tidy = self.solid or self.neat or random.random() < 0.22
        font_share = random.choice([0.1, 0.4, 4]) * bool(fonts.hands)
        self.shares = [random.uniform(0.5, 2.1), random.uniform(0.1, 1.6), font_share]  # pen paths, MNIST, fonts
        self.segments = False  # whether digits are traced over seven-segment guides
        self.width = exp(random.gauss(0, 0.1) if self.solid else random.gauss(0.0, 0.24))
        self.slant = random.gauss(0, 0.08) if self.solid else random.gauss(0.12, 0.23)
        if not self.tidy and random.random() < 0.06:
            self.slant = random.uniform(0.5, 0.9)
        self.gap = random.uniform(0.04, 0.5) if self.tidy else random.triangular(-0.1, 0.42, 0.11)
        self.unevenness = random.uniform(0.2, 0.8) if self.tidy else random.uniform(0.5, 1.4)
        self.zero_size = random.uniform(0.45, 0.95) if not self.tidy and random.random() < 0.45 else 1
        self.zero_width = random.uniform(1, 1.25 / self.zero_size) if self.zero_size < 0.85 else 1
        self.shrinks = random.uniform(0, 0.08) if not self.tidy and random.random() < 0.25 else 0
        self.joins = not self.tidy and random.random() < 0.25
        self.point_lift = random.choice([0, 0, random.uniform(0.1, 0.5), random.uniform(0.3, 0.7)])
        self.mark_gap = random.triangular(0.04, 0.35, 0.15)
        self.tucks_commas = random.random() < 0.35
        self.slash_size, self.slash_width = random.triangular(0.9, 2.3, 1.05), random.uniform(0.35, 1.1)
        if self.slash_size > 1.25 and random.random() < 0.5:  # a tall stroke need not lean to be a slash
            self.slash_width = random.uniform(0, 0.3)
        self.ruler = random.random() < (
            0.4 if self.neat else 0.04
        )  # a 1 is dead straight and upright, as a mouse draws it
        if self.neat:
            self.slant, self.unevenness = random.gauss(0.02, 0.04), random.uniform(0.05, 0.4)
            self.width, self.gap = exp(random.gauss(0, 0.12)), random.uniform(0.12, 0.45)
        # In old hands some digits hang far below the others, and 6 and 8 stand above them.
        self.tails = random.uniform(0.3, 1.1) if not self.tidy and random.random() < 0.14 else 0
        self.tailed = random.choice(["79", "79", "479", "34579"])
        if random.random() < 0.15:  # a point with room round it
            self.mark_gap = random.uniform(0.3, 0.65)
        self.dot_size = random.choice([0.3, 1, 1, 1.5])
        self.retraces = 0.3 * (not self.solid and random.random() < 0.06)
        self.haste = random.uniform(0.3, 1) * (not self.tidy and random.random() < 0.4)  # of words
        self.accents = random.choice([0, 0, 0.3])
        self.habits: dict[str, Points] = {}  # the way this hand last wrote each digit

    def number(self, text: str, gap: float | None = None) -> Written:
        random = self.random
        parts: list[Points] = []
        labels, x, before, last, right = [], 0.0, " ", None, 0.0
        for place, character in enumerate(text):
            glyph = self._half() if character == HALF else self._shape(character, 1 / (1 + self.shrinks * place))
            if last is not None and (character in ".,-=:+" or before in ".,-:+"):
                # A mark hidden in its neighbour would teach the network to imagine marks.
                x = right + self.mark_gap * random.uniform(0.8, 1.4) + max(self.gap - 0.25, 0)
                if "," in (before, character) and self.tucks_commas:  # under the digits, which then need no gap
                    x = right - random.uniform(0, 0.15)
                if place == 1 and before == "." and random.random() < 0.3:
                    x += random.uniform(0, 0.25)
            elif last is not None and "/" in (before, character):
                x -= random.uniform(0, 0.2) if self.slash_width > 0.3 else random.uniform(-0.2, 0)
            elif last is not None and character == HALF:
                x += random.uniform(0, 0.3)
            glyph[0] += x - glyph[0].min()
            right = float(glyph[0].max())
            if last is not None and self.joins and gap is None and before in DIGITS and character in DIGITS:
                parts[-1] = np.hstack([last, *self._join(last, glyph, before, character)])
            if character in DIGITS and random.random() < self.retraces:
                glyph = np.hstack([glyph, glyph * random.uniform(0.95, 1.05) + _xy(random.gauss(0, 0.04), 0)])
                glyph[0] += x - glyph[0].min()
                right = float(glyph[0].max())
            parts.append(glyph)
            labels.append(character.strip("="))
            last, before = glyph, character
            x = right + (self.gap if gap is None else gap * random.uniform(0.8, 1.2))
            x += random.gauss(0, 0.05 * self.unevenness) + 0.1 * (character == "1")
        written = self._finish(parts, labels)
        if self.ruler:
            for part, label in zip(
                np.split(written.points, np.cumsum([one.shape[1] for one in parts]), axis=1), labels, strict=False
            ):
                if label == "1":
                    part[0] = part[0].mean()
                    part[1] = np.linspace(part[1].min(), part[1].max(), part.shape[1])
        return written

    def word(self, text: str, hand: Hand | None = None) -> Written:
        """Letters, among which digits keep their own labels."""
        random, hand = self.random, hand or self.hand
        parts: list[Points] = []
        labels, x, spacing = [], 0.0, random.gauss(0.02, 0.05 if hand and hand.cursive else 0.08)
        for character in text:
            if character in DIGITS + ".":
                glyph = self._shape(character)
                advance = float(glyph[0].max()) + 0.1
            elif hand and character in hand.glyphs and (character not in self.bank.pen or random.random() < 0.85):
                glyph, advance = self._varied(hand.glyphs[character].copy()), hand.advances[character]
            else:
                glyph = self._varied(random.choice(self.bank.pen.get(character, self.bank.pen["n"])).copy())
                advance = float(glyph[0].max()) + 0.12
            if character in "aceinorsuyz" and random.random() < self.accents:
                accent = random.choice(self.bank.pen["accent"]) + _xy(advance / 3, random.uniform(-0.2, 0.1))
                glyph = np.hstack([glyph, accent])
            if self.haste and character in "aceimnorsuvw":  # small letters shrink towards a wavy line
                glyph[1] = 0.85 + (glyph[1] - 0.85) * (1 - 0.55 * self.haste * random.random())
            glyph[0] += x
            if parts and character.islower() and (self.joins or self.haste or not hand) and random.random() < 0.75:
                start = parts[-1][:, (parts[-1][0] + 0.5 * parts[-1][1]).argmax()]
                end = glyph[:, (glyph[0] + abs(glyph[1] - 0.6)).argmin()]
                glyph = np.hstack([glyph, self._link(start, end)])
            parts.append(glyph)
            labels.append(character if character in DIGITS + "." else LETTER)
            x += max(advance + spacing, 0.15)
        for part in parts:
            part[0] *= self.width
        return self._finish(parts, labels)

    def signature(self) -> Written:
        """Initials, or a scrawl, with a flourish through it."""
        random = self.random
        initials = self.word(
            "".join(random.choices("ABDEFHJKMNPRW", k=random.randint(1, 2))) + "mnue"[: random.randrange(5)]
        )
        width = initials.width * random.uniform(0.6, 1)
        scrawl = random.choice(self.bank.pen["~"]) * _xy(1, random.uniform(0.3, 1))
        scrawl += _xy(width * 0.7, 0.3)
        flourish = spline([(random.uniform(-0.3, width + 1), random.uniform(0.2, 1.3)) for _ in range(4)])
        initials.points[0] *= width / max(initials.width, 0.1)
        return self._finish([initials.points, np.hstack([scrawl, flourish])], [LETTER, LETTER])

    def filler(self, name: str) -> Written:
        random = self.random
        if name != "blob":
            return self._finish([self._varied(random.choice(self.bank.pen[name]).copy())], [FILLER])
        turn = np.linspace(0, 1, 900, dtype=np.float32)
        spiral = random.uniform(0.1, 0.45) * turn * np.array([np.cos(70 * turn), np.sin(70 * turn)])
        return self._finish([spiral], [FILLER])

    def _digit(self, digit: str) -> Points:
        random = self.random
        if self.segments:
            return random.choice(self.bank.pen[f"segment {digit}"])
        if self.solid:
            return random.choice(self.bank.solid[digit])
        if self.neat and random.random() < 0.6:
            return random.choice(self.bank.pen[f"neat {digit}"])
        source = random.choices([self.bank.pen, self.bank.mnist, None], self.shares)[0]
        if source is not None:
            return random.choice(source[digit])
        hand = self.hand if self.hand and random.random() < 0.6 else random.choice(self.fonts.hands)
        return upright_box(bent(upright_box(hand.glyphs[digit]), 0.4 if self.neat else 1, random))

    def _shape(self, character: str, size: float = 1.0) -> Points:
        """A digit or a mark in this hand, before the line's slant."""
        random, uneven = self.random, self.unevenness
        if character in DIGITS:
            if character not in self.habits or random.random() < 0.5:
                self.habits[character] = self._digit(character)
            glyph = self.habits[character]
        else:
            glyph = random.choice(self.bank.pen[character])
        if character in MARKS:
            size, width, lean = self.slash_size * random.uniform(0.9, 1.1) if character == "/" else 1, 1.0, 0.0
            width *= self.slash_width if character == "/" else 1
            drop = random.gauss(0, 0.09 if character == "-" else 0.04) - (0.03 + self.point_lift) * (character == ".")
            if character == ".":
                glyph = (glyph - _xy(0, 0.95)) * self.dot_size + _xy(0, 0.95)
            if character == ",":
                glyph = (glyph - _xy(0, 0.87)) * random.uniform(0.8, 1.6) + _xy(0, 0.87)
                drop += random.uniform(0.05, 0.18) * self.tucks_commas
            if character == "-" and not self.tidy and random.random() < 0.15:
                drop += random.uniform(0, 0.4)
        else:
            size *= exp(random.gauss(0, 0.11 * uneven))
            width = self.width * exp(random.gauss(0, 0.11 * uneven))
            if character == "0":
                size, width = size * self.zero_size, width * self.zero_width
            lean, drop = random.gauss(0, 0.09 * uneven), random.gauss(0, 0.06 * uneven)
            if self.tails and character in self.tailed:
                longer = self.tails * random.uniform(0.6, 1.2)
                glyph = glyph + _xy(-0.2 * longer, 2 * longer) * np.maximum(glyph[1] - 0.5, 0)
                glyph[1] += 0.4 * longer * np.minimum(glyph[1], 0.5)
            elif self.tails and character in "68":
                taller = 1 + self.tails * random.uniform(0.1, 0.6)
                glyph = glyph * _xy(1, taller) + _xy(0, 1 - taller)
            elif character in "134579" and not self.tidy and random.random() < 0.12:  # a tail below the line
                size, width, drop = size * 1.25, width / 1.2, drop + 0.15
            elif character == "6" and not self.tidy and random.random() < 0.15:  # or above it
                size, width, drop = size * 1.3, width / 1.3, drop - 0.12
            if not self.tidy and random.random() < 0.1:  # a small head on a long body, or the reverse
                glyph = np.array([glyph[0], np.abs(glyph[1]) ** exp(random.gauss(0, 0.25))], np.float32)
        turn = random.gauss(0, 0.07 * uneven)
        shaped = np.array([[size * width, size * lean], [size * turn, size]], np.float32) @ glyph
        shaped[1] += 0.65 * (1 - size) + drop
        return shaped

    def _varied(self, letter: Points) -> Points:
        random, left = self.random, float(letter[0].min())
        letter[0] -= left
        letter = bent(letter, 0.5 * self.unevenness + 0.3, random)
        size = exp(random.gauss(0, 0.09 * self.unevenness))
        letter *= size
        letter += np.array([[left], [1 - size + random.gauss(0, 0.04 * self.unevenness)]], np.float32)
        return letter

    def _half(self) -> Points:
        """A 1 and a 2, either side of a slash or of a bar."""
        random = self.random
        if random.random() < 0.25:
            hasty = self._varied(random.choice(self.bank.pen[HALF]).copy())
            if random.random() < 0.25:  # its tail runs on
                x, y = hasty[:, (hasty[0] + hasty[1]).argmax()].tolist()
                hasty = np.hstack([hasty, spline([(x, y), (x + random.uniform(0.3, 0.9), y + random.gauss(0, 0.1))])])
            return hasty * random.uniform(0.7, 1.3) + _xy(0, random.uniform(-0.3, 0.1))
        size, plain = random.uniform(0.35, 0.75), spline([(0.05, 0), (0.03, 0.5), (0, 1)])
        one = (plain if random.random() < 0.8 else upright_box(self._digit("1"))) * size * random.uniform(0.8, 1.3)
        two = upright_box(self._digit("2")) * size
        one_wide, two_wide = float(one[0].max()), float(two[0].max())
        if random.random() < 0.3:
            gap, reach = random.uniform(0.04, 0.2), two_wide * random.uniform(0.5, 0.9)
            bar = spline([(-reach, 0.5 + random.gauss(0, 0.04)), (reach, 0.5 + random.gauss(-0.03, 0.04))])
            one += _xy(-one_wide / 2, 0.5 - gap - one[1].max())
            two += _xy(-two_wide / 2, 0.5 + gap * random.random())
        else:
            lean, top, bottom = random.uniform(0.1, 0.7), random.uniform(-0.25, 0.15), random.uniform(0.85, 1.35)
            bar = spline([(lean * (0.5 - y) + random.gauss(0, 0.03), y) for y in (top, 0.5, bottom)])
            one[1] += top + random.uniform(-0.1, 0.2)
            one[0] += lean * (0.5 - one[1].max()) - one_wide - random.uniform(0, 0.22)
            two[1] += bottom - size + random.uniform(-0.15, 0.12)
            two[0] += lean * (0.5 - two[1].min()) + random.uniform(-0.1, 0.15)
            if random.random() < 0.3:  # the 1 runs into the slash, like a Y
                one[0] += (
                    lean * (0.5 - one[1].max())
                    - one[0, one[1].argmax()]
                    - 0.3 * random.random() * (one[1].max() - one[1])
                )
        parts = [one, bar, two]
        if random.random() < 0.25:  # in haste, the 2 runs on
            x, y = two[:, (two[0] + two[1]).argmax()].tolist()
            parts.append(spline([(x, y), (x + 0.2, y + random.gauss(0, 0.05)), (x + random.uniform(0.3, 0.8), y)]))
        middle = _xy(0, 0.5)
        return (np.hstack(parts).astype(np.float32) - middle) * random.triangular(0.7, 1.7, 1) + middle

    def _join(self, last: Points, glyph: Points, before: str, character: str) -> list[Points]:
        """The stroke left by a pen that does not lift between two digits."""
        random = self.random
        from_top = before in "058" and random.random() < 0.8
        if random.random() > (0.85 if before in "05" and character == "0" else 0.25):
            return []
        start = last[:, (last[0] - 2 * last[1] if from_top else last[0] + 0.5 * last[1]).argmax()]
        end = glyph[:, (glyph[1] + (0 if from_top else 0.7) * glyph[0]).argmin()]
        if not from_top and character == "0" and random.random() < 0.6:  # a chain of loops along the baseline
            end = glyph[:, glyph[1].argmax()]
        return [self._link(start, end)]

    def _link(self, start: Points, end: Points) -> Points:
        middle = (start + end) / 2
        return spline([tuple(start), (middle[0], middle[1] + self.random.uniform(0, 0.14)), tuple(end)])

    def _finish(self, parts: list[Points], labels: list[str]) -> Written:
        random = self.random
        points = np.hstack(parts).astype(np.float32, copy=False)
        x, y = points
        # A slow wobble, and for some a tremor, as when drawing with a mouse.
        tremor = random.random() < 0.15
        for size, rate in ((0.025, 4), (0.008, 18))[: 0 if self.neat else 1 + tremor]:
            x += random.gauss(0, size) * np.sin(y * (rate * random.uniform(0.6, 1.5)) + x * 2)
            y += random.gauss(0, size) * np.sin(x * (rate * random.uniform(0.6, 1.5)) + random.uniform(0, 6))
        if not self.tidy and random.random() < 0.15:  # the line sags or climbs
            y += random.gauss(0, 0.1) * np.sin(x * random.uniform(0.5, 1.3) + random.uniform(0, 6))
        x -= self.slant * y
        x -= x.min()
        firsts = np.cumsum([0] + [part.shape[1] for part in parts[:-1]])
        top, bottom = float(y.min()), float(y.max())
        if "/" in labels and len(set(labels)) > 1:
            others = np.array(labels) != "/"
            top = max(top, float(np.minimum.reduceat(y, firsts)[others].min()) - 0.1)
            bottom = min(bottom, float(np.maximum.reduceat(y, firsts)[others].max()) + 0.1)
        y -= top
        starts, ends = np.minimum.reduceat(x, firsts).tolist(), np.maximum.reduceat(x, firsts).tolist()
        return Written(points, list(zip(labels, starts, ends, strict=True)), max(ends), bottom - top)
