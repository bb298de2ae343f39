"""Objects from a map's peaks, so that neighbours are counted apart and each has a score of its own."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from wsl_viz.evidence.evidence import Evidence, Point, Rectangle
from wsl_viz.masks.foreground import margins
from wsl_viz.masks.levels import DEFAULT_LEVEL
from wsl_viz.masks.outlines import coarse_outline, fine_outline
from wsl_viz.masks.peaks import find_peaks
from wsl_viz.models.postprocessing import mean_embedding

MOST_CANDIDATES = 5_000  # unless the default threshold keeps more
FAINTEST_CANDIDATE = 0.05
CANVAS_SIDE = 4096
TOP = 0.6  # of a peak's height: the regions above it show what the thing looks like
SURROUNDINGS = 2  # regions round a blob, which show what the ground looks like


@dataclass(frozen=True, eq=False)
class FoundObject:
    """Places are in pixels of the upright original. `score` is from 0 to 1."""

    name: str
    score: float
    point: Point
    patch: np.ndarray = field(repr=False)  # bool: the part of a canvas that `box` spans
    corner: tuple[int, int] = field(repr=False)  # the patch's (x, y) on the canvas
    canvas: tuple[int, int] = field(repr=False)  # (width, height), that of Segmentation.bounded
    zoom: tuple[float, float] = field(repr=False)  # the original's pixels to one of the canvas's, across and down

    @property
    def place(self) -> tuple[slice, slice]:
        """The patch's rows and columns on the canvas."""
        (x, y), (height, width) = self.corner, self.patch.shape
        return np.s_[y : y + height, x : x + width]

    @property
    def box(self) -> Rectangle:
        corners = np.array([self.corner, np.add(self.corner, self.patch.shape[::-1])])
        return tuple((corners * self.zoom).ravel().round(2).tolist())

    @property
    def area(self) -> int:
        return round(int(self.patch.sum()) * math.prod(self.zoom))

    @property
    def pixels(self) -> np.ndarray:
        """bool, the size of the canvas."""
        pixels = np.zeros(self.canvas[::-1], dtype=bool)
        pixels[self.place] = self.patch
        return pixels


def found_object(
    evidence: Evidence,
    label: int,
    score: float,
    canvas: tuple[int, int],
    inside: np.ndarray,
    corner: np.ndarray,
    point: np.ndarray,
) -> FoundObject:
    """`inside` is a part of the canvas from `corner` on, and `point` the (x, y) of a pixel of it."""
    x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
    zoom = evidence.photo.width / canvas[0], evidence.photo.height / canvas[1]
    centre = tuple(((corner + point + 0.5) * zoom).round(2).tolist())
    patch = inside[y : y + height, x : x + width].copy()
    left, top = corner.tolist()
    return FoundObject(evidence.model.classes[label], float(score), centre, patch, (left + x, top + y), canvas, zoom)


def reshaped(one: FoundObject, inside: np.ndarray, corner: tuple[int, int] = (0, 0)) -> FoundObject:
    """The object with other pixels, of a part of the canvas from `corner` on. Its point moves only if it must."""
    x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
    patch = inside[y : y + height, x : x + width].copy()
    corner = corner[0] + x, corner[1] + y
    column, row = np.divide(one.point, one.zoom).astype(int) - corner
    if not (0 <= row < height and 0 <= column < width and patch[row, column]):
        one = replace(one, point=tuple(((innermost(patch) + corner + 0.5) * one.zoom).round(2).tolist()))
    return replace(one, patch=patch, corner=corner)


def depths(inside: np.ndarray) -> np.ndarray:
    """How far each pixel is from the outside, which goes on beyond the array."""
    return cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def innermost(inside: np.ndarray) -> np.ndarray:
    """The (x, y) of the pixel that is furthest from the outside."""
    return np.array(np.unravel_index(depths(inside).argmax(), inside.shape)[::-1])


def canvas_within(evidence: Evidence, side: int) -> tuple[int, int]:
    """The (width, height) of the original, shrunk if need be to `side` on its longer side."""
    photo = evidence.photo
    shrink = min(1, side / max(photo.width, photo.height))
    return max(1, round(photo.width * shrink)), max(1, round(photo.height * shrink))


def candidates(evidence: Evidence, level: str = DEFAULT_LEVEL) -> list[FoundObject]:
    """Every object that a threshold could keep, best first. None of them depends on the threshold."""
    search = PeakDetector(evidence)
    most = max(MOST_CANDIDATES, int((search.scores >= search.default_threshold).sum()))
    return search.objects(min(FAINTEST_CANDIDATE, search.default_threshold), level, most)


def default_threshold(evidence: Evidence) -> float:
    return PeakDetector(evidence).default_threshold


class PeakDetector:
    """The peaks of one image. A place holds one object, of the present class that scores highest there.

    The answer's own best region always lies in an object of its class, so that the objects agree with the answer.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.anomaly = evidence.model.config.anomaly
        canvas = canvas_within(evidence, min(CANVAS_SIDE, max(evidence.photo.pixels.size)))
        self.canvas = max(canvas[0], evidence.grid.columns), max(canvas[1], evidence.grid.rows)
        # Without normal images, nothing has told a class's map to stay low where the class is not.
        absent = evidence.ranking[:1] if evidence.novelty is None else evidence.ranking
        self.labels = np.array(evidence.present or absent)
        self.maps = self.unmarked = evidence.class_maps[self.labels]
        self.ground = float(np.median(self.maps.max(axis=0)))
        self.highest = float(self.maps.max()) - self.ground
        if evidence.postprocessing.marks is not None:
            self.maps = self.maps + self.highest * margins(evidence)[1]
        if (valid := evidence.grid.valid) is not None:
            lowest = evidence.grid.pooled(self.maps.reshape(len(self.maps), -1)).min()
            self.maps = np.where(valid.reshape(evidence.grid.shape), self.maps, lowest)
        self.peaks = find_peaks(self.maps.max(axis=0), self.anomaly.object_side)

    @cached_property
    def scores(self) -> np.ndarray:
        """[K], short of 1 so that a threshold can always leave every object out."""
        return expit(self.peaks.heights.astype(float)).clip(max=1 - 1e-9)

    @property
    def default_threshold(self) -> float:
        """The stored one, moved if need be so that there are objects exactly when the model names a class."""
        if self.evidence.present:
            return min(self.anomaly.object_threshold, float(self.scores[self._answer_peak]))
        return max(self.anomaly.object_threshold, min(1.0, float(self.scores[0]) + 1e-6))

    @cached_property
    def _answer_peak(self) -> int:
        return max(0, int(self.peaks.owners.flat[self._class_peaks[0]]))

    def objects(self, threshold: float, level: str, most: int | None = None) -> list[FoundObject]:
        """Those that score at least `threshold`, best first."""
        return [self._object(peak, level) for peak in np.flatnonzero(self.scores >= threshold)[:most].tolist()]

    @cached_property
    def _basins(self) -> list[tuple[slice, ...]]:
        return ndimage.find_objects(self.peaks.owners + 1)

    def _object(self, peak: int, level: str) -> FoundObject:
        grid = self.evidence.grid.over(*self.canvas)
        around = _widened(self._basins[peak], grid.shape)
        owned = self.peaks.owners[around] == peak
        column = 0 if peak == self._answer_peak else int(self.maps[:, *around][:, owned].max(axis=1).argmax())
        values = np.maximum(self.maps[column][around], self.peaks.hollows[around]) - self.ground
        # Marks move a thing's heights against the level of its outline, so they must not move its unit as well.
        unit = max(self.unmarked[column][around][owned].max() - self.ground, min(values[owned].max(), self.highest))
        height = values / max(unit, 1e-6)

        # The pixels whose centres lie in those regions, so that no two objects share one.
        rows, columns = (
            np.flatnonzero((part.start <= cells) & (cells < part.stop))
            for part, cells in zip(around, self._cells, strict=True)
        )
        corner, size = np.array([columns[0], rows[0]]), (len(columns), len(rows))
        cells = np.ix_(self._cells[0][rows], self._cells[1][columns])
        mine = self.peaks.owners[cells] == peak
        if grid.valid is not None:
            mine &= grid.valid.reshape(grid.shape)[cells]
        enlarged = cv2.resize(height, size, interpolation=cv2.INTER_LINEAR)
        if level == "argmax":
            inside = coarse_outline(enlarged, mine)
        else:
            similarity = cv2.resize(self._similarity(around, height, owned), size, interpolation=cv2.INTER_LINEAR)
            region_side = math.sqrt(mine.size / owned.size)
            inside = fine_outline(enlarged, similarity, mine, self._pixels(corner, size), region_side)
        point = grid.centres(self.peaks.regions[peak]) - corner
        if self.peaks.owners.flat[best := self._class_peaks[column]] == peak:
            x, y = (grid.centres(best) - corner).astype(int)
            inside[y : y + 2, x : x + 2] |= mine[y : y + 2, x : x + 2]
        places = np.argwhere(inside)[:, ::-1]
        point = places[np.square(places + 0.5 - point).sum(axis=1).argmin()]
        return found_object(self.evidence, self.labels[column], self.scores[peak], self.canvas, inside, corner, point)

    def _similarity(self, around: tuple[slice, ...], height: np.ndarray, owned: np.ndarray) -> np.ndarray:
        """Each region's cosine with the top of the peak, on image-centred features, and 1 at its highest."""
        centred = functional.normalize(self.evidence.features[around].float(), dim=-1) - self._mean_embedding
        unit = functional.normalize(centred, dim=-1).numpy()
        top = (height - TOP * height[owned].max()).clip(min=0) * owned
        cosines = unit @ np.tensordot(top, unit)
        return cosines / max(cosines[owned].max(), 1e-6)

    @cached_property
    def _mean_embedding(self) -> Tensor:
        return mean_embedding(self.evidence.encoding)

    @cached_property
    def _class_peaks(self) -> np.ndarray:
        return self.maps.reshape(len(self.maps), -1).argmax(axis=1)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, ...]:
        """The row of regions that each of the canvas's rows lies in, and likewise for its columns."""
        pairs = zip(self.evidence.grid.shape, self.canvas[::-1], strict=True)
        return tuple(((np.arange(pixels) + 0.5) * regions / pixels).astype(int) for regions, pixels in pairs)

    def _pixels(self, corner: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """RGB [height, width, 3] of a part of the canvas."""
        image = self.evidence.photo.pixels
        corners = np.array([corner, corner + size]) * image.size / self.canvas
        return np.asarray(image.resize(size, Image.Resampling.BOX, tuple(corners.ravel())))


def _widened(part: tuple[slice, ...], shape: tuple[int, int]) -> tuple[slice, ...]:
    return tuple(
        slice(max(0, one.start - SURROUNDINGS), min(length, one.stop + SURROUNDINGS))
        for one, length in zip(part, shape, strict=True)
    )
