"""Turning a page so that its rules and rows run level."""

from dataclasses import dataclass

import cv2
import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.forms.bends import Floats
from inkgrad.forms.pixels import Pixels, corners, darkness, pixels_of, resized, whitened

_LONGEST = 2500
_LEVEL_ENOUGH = 1.0  # degrees


@dataclass
class Levelled:
    """`pixels` is a page turned level. `_back` takes its points, as rows of (x, y, 1), to the original's."""

    pixels: Pixels
    _back: Floats

    @classmethod
    def of(cls, picture: Picture) -> Levelled:
        pixels = pixels_of(picture)
        pixels = resized(pixels, _LONGEST / max(pixels.shape)) if max(pixels.shape) > _LONGEST else pixels
        zoom = picture.size[0] / pixels.shape[1]
        upright = cls(pixels, np.diag([zoom, zoom, 1]))
        degrees = tilt_of(darkness(whitened(resized(pixels, min(1, 700 / max(pixels.shape))), 15)))
        return upright.turned(degrees) if abs(degrees) > _LEVEL_ENOUGH else upright

    def turned(self, degrees: float) -> Levelled:
        """Turned anticlockwise, on a sheet large enough to hold it."""
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), [0, 0, 1]])
        outline = corners((0, 0, self.pixels.shape[1], self.pixels.shape[0])) @ turn[:2, :2].T
        turn[:2, 2] = -outline.min(axis=0)
        size = np.rint(np.ptp(outline, axis=0)).astype(int).tolist()
        paper = np.atleast_1d(np.median(self.pixels[::16, ::16], axis=(0, 1))).tolist()
        centred = turn[:2].copy()
        centred[:, 2] += turn[:2, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from the middle of a pixel
        pixels = cv2.warpAffine(self.pixels, centred, size, flags=cv2.INTER_LINEAR, borderValue=paper)
        return Levelled(pixels, self._back @ np.linalg.inv(turn))

    @property
    def picture(self) -> Picture:
        size = self.pixels.shape[1], self.pixels.shape[0]
        if self.pixels.ndim == 2:
            return Picture(self.pixels, size)
        return Picture(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY).astype(np.uint8), size, colour=self.pixels)

    def to_original(self, points: Floats) -> Floats:
        return points @ self._back[:2, :2].T + self._back[:2, 2]

    def from_original(self, points: Floats) -> Floats:
        return (points - self._back[:2, 2]) @ np.linalg.inv(self._back[:2, :2]).T


def tilt_of(dark: Pixels) -> float:
    """The degrees, within 45 either way, by which to turn a sheet anticlockwise to level its rules and rows."""
    small = resized(dark, min(1, 700 / max(dark.shape)))
    inked = np.argwhere(small > max(24, np.quantile(small, 0.93)))
    if len(inked) < 20:
        return 0.0
    rng = np.random.default_rng(0)
    some = rng.permutation(inked)[:12_000]
    ys, xs = (some + rng.random(some.shape)).T  # or the pixels' own rows would be the sharpest

    def sharpness(degrees: float) -> float:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        counts = [np.bincount(((a - a.min()) / 2).astype(int)) for a in (ys * cos - xs * sin, xs * cos + ys * sin)]
        return sum(float(((one[2:] - one[:-2]) ** 2).sum()) for one in counts)

    return float(max(sorted(np.arange(-45, 45, 0.5), key=abs), key=sharpness))
