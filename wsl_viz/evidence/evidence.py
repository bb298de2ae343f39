"""What a model sees in an image, under one setting."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.images import Photo
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.tiling import needs_tiles
from wsl_viz.errors import WslVizError
from wsl_viz.evidence import modalities, strangeness
from wsl_viz.grid import Grid
from wsl_viz.limits import MAX_MAPS
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.functional import pool, tails
from wsl_viz.pooling.settings import Pooling

NOTHING = "nothing"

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
        top + alpha * low.
    probability : float
        From 0 to 1. Calibrated only under the pooling that the model was trained with.
    top : float
        h+, the mean of the class's highest regions.
    low : float
        h-, the mean of its lowest; 0 if negative evidence is off.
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
    point: Point
    h_plus: list[Rectangle] = field(repr=False)
    h_minus: list[Rectangle] = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """Immutable. A class is given by name or by index; `evidence[name]` is its ClassEvidence."""

    model: Model
    photo: Photo
    scale: int  # which of the model's scales the maps are from
    encoding: Encoding
    class_maps: np.ndarray  # [C, rows, columns]
    pooling: Pooling
    modality_count: int  # M
    verdict: Tensor | None = None  # the model's own scores [C], where they are not a pooling of `class_maps`

    def __repr__(self) -> str:
        leaders = ", ".join(f"{best.name} {best.probability:.0%}" for best in self.best(3))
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
        pooling = adjustment.applied_to(self.pooling)
        return replace(self, pooling=pooling, modality_count=adjustment.maps or self.modality_count)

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
        return replace(self, pooling=pooling)

    @property
    def grid(self) -> Grid:
        """Where each region lies in the photo."""
        return self.encoding.grid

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
        """bool [rows, columns]: the regions that a corrected model scores as blanks."""
        return self.encoding.each(lambda block, _: self.head.set_aside(block)).view(self.grid.shape).numpy()

    @property
    def tiled(self) -> bool:
        """Whether the image was read in tiles."""
        return needs_tiles(self.model.encoders[self.scale].tile, self.photo.width, self.photo.height)

    @property
    def own_pooling(self) -> Pooling:
        """The model's. A share counts the regions of one tile, or a small thing would drown in a large scene."""
        pooling, tile = self.head.pooling, self.model.encoders[self.scale].tile
        if not (tile and self.tiled):
            return pooling
        share = min(1, tile / self.photo.width) * min(1, tile / self.photo.height)
        k_plus, k_minus = pooling.counts(round(share * self.grid.regions))
        return replace(pooling, k_plus=k_plus, k_minus=k_minus)

    @property
    def size_warning(self) -> str:
        """A sentence, if the image was shrunk far more than the model's training images were."""
        if not self.model.is_large(self.photo.width, self.photo.height):
            return ""
        return (
            f"At {self.photo.width:,} x {self.photo.height:,} px this image is far larger than those that "
            f"{self.model.name} learned from. It was shrunk, so small things are lost: tiling reads it at full detail."
        )

    @property
    def counts(self) -> tuple[int, int]:
        """k+ and k- as numbers of regions."""
        return self.pooling.counts(self.grid.regions)

    @cached_property
    def _tails(self) -> tuple[Tensor, Tensor]:
        return tails(torch.from_numpy(self.class_maps).flatten(1), self.pooling)

    @cached_property
    def scores(self) -> np.ndarray:
        """[C], in the order of the model's classes."""
        top, low = self._tails
        return (top.double() + self.pooling.alpha * low.double()).numpy()

    @cached_property
    def probabilities(self) -> np.ndarray:
        """[C]. Calibrated only under the pooling that the model was trained with."""
        return self.model.probabilities(torch.from_numpy(self.scores)).numpy()

    @cached_property
    def ranking(self) -> list[int]:
        """Class indices, best first."""
        return np.argsort(-self.scores, kind="stable").tolist()

    @property
    def present(self) -> list[int]:
        """The classes that the model says yes to, best first. A single-label model always names one."""
        if not self.model.config.multi_label:
            return self.ranking[:1]
        return [label for label in self.ranking if self.scores[label] > self.model.config.threshold]

    @property
    def answer(self) -> str:
        """The best class that is present, or else the name for nothing."""
        return self.model.classes[self.ranking[0]] if self.present else self.model.config.normal_class or NOTHING

    @property
    def answer_probability(self) -> float:
        """That of `answer`, from 0 to 1."""
        best = float(self.probabilities[self.ranking[0]])
        return best if self.present else 1 - best

    @cached_property
    def novelty(self) -> np.ndarray | None:
        """[rows, columns]: how far each region is from the normal ones in deviations, if the model keeps any."""
        if self.head.novelty is None:
            return None
        return self.head.novelty.of(self.encoding).view(self.grid.shape).numpy()

    @property
    def unfamiliar(self) -> bool:
        """Whether the image is unlike what the model learned from, whatever its classes say.

        For a model with normal images, some part is unlike all of those. For a single-label model, the whole image
        is unlike every class. Any other model can answer that no class is present, and this is False.
        """
        finding = self.model.config.finding
        if finding is None:
            return not (self.model.config.multi_label or self.tiled) and self._unlike_every_class()
        if finding.novelty_threshold is None or self.novelty is None:
            return False
        return float(pool(torch.from_numpy(self.novelty).flatten(), self.own_pooling)) > finding.novelty_threshold

    def _unlike_every_class(self) -> bool:
        head, least_peak = self.head, self.model.config.least_peak
        if head.familiar is not None:
            return not head.familiar.holds(self.encoding)
        if strangeness.is_featureless(self.photo.pixels):
            return True
        own = self.pooled_by(self.own_pooling)
        label = own.ranking[0]
        if head.prototypes is not None and own.probabilities[label] < strangeness.SURE:
            parts = self._projected, self.class_maps[label].ravel(), head.prototypes[label, -MAX_MAPS:].numpy()
            return strangeness.part_likeness(*parts) < strangeness.LEAST_LIKENESS
        return least_peak is not None and strangeness.peak_score(self.class_maps) < least_peak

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
        k_plus, k_minus = self.counts
        return order[:k_plus], order[::-1][:k_minus]

    def __getitem__(self, name: str | int) -> ClassEvidence:
        label = self.model.label(name)
        h_plus, h_minus = self.regions(label)
        top, low = (float(tail[label]) for tail in self._tails)
        return ClassEvidence(
            self.model.classes[label],
            float(self.scores[label]),
            float(self.probabilities[label]),
            top,
            low,
            self.grid.centres(h_plus[0]).round(3).tolist(),
            self.grid.boxes(h_plus).round(3).tolist(),
            self.grid.boxes(h_minus).round(3).tolist(),
        )

    @cached_property
    def _projected(self) -> np.ndarray:
        return self.encoding.each(lambda block, _: torch.from_numpy(modalities.project(block, self.head))).numpy()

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
        stored = None if self.head.prototypes is None else self.head.prototypes[label]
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
        class_maps = self.class_maps.copy()
        kept = np.delete(self.modality_maps(name), list(switched_off), axis=0)
        class_maps[self.model.label(name)] = kept.sum(axis=0) / self.modality_count
        return replace(self, class_maps=class_maps)
