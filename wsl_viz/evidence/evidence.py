"""The one result type: what a model sees in an image, under one setting."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.images import Photo
from wsl_viz.errors import WslVizError
from wsl_viz.evidence import modalities
from wsl_viz.evidence.grid import Grid
from wsl_viz.evidence.pooling import tails
from wsl_viz.evidence.segmentation import Segmentation, segment
from wsl_viz.evidence.settings import DEFAULT_LEVEL, Count, Pooling, check_maps
from wsl_viz.nets.head import Head
from wsl_viz.nets.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    features: Tensor  # [side, side, D]
    class_maps: np.ndarray  # [C, side, side]
    grid: Grid
    pooling: Pooling
    maps: int
    verdict: Tensor | None = None  # the model's own scores [C], where they are not a pooling of `class_maps`

    def __repr__(self) -> str:
        leaders = ", ".join(f"{best.name} {best.probability:.0%}" for best in self.best(3))
        return f"Evidence({self.photo.name!r}, model={self.model.name!r}: {leaders})"

    def with_settings(
        self,
        *,
        k_plus: Count | None = None,
        k_minus: Count | None = None,
        alpha: float | None = None,
        maps: int | None = None,
        pooling: str | Pooling | None = None,
        beta: float | None = None,
    ) -> "Evidence":
        """The same maps pooled another way, at once. `pooling` may name a preset, which the others then adjust."""
        base, preset = (pooling, None) if isinstance(pooling, Pooling) else (self.pooling, pooling)
        changed = base.changed(preset, k_plus=k_plus, k_minus=k_minus, alpha=alpha, beta=beta)
        return replace(self, pooling=changed, maps=self.maps if maps is None else check_maps(maps))

    @property
    def head(self) -> Head:
        return self.model.heads[self.scale]

    @property
    def counts(self) -> tuple[int, int]:
        return self.pooling.counts(self.grid.side**2)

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
        return [label for label in self.ranking if self.scores[label] > 0]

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
        return modalities.project(self.features.flatten(0, 1), self.head)

    def assignments(self, name: str | int, up_to: int) -> list[np.ndarray]:
        """How each region is shared between the modalities: [M, regions] for each M from 1 to `up_to`."""
        label = self.model.label(name)
        stored = None if self.head.prototypes is None else self.head.prototypes[label]
        return modalities.assignments(self._projected, self.class_maps[label].ravel(), stored, up_to)

    def modality_maps(self, name: str | int) -> np.ndarray:
        """[M, side, side], whose mean is the class's map."""
        class_map = self.class_maps[self.model.label(name)]
        return self.maps * self.assignments(name, self.maps)[-1].reshape(-1, *class_map.shape) * class_map

    def without_modalities(self, name: str | int, switched_off: Collection[int]) -> "Evidence":
        """The evidence when some of a class's modality maps, counted from 0, are set to zero."""
        if not switched_off:
            return self
        if not set(switched_off) <= set(range(self.maps)):
            raise WslVizError(f"With M = {self.maps}, modalities are numbered 0 to {self.maps - 1}.")
        class_maps = self.class_maps.copy()
        kept = np.delete(self.modality_maps(name), list(switched_off), axis=0)
        class_maps[self.model.label(name)] = kept.sum(axis=0) / self.maps
        return replace(self, class_maps=class_maps)

    def segment(
        self, level: str = DEFAULT_LEVEL, threshold: float | None = None, hidden: Collection[str | int] = ()
    ) -> Segmentation:
        """A mask of the classes that are present. `level` is "argmax", "crf" or "refined"."""
        return segment(self, level, threshold, {self.model.label(name) for name in hidden})

    def figure(self, name: str | int | None = None, segmentation: Segmentation | None = None) -> "Figure":
        """A Matplotlib figure for one class, by default the best."""
        from wsl_viz.evidence.figure import draw_figure

        return draw_figure(
            self, self.ranking[0] if name is None else self.model.label(name), segmentation or self.segment()
        )

    def save(self, folder: str | Path, *, top: int = 20, figure: bool = True, mask: bool = True) -> None:
        """Write evidence.json, maps.npz, mask.png and figure.png, as `wsl-viz explain` does."""
        from wsl_viz.evidence.export import write_evidence

        write_evidence(self, Path(folder), top, figure=figure, mask=mask)

    def to_html(self) -> str:
        """The live viewer as one page that needs no network."""
        from wsl_viz.viewer.standalone import standalone_page

        return standalone_page(self)

    def _repr_html_(self) -> str:
        from wsl_viz.viewer.standalone import notebook_frame

        return notebook_frame(self)
