"""Large sheets of noise and of security printing, made once. Each scene takes windows of them."""

from math import cos, sin
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

Sheet = NDArray[np.float32]

_STOCK_SHAPE = (1100, 1100)
GRAINS = (1, 2, 4, 10, 24, 80)


class Paper:
    def __init__(self, random: Random, patterns: int = 12) -> None:
        self.random = random
        self._rng = np.random.default_rng(random.getrandbits(64))
        self._noise = {grain: self._smooth_noise(grain) for grain in GRAINS}
        self._patterns = [self._pattern() for _ in range(patterns)]

    def noise(self, grain: int, shape: tuple[int, ...]) -> Sheet:
        """Noise of deviation about 1 that varies over `grain` pixels."""
        return self._window(self._noise[grain], shape)

    def pattern(self, shape: tuple[int, ...]) -> Sheet:
        """Darkness from 0 to 1, as on a cheque: families of fine waves, or a lattice of dots."""
        return self._window(self.random.choice(self._patterns), shape)

    def _window(self, stock: Sheet, shape: tuple[int, ...]) -> Sheet:
        height, width = shape[:2]
        if height >= len(stock) or width >= stock.shape[1]:
            stock = np.tile(stock, (height // len(stock) + 1, width // stock.shape[1] + 1))
        y, x = self.random.randrange(len(stock) - height), self.random.randrange(stock.shape[1] - width)
        return stock[y : y + height, x : x + width]

    def _smooth_noise(self, grain: int) -> Sheet:
        coarse = self._rng.standard_normal([side // grain + 2 for side in _STOCK_SHAPE], np.float32)
        return np.asarray(cv2.resize(coarse, _STOCK_SHAPE[::-1], interpolation=cv2.INTER_CUBIC), np.float32)

    def _pattern(self) -> Sheet:
        random = self.random
        y, x = np.indices(_STOCK_SHAPE, np.float32)

        def waves(angle: float, period: float) -> Sheet:
            across, along = y * cos(angle) + x * sin(angle), x * cos(angle) - y * sin(angle)
            swing = random.uniform(0, 14) * np.sin(along / random.uniform(12, 60))
            return np.asarray(0.5 + 0.5 * np.sin((across + swing) * (2 * np.pi / period)), np.float32)

        angle, period = random.gauss(0, 0.8), random.uniform(3.5, 13)
        first, second = waves(angle, period), waves(angle + random.uniform(0.6, 1.8), period)
        kind = random.random()
        return first**3 if kind < 0.5 else np.maximum(first, second) ** 5 if kind < 0.8 else 1 - first * second
