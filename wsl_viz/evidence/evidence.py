"""What a model sees in an image, under one setting."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.images import Photo
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.evidence import modalities
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.postprocessing import Postprocessing
from wsl_viz.models.prediction import Prediction
from wsl_viz.models.terms import MemoryBank
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Pooling
from wsl_viz.quantities import Estimate

Change = dict[str, Any]  # what was altered after the model gave its answer: a `kind`, a `text`, and the details
Point = tuple[float, float]
Rectangle = tuple[float, float, float, float]


@dataclass(frozen=True)
class ClassEvidence:
    """One class in one image. Places are in pixels of the upright original.

    Attributes
    ----------
    name : str
        The class.
    score : float
        top + alpha * low + offset.
    probability : float
        From 0 to 1. Calibrated only under the pooling that the model was trained with.
    top : float
        h+, the mean of the class's highest regions.
    low : float
        h-, the mean of its lowest; 0 if negative evidence is off.
    offset : float
        The part of the score that is not from this map, such as what other scales add. For most models it is 0.
    point : (x, y)
        The centre of its highest region.
    h_plus : list of (x0, y0, x1, y1)
        The regions of h+, highest first.
    h_minus : list of (x0, y0, x1, y1)
        The regions of h-, lowest first.
    """

    name: str
    score: float
    probability: float
    top: float
    low: float
    offset: float
    point: Point
    h_plus: list[Rectangle] = field(repr=False)
    h_minus: list[Rectangle] = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """The evidence in an image. It is immutable, and `evidence[name]` gives a class's ClassEvidence."""

    model: Model
    photo: Photo
    prediction: Prediction
    modality_count: int  # M
    changes: tuple[Change, ...] = ()
    reduced_maps: Mapping[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, evidence: "Evidence") -> Self:
        """Convert evidence to this class. The API's subclasses add masks, pictures and files in this way.

        Parameters
        ----------
        evidence : wsl_viz.evidence.evidence.Evidence
            The evidence to convert.

        Returns
        -------
        Evidence
            With the same maps and settings.
        """
        return cls(**{one.name: getattr(evidence, one.name) for one in fields(evidence)})

    def __repr__(self) -> str:
        leaders = ", ".join(map(self.prediction.describe, self.ranking[:3]))
        note = "; approximate maps" * self.approximate
        return f"Evidence({self.photo.name!r}, model={self.model.name!r}: {leaders}{note})"

    def adjusted(self, adjustment: Adjustment) -> Self:
        """As `with_settings`, from settings that have been checked already.

        Parameters
        ----------
        adjustment : Adjustment
            What to change.

        Returns
        -------
        Evidence
            The same maps, pooled that way.
        """
        pooled = self.pooled_by(adjustment.applied_to(self.pooling))
        return replace(pooled, modality_count=adjustment.maps or self.modality_count)

    def pooled_by(self, pooling: Pooling) -> Self:
        """Replace the whole pooling.

        Parameters
        ----------
        pooling : Pooling
            The new one.

        Returns
        -------
        Evidence
            The same maps, pooled that way.
        """
        if pooling.changed() != self.pooling:  # which refuses a k+ of 0
            self.model.refuse_numbers("another pooling")
        return self._with(pooling=pooling)

    def _with(self, **changes: Any) -> Self:
        return replace(self, prediction=replace(self.prediction, **changes))

    @property
    def scale(self) -> int:
        """Which of the model's scales the maps are from."""
        return self.prediction.scale

    @property
    def encoding(self) -> Encoding:
        """The regions' features, and the grid that places them."""
        return cast(Encoding, self.prediction.bag)

    @cached_property
    def class_maps(self) -> np.ndarray:
        """[C, rows, columns]: every region's score for every class. Above 0 is for the class, and below 0 against."""
        return self.prediction.maps.numpy()

    @property
    def pooling(self) -> Pooling:
        """How a map becomes a score."""
        return self.prediction.pooling

    @property
    def postprocessing(self) -> Postprocessing:
        """What the model keeps for reading these maps."""
        return self.model.postprocessing[self.scale]

    @property
    def grid(self) -> Grid:
        """Where each region lies in the photo."""
        return self.encoding.layout

    @property
    def features(self) -> Tensor:
        """[rows, columns, D]. Those of a tiled image are float16, and best read through `encoding.blocks`."""
        return self.encoding.features

    @property
    def approximate(self) -> bool:
        """Whether the maps only estimate each region's part in a classifier's scores."""
        return self.model.config.approximate

    @property
    def head(self) -> Head:
        """The layer that gave the maps."""
        return self.model.heads[self.scale]

    @cached_property
    def set_aside(self) -> np.ndarray:
        """bool [rows, columns]: the regions of the concepts that a corrected model ignores."""
        return self.encoding.each(self.head.set_aside).view(self.grid.shape).numpy()

    @property
    def tiled(self) -> bool:
        """Whether the image was read in tiles."""
        return self.grid.tile_regions is not None

    @property
    def size_warning(self) -> str:
        """A sentence, if the image was shrunk far more than the model's training images were."""
        if not self.model.is_large(self.photo.width, self.photo.height):
            return ""
        return (
            f"At {self.photo.width:,} x {self.photo.height:,} px this image is far larger than those that "
            f"{self.model.name} learned from. It was shrunk, so small objects are lost: tiling reads it at full detail."
        )

    @property
    def counts(self) -> tuple[int, int]:
        """k+ and k- as numbers of regions."""
        return self.pooling.counts(self.grid.regions if self.grid.valid is None else int(self.grid.valid.sum()))

    @cached_property
    def scores(self) -> np.ndarray:
        """[C], in the order of the model's classes."""
        return self.prediction.scores.double().numpy()

    @cached_property
    def probabilities(self) -> np.ndarray:
        """[C]. Calibrated only under the pooling that the model was trained with."""
        return self.model.task.probabilities(torch.from_numpy(self.scores)).numpy()

    @property
    def ranking(self) -> list[int]:
        """Class indices, best first."""
        return self.prediction.ranking

    @property
    def present(self) -> list[int]:
        """The indices of the classes that are present, best first. A single-label model always names one."""
        return self.prediction.present

    @property
    def answer(self) -> str:
        """The best class that is present, else the normal class or "nothing". For numbers, the estimates as text."""
        return self.prediction.answer

    @property
    def estimates(self) -> dict[str, Estimate]:
        """For a model of numbers, each target's `value`, and the `low` and `high` of its 90% interval."""
        return self.prediction.estimates

    @property
    def answer_probability(self) -> float:
        """The probability of `answer`, from 0 to 1."""
        return self.prediction.answer_probability

    @cached_property
    def novelty(self) -> np.ndarray | None:
        """[rows, columns]: each region's distance from the memory bank in standard deviations, or None."""
        bank = self.head.term(MemoryBank)
        return None if bank is None else bank.novelty(self.encoding).view(self.grid.shape).numpy()

    @cached_property
    def unfamiliar(self) -> bool:
        """Whether the image is unlike what the model learned from, whatever its classes say.

        For a model with normal images, some part is unlike all of those. For a single-label model or one of
        numbers, the whole image is unlike the training images. Any other model can answer that no class is present,
        and this is False.
        """
        return self.model.is_unfamiliar(self.photo, self.prediction)

    def best(self, count: int = 5) -> list[ClassEvidence]:
        """Look up the leading classes.

        Parameters
        ----------
        count : int, default=5
            How many.

        Returns
        -------
        list of ClassEvidence
            Best first.
        """
        return [self[label] for label in self.ranking[:count]]

    def regions(self, name: str | int) -> tuple[np.ndarray, np.ndarray]:
        """Find the regions of a class's h+ and h-, numbered row by row from 0.

        Parameters
        ----------
        name : str or int
            A class, by name or by index.

        Returns
        -------
        (ndarray, ndarray)
            Those of h+, highest first, and those of h-, lowest first.
        """
        order = np.argsort(-self.class_maps[self.model.label(name)].ravel(), kind="stable")
        order = order if self.grid.valid is None else order[self.grid.valid[order]]
        k_plus, k_minus = self.counts
        return order[:k_plus], order[::-1][:k_minus]

    def __getitem__(self, name: str | int) -> ClassEvidence:
        label = self.model.label(name)
        h_plus, h_minus = self.regions(label)
        top, low = (float(tail[label]) for tail in self.prediction.tails)
        return ClassEvidence(
            self.model.classes[label],
            float(self.scores[label]),
            float(self.probabilities[label]),
            top,
            low,
            float(self.prediction.offsets[label]),
            self.grid.centres(h_plus[0]).round(3).tolist(),
            self.grid.boxes(h_plus).round(3).tolist(),
            self.grid.boxes(h_minus).round(3).tolist(),
        )

    @cached_property
    def _projected(self) -> np.ndarray:
        return self.encoding.each(partial(modalities.project, prototypes=self.postprocessing.prototypes)).numpy()

    def assignments(self, name: str | int, up_to: int) -> list[np.ndarray]:
        """Share each region between a class's modalities.

        Parameters
        ----------
        name : str or int
            A class, by name or by index.
        up_to : int
            The largest M.

        Returns
        -------
        list of ndarray [M, regions]
            One for each M from 1 to `up_to`. A region's shares sum to 1.
        """
        label = self.model.label(name)
        prototypes = self.postprocessing.prototypes
        stored = None if prototypes is None else prototypes.centres[label]
        return modalities.assignments(self._projected, self.class_maps[label].ravel(), stored, up_to)

    def modality_maps(self, name: str | int) -> np.ndarray:
        """Split a class's map into its parts.

        Parameters
        ----------
        name : str or int
            A class, by name or by index.

        Returns
        -------
        ndarray [M, rows, columns]
            Their mean is the class's map.
        """
        if len(reduced := self.reduced_maps.get(self.model.label(name), np.empty(0))) == self.modality_count:
            return reduced
        class_map = self.class_maps[self.model.label(name)]
        return (
            self.modality_count
            * self.assignments(name, self.modality_count)[-1].reshape(-1, *class_map.shape)
            * class_map
        )

    def without_modalities(self, name: str | int, switched_off: Collection[int]) -> Self:
        """Score a class without some of its parts.

        Parameters
        ----------
        name : str or int
            A class, by name or by index.
        switched_off : list of int
            The modalities, counted from 0, whose maps are set to zero.

        Returns
        -------
        Evidence
            In which only that class's map has changed.
        """
        if not switched_off:
            return self
        if not set(switched_off) <= set(range(self.modality_count)):
            raise WslVizError(
                f"With M = {self.modality_count}, modalities are numbered 0 to {self.modality_count - 1}."
            )
        label, off = self.model.label(name), sorted(set(map(int, switched_off)))
        class_maps, parts = self.class_maps.copy(), self.modality_maps(label).copy()
        parts[off] = 0
        class_maps[label] = parts.mean(axis=0)
        which = f"{'Parts' if off[1:] else 'Part'} {', '.join(str(m + 1) for m in off)} of {len(parts)} switched off"
        details = {"class": self.model.classes[label], "modalities": off, "score_before": float(self.scores[label])}
        change = {"kind": "modalities", "text": f"{which}: {details['class']} scored {self.scores[label]:.2f} before."}
        reduced = replace(
            self, changes=(*self.changes, change | details), reduced_maps={**self.reduced_maps, label: parts}
        )
        return reduced._with(maps=torch.from_numpy(class_maps))
