"""The picture arithmetic that forms and tables share."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.data.pictures import Picture

Pixels = NDArray[Any]  # uint8: (height, width), or (height, width, 3) for colour
Mask = NDArray[np.bool_]
Box = tuple[int, int, int, int]  # left, top, right, bottom

_DARKEST_PAPER = 64  # of 255: anything darker is raised to this, or dividing by it would make ink of its grain


def resized(picture: Pixels, zoom: float) -> Pixels:
    size = [max(1, round(side * zoom)) for side in picture.shape[1::-1]]
    if zoom < 0.7:  # a blur does what INTER_AREA would, several times faster
        while zoom <= 0.5 and min(picture.shape[:2]) > 1:
            picture, zoom = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 2 * zoom
        picture = cv2.GaussianBlur(picture, (3, 3), 0.35 / zoom) if zoom < 0.7 else picture
    return cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR)


def paper_of(picture: Pixels, widest: float) -> Pixels:
    """The picture with every mark narrower than `widest` pixels gone: the paper as it is lit."""
    shrink = min(1, 7 / widest)
    bare = cv2.morphologyEx(resized(picture, shrink), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    return cv2.resize(cv2.blur(bare, (3, 3)), picture.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def whitened(picture: Pixels, widest: float) -> Pixels:
    """The picture with the light and the paper's colour divided out."""
    paper = paper_of(picture, widest)
    lit = np.maximum(paper, _DARKEST_PAPER)
    return cv2.divide(cv2.add(picture, lit - paper), lit, scale=255)


def darkness(white: Pixels) -> Pixels:
    """Of a whitened picture: 0 for paper and 255 for black, by the channel that the ink absorbs most."""
    if white.ndim == 3:
        red, green, blue = cv2.split(white)
        white = cv2.min(cv2.min(red, green), blue)
    return 255 - white


def tints(white: NDArray[Any]) -> NDArray[np.float32]:
    """Of (n, 3) whitened pixels: each channel's share of what the ink absorbs, less a third. Grey ink has 0."""
    absorbed = 256 - white.astype(np.float32)
    return absorbed / absorbed.sum(axis=-1, keepdims=True) - np.float32(1 / 3)


def grown(mask: Mask, by: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by + 1, 2 * by + 1))
    return cv2.dilate(mask.view(np.uint8), disc).view(np.bool_)


def marks_of(mask: Mask) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Connected marks: each pixel's mark (0 for none), and by mark its box and its area."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))
    return labels, np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]), stats[:, 4]


def window(box: Box) -> tuple[slice, slice]:
    left, top, right, bottom = (max(0, int(side)) for side in box)
    return np.s_[top:bottom, left:right]


def around(box: Box, by: float, shape: tuple[int, ...]) -> Box:
    """`box` widened on every side, within a picture of `shape`."""
    left, top, right, bottom = box
    return (
        max(0, int(left - by)),
        max(0, int(top - by)),
        min(shape[1], int(right + by)),
        min(shape[0], int(bottom + by)),
    )


def union(boxes: Any) -> Box:
    left, top, right, bottom = np.reshape(boxes, (-1, 4)).T
    return int(left.min()), int(top.min()), int(right.max()), int(bottom.max())


def corners(box: Box) -> NDArray[np.float64]:
    left, top, right, bottom = box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def bounds(points: NDArray[Any], size: tuple[int, int]) -> Box:
    """The box round some points, within a picture of `size`, which is (width, height)."""
    (left, top), (right, bottom) = (
        np.clip([points.min(axis=0), points.max(axis=0)], 0, size).round().astype(int).tolist()
    )
    return left, top, right, bottom


def jpeg(picture: Pixels, tallest: int = 120, widest: int = 480) -> bytes:
    """A crop to show a person."""
    picture = resized(picture, min(1, tallest / picture.shape[0], widest / picture.shape[1]))
    return cv2.imencode(".jpg", picture[..., ::-1] if picture.ndim == 3 else picture, (cv2.IMWRITE_JPEG_QUALITY, 80))[
        1
    ].tobytes()


def pixels_of(picture: Picture) -> Pixels:
    return picture.grey if picture.colour is None else picture.colour
