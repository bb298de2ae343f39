"""Editing a photo to test its evidence: paint, paste a patch, or erase regions. Places are shares of the image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field

from wsl_viz.data.images import Photo
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.grid import WHOLE, Crop, Grid

BLANK = (124, 116, 104)  # ImageNet's mean colour, which the networks see as zero

Share = Annotated[float, Field(ge=0, le=1)]


class Paint(BaseModel, frozen=True):
    kind: Literal["paint"] = "paint"
    points: Annotated[tuple[tuple[Share, Share], ...], Field(min_length=1, max_length=2000)]
    radius: Share  # of the shorter side


class Patch(BaseModel, frozen=True):
    kind: Literal["patch"] = "patch"
    photo: str
    source: tuple[Share, Share]
    target: tuple[Share, Share]
    size: Annotated[float, Field(gt=0, le=1)]  # of each photo's shorter side


class GridShape(BaseModel, frozen=True):
    """A grid, on an image of any size."""

    rows: Annotated[int, Field(ge=1, le=10_000)]
    columns: Annotated[int, Field(ge=1, le=10_000)]
    span: tuple[Share, Share]
    crop: Crop = WHOLE


class Erase(BaseModel, frozen=True):
    kind: Literal["erase"] = "erase"
    regions: tuple[Annotated[int, Field(ge=0, lt=10**8)], ...]
    grid: GridShape | None = None  # the one that the regions are of, so that the edit outlives a change of model

    def on(self, usual: Grid) -> Grid:
        own = self.grid
        return usual if own is None else Grid(own.rows, own.columns, usual.width, usual.height, own.span, own.crop)


Edit = Annotated[Paint | Patch | Erase, Field(discriminator="kind")]


def apply_edits(photo: Photo, edits: Sequence[Edit], grid: Grid, donor: Callable[[str], Photo] | None = None) -> Photo:
    """A copy of the photo with the edits made in order. `donor` finds the photo that a patch is from."""
    image = photo.pixels.copy()
    draw, size = ImageDraw.Draw(image), np.array(image.size)
    for edit in edits:
        if isinstance(edit, Erase):
            boxes = edit.on(grid).over(*image.size).boxes(np.array(edit.regions, dtype=int))
            for box in boxes.round().astype(int).tolist():
                image.paste(BLANK, box)
        elif isinstance(edit, Paint):
            points, radius = (
                [tuple((point * size).tolist()) for point in np.array(edit.points)],
                edit.radius * min(image.size),
            )
            draw.line(points, BLANK, round(2 * radius))
            for point in points:
                draw.circle(point, radius, BLANK)
        elif donor is not None:
            _paste(image, donor(edit.photo).windowed(photo.window).pixels, edit)
    return photo.with_pixels(image)


def at_random(erase: Erase, grid: Grid, seed: int = 0, blank: Sequence[int] = ()) -> Erase:
    """The same shape shifted to a random place, wrapping around the edges: equal in area, and as much in one piece.

    Erasing what is `blank` already would change nothing, so of several places it takes the one with the least of that.
    """
    grid, random = erase.on(grid), np.random.default_rng(seed)
    rows, columns = np.divmod(np.array(erase.regions, dtype=int), grid.columns)
    shifts = (divmod(int(random.integers(1, max(2, grid.regions))), grid.columns) for _ in range(64 if blank else 1))
    moved = ((rows + down) % grid.rows * grid.columns + (columns + across) % grid.columns for down, across in shifts)
    freshest = min(moved, key=lambda regions: int(np.isin(regions, blank).sum()))
    return erase.model_copy(update={"regions": tuple(freshest.tolist())})


def _paste(image: Image.Image, donor: Image.Image, patch: Patch) -> None:
    half, side = patch.size * min(donor.size) / 2, max(1, round(patch.size * min(image.size)))
    x, y = np.clip(np.multiply(patch.source, donor.size), half, np.subtract(donor.size, half))
    piece = donor.resize((side, side), box=(x - half, y - half, x + half, y + half))
    left, top = np.multiply(patch.target, image.size) - side / 2
    image.paste(piece, (round(left), round(top)))


@dataclass(frozen=True)
class Trial:
    """The last of `edits`. `after` and `control` each differ from `before` by one edit, so they can be compared."""

    edits: tuple[Edit, ...]
    before: Evidence
    after: Evidence
    control: Evidence | None  # for an erasure: the same shape erased at a random place


def try_edits(
    evidence: Evidence, edits: tuple[Edit, ...], run: Callable[[Photo], Evidence], donor: Callable[[str], Photo]
) -> Trial:
    def edited(*made: Edit) -> Evidence:
        return run(apply_edits(evidence.photo, made, evidence.grid, donor)) if made else evidence

    *earlier, last = edits
    before, after = edited(*earlier), edited(*edits)
    if not isinstance(last, Erase):
        return Trial(edits, before, after, None)
    blank = [region for one in earlier if isinstance(one, Erase) and one.grid == last.grid for region in one.regions]
    return Trial(edits, before, after, edited(*earlier, at_random(last, evidence.grid, len(edits), blank)))
