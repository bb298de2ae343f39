"""The classes that are being clicked, as the browser reports them, and what it is sent in answer to a click."""

from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from wsl_viz.data.images import Photo
from wsl_viz.evidence.edits import Share
from wsl_viz.grid import Grid
from wsl_viz.limits import MAX_CLICKED_CLASSES, MAX_CLICKS
from wsl_viz.viewer.payload import Payload, jpeg_url, layout, packed

MAX_NAME = 60
HOTTEST = 6.0  # the score at which a map's colour is strongest
CLOSE_UP_SHARE, CLOSE_UP_SIDE = 0.4, 160  # of the photo's shorter side, and in pixels


class Point(BaseModel, frozen=True):
    photo: str
    x: Share
    y: Share
    shows: bool


class Draft(BaseModel, frozen=True):
    name: Annotated[str, Field(max_length=MAX_NAME)] = ""
    clicks: Annotated[tuple[Point, ...], Field(max_length=MAX_CLICKS)] = ()


class Board(BaseModel, frozen=True):
    photo: str = ""
    drafts: Annotated[tuple[Draft, ...], Field(max_length=MAX_CLICKED_CLASSES)] = (Draft(),)
    chosen: int = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 0 <= self.chosen < len(self.drafts):
            raise ValueError("no such class")
        return self


def heat(class_map: np.ndarray, grid: Grid, probability: float) -> Payload:
    """A class's map at one byte a region, since the maps of all the open photos are sent after every click."""
    strength = np.ceil(255 * (class_map / HOTTEST).clip(0, 1))
    return {"grid": layout(grid), "strength": packed(strength, "u1"), "probability": probability}


def close_up(photo: Photo, grid: Grid, region: int) -> Payload:
    """A region's `point` in shares of the photo, a square `picture` round it, and where it lies `within` that."""
    point, size = grid.over(1, 1).centres(np.array(region)), np.array(photo.pixels.size)
    side = CLOSE_UP_SHARE * size.min()
    left, top = corner = (point * size - side / 2).clip(0, size - side)
    right, bottom = np.minimum(corner + side, size)
    picture = photo.pixels.resize((CLOSE_UP_SIDE, CLOSE_UP_SIDE), box=(left, top, right, bottom), reducing_gap=1.5)
    return {"point": point.tolist(), "picture": jpeg_url(picture), "within": ((point * size - corner) / side).tolist()}
