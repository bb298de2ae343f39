"""What a model sees in a slide, or in a file of its features."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from wsl_viz.bag import Bag
from wsl_viz.data.images import Photo
from wsl_viz.data.slides import OVERVIEW_SIDE, Slide, is_feature_file, sampled_digest, slide_beside
from wsl_viz.encoders.feature_files import read_feature_file
from wsl_viz.encoders.slide_features import Extraction
from wsl_viz.errors import WslVizError, optional
from wsl_viz.evidence.evidence import ClassEvidence, Evidence
from wsl_viz.layouts import Coordinates, Layout
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress

OBJECT_THRESHOLD = 0.5  # of the way from a map's floor to its peak
FLOOR_QUANTILE = 0.1
PATCH_GREY = (214, 214, 214)


class SlideObject(NamedTuple):
    """Touching patches that score highly for a class. Places are in full-resolution pixels."""

    name: str
    score: float
    point: tuple[float, float]
    box: tuple[float, float, float, float]
    area: int
    outline: Any  # a Shapely polygon


@dataclass(frozen=True, eq=False, repr=False)
class SlideEvidence(Evidence):
    """Evidence whose regions are a slide's patches. `class_maps` are [C, patches], and `photo` is an overview."""

    slide: Slide | None = None

    @property
    def grid(self) -> Layout:  # type: ignore[override]
        """Where each patch lies."""
        return self.prediction.bag.layout

    @property
    def placed(self) -> bool:
        """False for a feature file that has no coordinates."""
        return isinstance(self.grid, Coordinates)

    @cached_property
    def boxes(self) -> np.ndarray:
        """[patches, (x0, y0, x1, y1)]."""
        return self.grid.boxes(np.arange(self.grid.regions))

    @property
    def tiled(self) -> bool:
        """False, since a slide is read in patches and not in tiles."""
        return False

    @property
    def size_warning(self) -> str:
        """Empty, since a slide is not shrunk."""
        return ""

    @property
    def unfamiliar(self) -> None:  # type: ignore[override]
        """None, since this is not measured for a slide."""

    def __getitem__(self, name: str | int) -> ClassEvidence:
        found = super().__getitem__(name)
        return found if self.placed else replace(found, h_plus=[], h_minus=[])

    def segment(self, *_: Any, **__: Any) -> Any:
        """Raise an error: a slide has `objects` in place of a mask."""
        raise WslVizError(f"{self.photo.name}: a slide has no mask. Its objects are polygons.")

    def objects(self, threshold: float | None = None) -> list[SlideObject]:
        """Find the objects of each class that is present, best first.

        A patch belongs to one if it scores above 0, and `threshold` of the way from its map's lowest tenth to its peak.
        """
        threshold = OBJECT_THRESHOLD if threshold is None else threshold
        if not 0 <= threshold <= 1:
            raise WslVizError(f"The background threshold must be from 0 to 1, not {threshold}.")
        labels = self.prediction.object_labels if self.placed else ()
        found = [one for label in labels for one in self._objects(label, threshold)]
        return sorted(found, key=lambda one: -one.score)

    def _objects(self, label: int, threshold: float) -> list[SlideObject]:
        shapely, scores = optional("shapely", self.photo.name), self.class_maps[label].astype(float)
        floor, peak = np.quantile(scores, FLOOR_QUANTILE), scores.max()
        chosen = np.flatnonzero(scores >= min(peak, max(0, floor + threshold * (peak - floor))))
        outlines = shapely.get_parts(shapely.union_all(shapely.box(*self.boxes[chosen].round(2).T)).simplify(0))
        chosen = chosen[np.argsort(-scores[chosen], kind="stable")]
        centres = self.grid.centres(chosen)
        patches, owners = shapely.STRtree(outlines).query(shapely.points(centres), "intersects")
        best = np.full(len(outlines), len(chosen) - 1)
        np.minimum.at(best, owners, patches)
        strengths = (scores[chosen] - floor) / (peak - floor) if peak > floor else np.ones(len(chosen))
        return [
            SlideObject(
                self.model.classes[label],
                float(self.probabilities[label] * strengths[patch]),
                tuple(centres[patch].round(2).tolist()),
                outline.bounds,
                round(outline.area),
                outline,
            )
            for outline, patch in zip(outlines, best, strict=True)
        ]


def explain_slide(
    path: Path,
    model: Model,
    *,
    mpp: float | None = None,
    slides: Path | None = None,
    scale: int | None = None,
    name: str | None = None,
    progress: Progress = SILENT,
) -> SlideEvidence:
    """Explain a slide or a feature file. A feature file's slide is looked for in `slides`, or else near it."""
    name = name or str(path)
    if is_feature_file(path):
        return _of_features(path, name, model, slides, scale)
    if model.encoders[0].precomputed:
        raise WslVizError(f"{name}: {model.name} was trained on feature files, and reads only those (.h5, .pt, .npz).")
    if mpp is not None and not 0.05 <= mpp <= 100:
        raise WslVizError(f"Slides are read at 0.05 to 100 microns per pixel, not {mpp}.")
    slide = Slide(path, name)
    model.backbone(progress)
    extractions = slide_extractions(slide, model, mpp)
    prediction = model.predict([one.bag(progress) for one in extractions], scale)
    notes = tuple(extractions[prediction.scale].warnings)
    photo = Photo(name, slide.overview, slide.width, slide.height, slide.digest, notes=notes)
    return SlideEvidence(model, photo, prediction, model.config.maps, slide=slide)


def slide_extractions(slide: Slide, model: Model, mpp: float | None = None) -> list[Extraction]:
    """The patch extraction for each scale. A model of images reads patches as large as its training images."""
    config = model.config
    size = config.scales[config.default_scale].tile_side(config.image_side)
    return [Extraction(slide, encoder, size, mpp or config.mpp, config.mpp is None) for encoder in model.encoders]


def feature_bag(path: Path, name: str, model: Model) -> Bag:
    bag, width = read_feature_file(path, name), model.heads[0].weight.shape[-1]
    if (own := bag.features.shape[-1]) != width or len(model.heads) > 1:
        raise WslVizError(
            f"{name}: its features have a width of {own:,}, and {model.name} needs {width:,}"
            f"{' at each of several scales' * (len(model.heads) > 1)}. Use the extractor that it was trained on."
        )
    return bag


def _of_features(path: Path, name: str, model: Model, slides: Path | None, scale: int | None) -> SlideEvidence:
    bag, slide, notes = feature_bag(path, name, model), None, []
    if not model.encoders[0].precomputed:
        notes.append(f"{model.name} was not trained on feature files, so these must be from its own backbone.")
    if not isinstance(bag.layout, Coordinates):
        notes.append("The file has no coordinates, so its patches have scores and no places.")
        picture, size = Image.new("RGB", (1, 1), "white"), (1, 1)
    else:
        boxes = bag.layout.boxes(np.arange(bag.layout.regions))
        try:
            slide = Slide(beside) if (beside := slide_beside(path, slides)) else None
            if slides and not slide:
                raise WslVizError(f"its slide, which is not in {slides}.")
            if slide and (bag.layout.corners >= (slide.width, slide.height)).any():
                raise WslVizError(f"{beside}: some patches lie outside it.")
            picture, size = (slide.overview, (slide.width, slide.height)) if slide else _sketch(boxes)
        except WslVizError as error:
            slide, (picture, size) = None, _sketch(boxes)
            notes.append(f"The map is drawn without {error}")
    photo = Photo(name, picture, *size, sampled_digest(path), notes=tuple(notes))
    return SlideEvidence(model, photo, model.predict(bag, scale), model.config.maps, slide=slide)


def _sketch(boxes: np.ndarray) -> tuple[Image.Image, tuple[int, int]]:
    """The patches in grey, and the full-resolution size of that picture."""
    width, height = np.ceil(boxes[:, 2:].max(axis=0)).clip(min=1).astype(int).tolist()
    zoom = OVERVIEW_SIDE / max(width, height)
    picture = Image.new("RGB", (max(1, round(zoom * width)), max(1, round(zoom * height))), "white")
    pen = ImageDraw.Draw(picture)
    for box in (zoom * boxes).tolist():
        pen.rectangle(box, PATCH_GREY)
    return picture, (width, height)
