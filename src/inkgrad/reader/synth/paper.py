"""What lies under and around the ink: patterns, rules, box edges, specks, blur and noise.

Everything is drawn at twice the network's resolution, as darkness from 0 to 1.
"""

from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Sheet = NDArray[np.float32]

_STOCK_SHAPE = (192, 768)


class Paper:
    """Large sheets of noise and pattern, made once. Each line takes a random window of them."""

    def __init__(self, shape: tuple[int, int], random: Random) -> None:
        self.shape, self.random = shape, random
        self._rng = np.random.default_rng(random.getrandbits(64))
        self._noise = {grain: self._smooth_noise(grain) for grain in (1, 2, 4, 10, 24)}
        self._patterns = [self._pattern() for _ in range(40)]

    def noise(self, grain: int) -> Sheet:
        """Noise of deviation about 1 that varies over `grain` pixels."""
        return self._window(self._noise[grain])

    def background(self, left: float, right: float, top: float, bottom: float) -> Sheet:
        """The paper behind writing that covers the given box."""
        random, (height, width) = self.random, self.shape
        printed = np.zeros(self.shape, np.uint8)

        def rule(start: tuple[float, float], end: tuple[float, float], shade: int, thickness: int) -> None:
            ends = (round(start[0]), round(start[1])), (round(end[0]), round(end[1]))
            cv2.line(printed, *ends, shade, thickness, cv2.LINE_AA)

        shade, thickness, tilt = random.randint(40, 255), random.choice([1, 1, 2, 2, 3]), random.gauss(0, 3)
        if random.random() < 0.4:
            under, over = bottom + random.uniform(-12, 6), top + random.uniform(-7, 6)
            for y, chance in ((under, 0.85), (over, 0.3), (random.uniform(top, bottom), 0.08)):
                if random.random() < chance:
                    rule((0, y - tilt), (width, y + tilt), shade, thickness)
        if random.random() < 0.07:  # squared paper
            pitch, faint = random.uniform(14, 60), random.randint(25, 110)
            for at in np.arange(random.uniform(0, pitch), width, pitch):
                rule((at + tilt / 3, 0), (at - tilt / 3, height), faint, min(thickness, 2))
                rule((0, at - tilt), (width, at + tilt), faint, min(thickness, 2))
        for x in (left - random.uniform(5, 18), right + random.uniform(5, 18)):
            if random.random() < 0.06 and bottom - top < height - 12:  # a box's side outgrows the writing
                rule((x, 0), (x + random.gauss(0, 1), height), shade, thickness)
        for _ in range(random.choice([0, 0, 0, 1, 3, 8])):  # specks: fainter than a dot, or well above one
            x, y = random.uniform(0, width), random.uniform(0, height)
            strongest = 230 if y < 0.6 * top + 0.4 * bottom else 100
            rule((x, y), (x + random.gauss(0, 1.5), y + random.gauss(0, 1.5)), random.randint(30, strongest), 1)

        sheet: NDArray[Any] = printed * np.float32(1 / 255)
        for _ in range(random.choice([0, 0, 0, 1, 1, 2])):
            sheet = cv2.scaleAdd(self._window(random.choice(self._patterns)), random.uniform(0.05, 0.32), sheet)
        return sheet

    def _window(self, stock: Sheet) -> Sheet:
        height, width = self.shape
        y, x = self.random.randrange(len(stock) - height), self.random.randrange(stock.shape[1] - width)
        return stock[y : y + height, x : x + width]

    def _smooth_noise(self, grain: int) -> Sheet:
        coarse = self._rng.standard_normal([side // grain + 2 for side in _STOCK_SHAPE], np.float32)
        return np.asarray(cv2.resize(coarse, _STOCK_SHAPE[::-1], interpolation=cv2.INTER_CUBIC))

    def _pattern(self) -> Sheet:
        """Security printing, as on a cheque: families of fine waves, or a lattice of dots."""
        random = self.random
        y, x = np.indices(_STOCK_SHAPE, np.float32)

        def waves(angle: float, period: float) -> Sheet:
            across, along = y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)
            swing = random.uniform(0, 14) * np.sin(along / random.uniform(12, 60))
            return 0.5 + 0.5 * np.sin(((across + swing) * (2 * np.pi / period)).astype(np.float32))

        angle, period = random.gauss(0, 0.8), random.uniform(4, 15)
        first, second = waves(angle, period), waves(angle + random.uniform(0.6, 1.8), period)
        kind = random.random()
        return first**3 if kind < 0.5 else np.maximum(first, second) ** 5 if kind < 0.8 else 1 - first * second
