"""`explain`, and the evidence that it returns: the core's, with its masks, pictures and files as methods."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wsl_viz.data.images import ImageSource
from wsl_viz.evidence import evidence as core
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.exports.explanation import write_evidence
from wsl_viz.masks.levels import DEFAULT_LEVEL
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.models.catalog import DEFAULT_MODEL
from wsl_viz.models.model import Model, Tile
from wsl_viz.models.store import load_model
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Count, Pooling
from wsl_viz.viewer.standalone import notebook_frame, standalone_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evidence(core.Evidence):
    """What a model sees in an image. Immutable. A class is given by name or by index."""

    @classmethod
    def of(cls, evidence: core.Evidence) -> Self:
        return cls(**{name: getattr(evidence, name) for name in evidence.__dataclass_fields__})

    @property
    def maps(self) -> int:
        """M, the number of modalities."""
        return self.modality_count

    def with_settings(
        self,
        *,
        k_plus: Count | None = None,
        k_minus: Count | None = None,
        alpha: float | None = None,
        maps: int | None = None,
        pooling: str | Pooling | None = None,
        beta: float | None = None,
    ) -> Self:
        """The same maps pooled another way, at once. The settings are those of `explain`."""
        return self.adjusted(Adjustment(pooling, k_plus, k_minus, alpha, beta, maps))

    def segment(
        self, level: str = DEFAULT_LEVEL, threshold: float | None = None, hidden: Collection[str | int] = ()
    ) -> Segmentation:
        """A mask of the classes that are present.

        level: "argmax", "crf" or "refined".
        threshold: how strong the background is, from 0 to 1, where a class's peak is 1. For a model that learned
            from normal images, and on a tiled image, it is the score that an object must reach.
        hidden: classes to leave out.
        """
        return segment(self, level, threshold, hidden)

    def figure(self, name: str | int | None = None, segmentation: Segmentation | None = None) -> "Figure":
        """A Matplotlib figure for the class `name`, by default the best, with this mask or the default one."""
        from wsl_viz.figures.figure import draw_figure

        label = self.ranking[0] if name is None else self.model.label(name)
        return draw_figure(self, label, segmentation or self.segment())

    def save(self, folder: str | Path, *, top: int = 20, figure: bool = True, mask: bool = True) -> None:
        """Write evidence.json and maps.npz for the `top` best classes, mask.png and figure.png, into `folder`."""
        write_evidence(self, Path(folder), top, figure=figure, mask=mask)

    def to_html(self) -> str:
        """The live viewer as one page that needs no network."""
        return standalone_page(self)

    def _repr_html_(self) -> str:
        return notebook_frame(self)


def explain(
    image: ImageSource,
    model: str | Path | Model = DEFAULT_MODEL,
    *,
    k_plus: Count | None = None,
    k_minus: Count | None = None,
    alpha: float | None = None,
    maps: int | None = None,
    pooling: str | Pooling | None = None,
    beta: float | None = None,
    scale: int | None = None,
    tile: Tile = None,
) -> Evidence:
    """What `model` sees in `image`. A class's score is h+ + alpha * h-. A setting left out is the model's own.

    image: a path, a file's bytes, a Pillow image or an RGB array.
    model: a name, a model's folder, or a loaded model.
    k_plus: how many of a class's highest regions are averaged into h+: a count (3) or a share ("20%").
    k_minus: likewise for its lowest regions and h-. 0 turns negative evidence off.
    alpha: the weight of h-.
    maps: M, the number of modalities (parts) that a class's map is split into, from 1 to 16.
    pooling: one of PRESETS by name, or a Pooling, which the settings above then adjust.
    beta: pool smoothly over all regions instead: near 0 it is their mean, and the larger, the nearer their extremes.
    scale: which of a multi-scale model's scales gives the maps, counted from 0.
    tile: "auto" reads a large image in overlapping tiles, at the scale that the model was trained at. A number is a
        tile's side in pixels, and "off" shrinks the image.
    """
    adjustment = Adjustment(pooling, k_plus, k_minus, alpha, beta, maps)
    model = (model if isinstance(model, Model) else load_model(model)).tiled(tile)
    [evidence] = explain_photos(model, [model.read(image)], scale)
    return Evidence.of(evidence.adjusted(adjustment))
