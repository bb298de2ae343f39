"""Masks from class maps (section 6.2.5), at three levels of refinement."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from PIL import Image

from wsl_viz.colours import voc_palette
from wsl_viz.encoders.sam import load_sam
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks import crf, refinement
from wsl_viz.masks.foreground import LOGITS, THRESHOLDS, margins, normalised_cams, uses_peaks
from wsl_viz.masks.levels import DEFAULT_LEVEL, SAM, check_level
from wsl_viz.masks.numbers import counted_objects, raising_mask
from wsl_viz.masks.objects import CANVAS_SIDE, FoundObject, PeakDetector, canvas_within, found_object
from wsl_viz.masks.sam.photos import photo_objects
from wsl_viz.masks.sam.small_objects import thing_objects
from wsl_viz.models.config import FROM_WORDS
from wsl_viz.progress import SILENT, Progress

MAX_SEGMENTED = 20
MASK_SIDE = 1024
CRF_SIDE = 160
CRF_SHARPNESS = 9.0
UNSURE_BELOW = 0.5
WHOLE = 0.95  # of the image
SMALLEST_OBJECT = 0.05  # of the class's largest piece


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A mask of the classes that are present, as `Evidence.segment` gives it.

    Attributes
    ----------
    evidence : Evidence
        What it was made from.
    labels : tuple of str
        A name for each mask value, "background" first.
    bounded : ndarray of uint8
        The mask values, of a large image at a bounded size. `mask` has the original's.
    level : str
        How finely it was outlined.
    unsure : bool
        A single-label model named a class that it gives less than an even chance.
    threshold : float
        The background's strength, or the score that an object had to reach.
    peaks : list of FoundObject or None
        The objects, if the mask is made of them. Read `objects` instead.
    """

    evidence: Evidence = field(repr=False)
    labels: tuple[str, ...] = field(repr=False)
    bounded: np.ndarray = field(repr=False)
    level: str
    unsure: bool
    threshold: float
    peaks: list[FoundObject] | None = field(default=None, repr=False)

    @cached_property
    def mask(self) -> np.ndarray:
        """uint8 [height, width], the size of the upright original."""
        return self.enlarge(self.bounded)

    def enlarge(self, values: np.ndarray) -> np.ndarray:
        """Bring values to the original's size.

        Parameters
        ----------
        values : ndarray
            Whole numbers up to 255, shaped as `bounded`.

        Returns
        -------
        ndarray of uint8
            Shaped as `mask`.
        """
        photo = self.evidence.photo
        return cv2.resize(values.astype(np.uint8), (photo.width, photo.height), interpolation=cv2.INTER_NEAREST_EXACT)

    @property
    def found(self) -> dict[int, str]:
        """The mask values in use, without the background."""
        return {
            value: self.labels[value]
            for value in np.flatnonzero(Image.fromarray(self.bounded).histogram()).tolist()
            if value
        }

    @property
    def warning(self) -> str:
        """A sentence, if the mask covers nearly the whole image or the model's labels could not place the things."""
        config = self.evidence.model.config
        if not self.evidence.estimates and np.count_nonzero(self.bounded) > WHOLE * self.bounded.size:
            return (
                "The mask covers nearly the whole image, so it does not show where the class is." + config.marks_advice
            )
        return config.mask_caution

    def to_image(self) -> Image.Image:
        """Draw the mask in PASCAL VOC's colours.

        Returns
        -------
        PIL.Image.Image
            A palette image of the original's size.
        """
        image = Image.fromarray(self.mask)
        image.putpalette(voc_palette().getpalette() or ())
        return image

    @cached_property
    def objects(self) -> list[FoundObject]:
        """Each peak, SAM's object or else connected piece: its `name`, `score`, `point`, `box` and `area`."""
        if self.peaks is not None:
            return self.peaks
        return [one for value, name in self.found.items() for one in self._pieces(value, name)]

    @property
    def counts(self) -> dict[str, int]:
        """How many objects there are, by class."""
        return dict(Counter(one.name for one in self.objects))

    def _pieces(self, value: int, name: str) -> Iterator[FoundObject]:
        """Largest first. A piece scores its class's probability, times how near it comes to the class's peak."""
        evidence = self.evidence
        label = evidence.model.label(name)
        height, width = self.bounded.shape
        strength = evidence.grid.upsample(normalised_cams(evidence.class_maps, [label])[0], width, height)
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((self.bounded == value).astype(np.uint8))
        areas = stats[1:, cv2.CC_STAT_AREA]
        for piece in np.argsort(-areas, kind="stable")[: (areas >= SMALLEST_OBJECT * areas.max()).sum()] + 1:
            inside = pieces == piece
            row, column = divmod(int(np.where(inside, strength, -np.inf).argmax()), width)
            score = evidence.probabilities[label] * strength[row, column].clip(0, 1)
            yield found_object(
                evidence, label, score, (width, height), inside, np.zeros(2, int), np.array([column, row])
            )

    def cut_out(self, name: str | int) -> Image.Image:
        """Cut a class out of the photo.

        Parameters
        ----------
        name : str or int
            A class, by name or by index.

        Returns
        -------
        PIL.Image.Image
            The photo's working copy, transparent wherever the class is not.
        """
        model = self.evidence.model
        values = [value for value, found in self.found.items() if found == model.classes[model.label(name)]]
        image = self.evidence.photo.pixels.convert("RGBA")
        inside = Image.fromarray(np.isin(self.bounded, values).astype(np.uint8) * 255)
        image.putalpha(inside.resize(image.size, Image.Resampling.BILINEAR))
        return image


def mask_labels(evidence: Evidence) -> tuple[str, ...]:
    """Every class has a fixed value where a palette can hold them all; otherwise only the present ones have one."""
    classes = evidence.model.classes
    return ("background", *(classes if len(classes) < 255 else [classes[c] for c in evidence.present[:MAX_SEGMENTED]]))


def segment(
    evidence: Evidence,
    level: str = DEFAULT_LEVEL,
    threshold: float | None = None,
    hidden: Collection[str | int] = (),
    progress: Progress = SILENT,
) -> Segmentation:
    """A mask of the classes that are present, less those that are `hidden`."""
    hidden = {evidence.model.label(name) for name in hidden}
    check_level(level)
    if evidence.estimates:
        return _of_numbers(evidence, level, threshold, hidden)
    if level == SAM:
        return without(_sharpened(segment(evidence, DEFAULT_LEVEL, threshold), progress), hidden)
    if threshold is not None and not 0 <= threshold <= 1:
        raise WslVizError(f"The background threshold must be from 0 to 1, not {threshold}.")
    labels, present = mask_labels(evidence), evidence.present[:MAX_SEGMENTED]
    unsure = bool(evidence.model.task.exclusive and evidence.probabilities[present[0]] < UNSURE_BELOW)
    if uses_peaks(evidence):
        search = PeakDetector(evidence)
        threshold = search.default_threshold if threshold is None else threshold
        shown = set(labels[1:]) - {evidence.model.classes[label] for label in hidden}
        objects = [one for one in search.objects(threshold, level) if one.name in shown]
        empty = np.zeros(search.canvas[::-1], dtype=np.uint8)
        return made_of(Segmentation(evidence, labels, empty, level, unsure, threshold), objects)
    threshold = THRESHOLDS[level] if threshold is None else threshold
    size = canvas_within(evidence, MASK_SIDE)
    bounded = np.zeros(size[::-1], dtype=np.uint8)
    if present:
        places = _strongest(_planes(evidence, present, level, threshold, size), size)
        if not (places == 1).any():  # refining can smooth the answer's object away, or give it to another class
            coarse = _strongest(_planes(evidence, present, "argmax", threshold, size), size)
            places = np.where((coarse == 1) | ~places.any(), coarse, places)
        values = [0 if label in hidden else labels.index(evidence.model.classes[label], 1) for label in present]
        bounded = evidence.grid.cropped(np.array([0, *values], dtype=np.uint8)[places])
    return Segmentation(evidence, labels, bounded, level, unsure, threshold)


def _of_numbers(evidence: Evidence, level: str, threshold: float | None, hidden: Collection[int]) -> Segmentation:
    """A count's points. For an amount or a grade, the regions that raise it, which are no objects."""
    if level == SAM or threshold is not None:
        evidence.model.refuse_numbers("SAM" if level == SAM else "a threshold")
    canvas = canvas_within(evidence, CANVAS_SIDE if evidence.model.task.additive else MASK_SIDE)
    empty = Segmentation(evidence, mask_labels(evidence), np.zeros(canvas[::-1], np.uint8), level, False, 0.0, [])
    if evidence.model.task.additive:
        return without(replace(empty, peaks=counted_objects(evidence, canvas)), hidden)
    raised = raising_mask(evidence, canvas)
    return replace(empty, bounded=raised * ~np.isin(raised, [label + 1 for label in hidden]))


def made_of(mask: Segmentation, objects: Iterable[FoundObject]) -> Segmentation:
    """The mask with these objects alone. A class that it has no value for gets the next one."""
    objects, bounded = list(objects), np.zeros_like(mask.bounded)
    labels = (mask.labels[0], *dict.fromkeys([*mask.labels[1:], *(one.name for one in objects)]))
    for one in objects:
        bounded[one.place][one.patch] = labels.index(one.name, 1)
    return replace(mask, labels=labels, bounded=bounded, peaks=objects)


def without(mask: Segmentation, hidden: Collection[int]) -> Segmentation:
    return made_of(mask, (one for one in mask.objects if mask.evidence.model.label(one.name) not in hidden))


def _sharpened(refined: Segmentation, progress: Progress) -> Segmentation:
    evidence, objects = refined.evidence, refined.objects
    if objects:
        sam = load_sam(evidence.model.device, progress)
        if uses_peaks(evidence):
            objects = thing_objects(sam, evidence, objects, progress)
        else:
            names = list(refined.found.values())
            maps = normalised_cams(evidence.class_maps, [evidence.model.label(name) for name in names])
            objects = photo_objects(sam, evidence, objects, dict(zip(names, maps, strict=True)))
    return made_of(replace(refined, level=SAM), objects)


def _strongest(planes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The arg-max of planes enlarged to `size`, one at a time to bound the memory."""
    places, best = np.zeros(size[::-1], dtype=np.uint8), np.full(size[::-1], -np.inf, dtype=np.float32)
    for place, plane in enumerate(planes):
        enlarged = cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR)
        places[enlarged > best] = place
        best = np.maximum(best, enlarged)
    return places


def _planes(evidence: Evidence, present: list[int], level: str, threshold: float, size: tuple[int, int]) -> np.ndarray:
    """Scores [1 + K, height, width] of the background and the present classes, at some size."""
    maps = normalised_cams(evidence.class_maps, present)
    if level == "refined":
        return _refined_planes(evidence, present, maps, threshold)
    image = np.asarray(evidence.photo.within(CRF_SIDE))
    width, height = size if level == "argmax" else image.shape[1::-1]
    upsampled = [evidence.grid.upsample(one, width, height) for one in maps]
    planes = np.stack([np.full_like(upsampled[0], threshold), *upsampled])
    if level == "argmax":
        return planes
    return crf.mean_field(torch.from_numpy(planes) * CRF_SHARPNESS, image, crf.Kernels()).numpy()


def _refined_planes(evidence: Evidence, present: list[int], maps: np.ndarray, threshold: float) -> np.ndarray:
    image = np.asarray(evidence.photo.within(refinement.SIDE))
    features, after = evidence.features, evidence.postprocessing
    segmenter_logits = None if after.segmenter is None else after.segmenter(features.flatten(0, 1), present)
    size_seen = evidence.model.config.scales[evidence.scale].size
    recipe = refinement.refinement_config(size_seen, evidence.grid, segmenter_logits is not None)
    recipe = refinement.WORDS if evidence.model.config.method == FROM_WORDS else recipe
    prior = None
    if after.foreground is not None:
        recipe = refinement.SHARED
        prior = LOGITS * (np.add(*margins(evidence)) + THRESHOLDS["refined"] - threshold)
    elif after.marks is not None:
        prior = recipe.marks * margins(evidence)[1]
    logits = refinement.refine(maps, threshold, features, segmenter_logits, evidence.grid, image, recipe, prior)
    return refinement.pamr(logits.softmax(dim=0), image, recipe).numpy()
