"""Pixels of any number type, as 8 bits. Pillow's own conversion clips at 255."""

from collections.abc import Callable, Iterator

import numpy as np

STRIP_PIXELS = 2**22  # large images are worked on in strips, so that nothing of their size is made twice
_HOT_SHARE = 0.005
_OVERSHOOT = 1.1  # resampling and sharpening leave floats a little above white
_LEAST_COUNT = 16  # floats that peak lower are no camera's counts, and would be black


def array_to_eight_bits(pixels: np.ndarray) -> np.ndarray:
    """[height, width(, channels)]. An alpha channel has a range of its own."""
    if pixels.shape[2:] in ((2,), (4,)):
        return np.dstack([array_to_eight_bits(pixels[..., :-1]), array_to_eight_bits(pixels[..., -1])])
    return to_eight_bits(lambda top, bottom: pixels[top:bottom], pixels.shape)


def to_eight_bits(rows: Callable[[int, int], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """`rows(top, bottom)` gives a strip of an image. Cameras keep 10 to 14 bits in 16, so scale by the bits in use."""
    height, step = shape[0], max(1, STRIP_PIXELS // shape[1])

    def strips() -> Iterator[tuple[int, np.ndarray]]:
        for top in range(0, height, step):
            values = rows(top, min(top + step, height)).astype(np.float32, order="C")
            yield top, np.nan_to_num(values, copy=False, posinf=0).clip(0)

    white = _white(max(_peak(values) for _, values in strips()), rows(0, 1).dtype)
    result = np.empty(shape, np.uint8)
    for top, values in strips():
        result[top : top + step] = (values * (255 / white)).round().clip(max=255)
    return result


def _peak(values: np.ndarray) -> float:
    """The brightest value, leaving out hot pixels: those that are both few and alone."""
    import cv2  # slow to load, and few images come here

    return max(float(cv2.medianBlur(values, 3).max()), float(np.quantile(values, 1 - _HOT_SHARE, method="higher")))


def _white(peak: float, kind: np.dtype) -> float:
    if kind.kind in "bf":
        if peak < _LEAST_COUNT:
            return 1 if peak <= _OVERSHOOT else peak
        peak /= _OVERSHOOT
    return 2 ** max(8, int(peak).bit_length()) - 1
