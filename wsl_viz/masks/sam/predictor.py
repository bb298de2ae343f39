"""Asking SAM about a part of a photo, in pixels of the mask's canvas."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from wsl_viz.data.images import Photo
from wsl_viz.encoders.sam import SIDE, Embedding, Prompt, Sam

REMEMBERED = 32  # embeddings of 4 to 7 MB, enough for a scene of 2,560 px
ROOM = 4  # a window is at least this many times as large as a thing that it is opened for


@dataclass(frozen=True)
class Window:
    """`size` (width, height) pixels of a canvas, from `corner` (x, y) on."""

    corner: tuple[int, int]
    size: tuple[int, int]
    canvas: tuple[int, int]

    @classmethod
    def whole(cls, canvas: tuple[int, int]) -> "Window":
        return cls((0, 0), canvas, canvas)

    @classmethod
    def around(cls, first: Sequence[int], extent: Sequence[int], canvas: tuple[int, int]) -> "Window":
        """One that holds a box. Windows come from a fixed lattice, so that neighbours share theirs."""
        side = SIDE
        while side < ROOM * max(extent):
            side *= 2
        size, stride = np.minimum(side, canvas), side - side // ROOM
        x, y = np.minimum(np.floor_divide(first, stride) * stride, canvas - size).tolist()
        return cls((x, y), (int(size[0]), int(size[1])), canvas)

    @property
    def place(self) -> tuple[slice, slice]:
        """Its rows and columns on the canvas."""
        (x, y), (width, height) = self.corner, self.size
        return np.s_[y : y + height, x : x + width]

    def holds(self, points: np.ndarray) -> np.ndarray:
        """bool [K], for points [K, (x, y)]."""
        return np.asarray(((points >= self.corner) & (points < np.add(self.corner, self.size))).all(axis=1))

    def enlarged(self, plane: np.ndarray) -> np.ndarray:
        """Values at SAM's size, at the window's."""
        return cv2.resize(plane, self.size, interpolation=cv2.INTER_LINEAR)


def ask(sam: Sam, photo: Photo, window: Window, prompts: Sequence[Prompt]) -> tuple[np.ndarray, np.ndarray]:
    """As `Sam.ask`, for points on the canvas. The answers cover the window."""
    within = [Prompt(((one.points - window.corner) / window.size).clip(0, 1), one.kinds) for one in prompts]
    return sam.ask(_embedding(sam, photo, window), within)


@cached(LRUCache(REMEMBERED), lambda sam, photo, window: (sam, photo.digest, window), threading.Lock())
def _embedding(sam: Sam, photo: Photo, window: Window) -> Embedding:
    corners = np.array([window.corner, np.add(window.corner, window.size)]) * photo.pixels.size / window.canvas
    return sam.embed(photo.pixels.resize((SIDE, SIDE), Image.Resampling.BILINEAR, tuple(corners.ravel())))
