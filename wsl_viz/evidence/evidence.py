"""The one result type: what a model sees in an image, under one setting."""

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
from wsl_viz.evidence import modalities
from wsl_viz.grid import Grid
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
    """score = top + alpha * low. Places are (x, y) and (x0, y0, x1, y1) in pixels of the upright original."""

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
        """The same maps pooled another way, at once."""
        pooling = adjustment.applied_to(self.pooling)
        return replace(self, pooling=pooling, modality_count=adjustment.maps or self.modality_count)

    def pooled_by(self, pooling: Pooling) -> Self:
        return replace(self, pooling=pooling)

    @property
    def grid(self) -> Grid:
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
        return self.model.heads[self.scale]

    @cached_property
    def set_aside(self) -> np.ndarray:
        """bool [rows, columns]: the regions that a corrected model scores as blanks."""
        return self.encoding.each(lambda block, _: self.head.set_aside(block)).view(self.grid.shape).numpy()

    @property
    def tiled(self) -> bool:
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
        """Whether some part is unlike all the normal images that the model saw, whatever its classes say."""
        finding = self.model.config.finding
        if finding is None or finding.novelty_threshold is None or self.novelty is None:
            return False
        return float(pool(torch.from_numpy(self.novelty).flatten(), self.own_pooling)) > finding.novelty_threshold

    def best(self, count: int = 5) -> list[ClassEvidence]:
        return [self[label] for label in self.ranking[:count]]

    def regions(self, name: str | int) -> tuple[np.ndarray, np.ndarray]:
        """The region numbers of h+, highest first, and of h-, lowest first."""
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
        """How each region is shared between the modalities: [M, regions] for each M from 1 to `up_to`."""
        label = self.model.label(name)
        stored = None if self.head.prototypes is None else self.head.prototypes[label]
        return modalities.assignments(self._projected, self.class_maps[label].ravel(), stored, up_to)

    def modality_maps(self, name: str | int) -> np.ndarray:
        """[M, rows, columns], whose mean is the class's map."""
        class_map = self.class_maps[self.model.label(name)]
        return (
            self.modality_count
            * self.assignments(name, self.modality_count)[-1].reshape(-1, *class_map.shape)
            * class_map
        )

    def without_modalities(self, name: str | int, switched_off: Collection[int]) -> Self:
        """The evidence when some of a class's modality maps, counted from 0, are set to zero."""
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
