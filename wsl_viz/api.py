"""`explain`, and the evidence that it returns: the core's, with its masks, pictures and files as methods."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from PIL import Image
from torch import nn

from wsl_viz.data.videos import Video, is_video
from wsl_viz.encoders.classifiers.folders import Preprocess
from wsl_viz.errors import WslVizError
from wsl_viz.evidence import clip as clips
from wsl_viz.evidence import evidence as core
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.evidence.own import Picture, as_source, evidence_of_maps, explain_module, several
from wsl_viz.exports.clip import write_clip
from wsl_viz.exports.explanation import write_evidence
from wsl_viz.masks.levels import DEFAULT_LEVEL
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.models.catalog import DEFAULT_MODEL
from wsl_viz.models.model import Model, Tile
from wsl_viz.models.store import load_model
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Count, Pooling
from wsl_viz.viewer.standalone import notebook_frame, standalone_page
from wsl_viz.words.typed import from_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

AnyModel = str | Path | Model | nn.Module


class Evidence(core.Evidence):
    """What a model sees in an image. Immutable. A class is given by name or by index."""

    @classmethod
    def of(cls, evidence: core.Evidence) -> Self:
        return cls(**{name: getattr(evidence, name) for name in evidence.__dataclass_fields__})

    @classmethod
    def from_maps(cls, image: Picture, maps: Any, classes: Sequence[str] | None = None) -> Self:
        """Any method's maps [C, rows, columns], each covering the whole image, to pool, view and plot as ours are."""
        return cls.of(evidence_of_maps(image, maps, classes))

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

        return draw_figure(self, _label(self, name), segmentation or self.segment())

    def plot(self, name: str | int | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw a class's map, h+, h- and peak, by default the best class's, on `ax` or on a new pyplot figure."""
        from wsl_viz.figures.plots import plot

        label = _label(self, name)
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure().add_subplot()
        plot(self, label, ax)
        return ax

    def overlay(self, name: str | int | None = None) -> Image.Image:
        """The image at its own size under a class's map, by default the best class's."""
        from wsl_viz.figures.plots import overlay

        return overlay(self, _label(self, name), self.photo.pixels.resize((self.photo.width, self.photo.height)))

    def save(self, folder: str | Path, *, top: int = 20, figure: bool = True, mask: bool = True) -> None:
        """Write evidence.json and maps.npz for the `top` best classes, mask.png and figure.png, into `folder`."""
        write_evidence(self, Path(folder), top, figure=figure, mask=mask)

    def to_html(self) -> str:
        """The live viewer as one page that needs no network."""
        return standalone_page(self)

    def _repr_html_(self) -> str:
        return notebook_frame(self)


class Clip(clips.Clip):
    """What a model sees in a video. Immutable. A class is given by name or by index."""

    def with_settings(self, *, pooling: str | Pooling | None = None, **settings: Any) -> Self:
        """The same maps pooled another way, without running the model. The settings are those of `explain`."""
        return type(self)(self.moments, Adjustment(pooling, **settings).applied_to(self.pooling))

    def at(self, seconds: float) -> Evidence:
        """The whole evidence of any frame, which runs the model on it."""
        return Evidence.of(self.moments.explain_at(seconds).pooled_by(self.pooling))

    def figure(self, name: str | int | None = None) -> "Figure":
        """A Matplotlib figure of a class's timeline and extreme moments, by default the best class's."""
        from wsl_viz.figures.drawing import to_figure
        from wsl_viz.figures.film import clip_marks

        return to_figure(clip_marks(self, _label(self, name)))

    def save(
        self,
        folder: str | Path,
        *,
        top: int = 20,
        show: str | int | None = None,
        figure: bool = True,
        overlay: bool = True,
    ) -> None:
        """Write clip.json and timeline.csv for the `top` best classes, and figure.png and overlay.mp4 for `show`."""
        write_clip(self, Path(folder), top, _label(self, show), figure=figure, overlay=overlay)


def _label(evidence: Evidence | Clip, name: str | int | None) -> int:
    return evidence.ranking[0] if name is None else evidence.model.label(name)


def _is_video(source: object) -> bool:
    return is_video("", source) if isinstance(source, bytes) else isinstance(source, str | Path) and is_video(source)


def _explain_one(
    source: Any, model: Model, adjustment: Adjustment, scale: int | None, fps: float | None
) -> Evidence | Clip:
    if not _is_video(source):
        return Evidence.of(explain_photos(model, [model.read(as_source(source))], scale)[0].adjusted(adjustment))
    clip = clips.explain_video(Video(source), model, adjustment, fps, scale)
    for warning in clip.video.warnings:
        warnings.warn(warning, stacklevel=2)
    return Clip(clip.moments, clip.pooling)


def explain(
    image: Picture | Sequence[Picture],
    model: AnyModel | None = None,
    *,
    k_plus: Count | None = None,
    k_minus: Count | None = None,
    alpha: float | None = None,
    maps: int | None = None,
    pooling: str | Pooling | None = None,
    beta: float | None = None,
    scale: int | None = None,
    tile: Tile = None,
    fps: float | None = None,
    classes: Sequence[str] | None = None,
    download: bool = False,
    layer: str | nn.Module | None = None,
    preprocess: Preprocess | None = None,
    multi_label: bool | None = None,
) -> Any:
    """What `model` sees in `image`. A class's score is h+ + alpha * h-. A setting left out is the model's own.

    image: a path, a file's bytes, a Pillow image, an RGB array or a tensor [3, height, width]. The result is an
        Evidence, or a list of them for a list or a batch of images. A video's path or bytes give a Clip.
    model: a name, a model's folder, a loaded model, or any nn.Module that scores classes. By default, voc.
    k_plus: how many of a class's highest regions are averaged into h+: a count (3) or a share ("20%").
    k_minus: likewise for its lowest regions and h-. 0 turns negative evidence off.
    alpha: the weight of h-.
    maps: M, the number of modalities (parts) that a class's map is split into, from 1 to 16.
    pooling: one of PRESETS by name, or a Pooling, which the settings above then adjust.
    beta: pool smoothly over all regions instead: near 0 it is their mean, and the larger, the nearer their extremes.
    scale: which of a multi-scale model's scales gives the maps, counted from 0.
    tile: "auto" reads a large image in overlapping tiles, at the scale that the model was trained at. A number is a
        tile's side in pixels, and "off" shrinks the image.
    fps: how many of a video's frames the model reads each second. By default, 2.
    classes: in place of a model, any names, as `from_words` takes them. With an nn.Module, its outputs' names.
    download: allow the 1.5 GB download that names need the first time.

    For an nn.Module alone (docs/networks.md):
    layer: the part, or its name, whose output is split into regions. By default the last that gives a map.
    preprocess: turns a Pillow image into its input. Without one, a tensor of floats is taken as that input.
    multi_label: whether its outputs go through a sigmoid each, and not a softmax.
    """
    adjustment, images = Adjustment(pooling, k_plus, k_minus, alpha, beta, maps), several(image)
    each: list[Any] = [image] if images is None else images
    if isinstance(model, nn.Module):
        if scale or tile not in (None, "off"):
            raise WslVizError("A module has one scale and its own preprocessing: scale and tile are not for it.")
        if any(map(_is_video, each)):
            raise WslVizError("A video needs a stored model: add the module's network with `wsl-viz import` first.")
        found = [explain_module(model, one, classes, layer, preprocess, multi_label) for one in each]
        results: list[Evidence | Clip] = [Evidence.of(evidence.adjusted(adjustment)) for evidence in found]
    elif any(option is not None for option in (layer, preprocess, multi_label)):
        raise WslVizError("layer, preprocess and multi_label are for an nn.Module: a model has its own.")
    elif classes is not None and model is not None:
        raise WslVizError("classes are for an nn.Module, or in place of a model: a model has its own.")
    else:
        if classes is not None:
            model = from_words(classes, download=download)
        elif not isinstance(model, Model):
            model = load_model(DEFAULT_MODEL if model is None else model)
        model = model.tiled(tile)
        results = [_explain_one(one, model, adjustment, scale, fps) for one in each]
    return results[0] if images is None else results


def plot_grid(
    images: Sequence[Picture],
    models: Sequence[AnyModel] | Mapping[str, AnyModel],
    name: str | None = None,
    **settings: Any,
) -> "Figure":
    """A Matplotlib figure with a row for each image and a column for each model, which a dict gives a title.

    name: the class to show. By default, each model's best.
    settings: those of `explain`.
    """
    from wsl_viz.figures.plots import plot_table

    if isinstance(images, str | Path) or isinstance(models, str) or not (len(images) and len(models)):
        raise WslVizError("A grid needs a list of images and a list of models.")
    chosen = list(models.values() if isinstance(models, Mapping) else models)
    columns = [explain(list(images), model, **settings) for model in chosen]
    titles = [
        type(model).__name__ if isinstance(model, nn.Module) else column[0].model.name
        for model, column in zip(chosen, columns, strict=True)
    ]
    rows = [[(evidence, _label(evidence, name)) for evidence in row] for row in zip(*columns, strict=True)]
    return plot_table(rows, list(models) if isinstance(models, Mapping) else titles)
