"""`explain`, for any kind of image and of model, and `plot_grid` for several of each."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import nn

from wsl_viz.api.bag import BagEvidence, bag_members
from wsl_viz.api.clip import Clip
from wsl_viz.api.evidence import Evidence, SlideEvidence, label_or_best
from wsl_viz.data.frames import has_frames
from wsl_viz.data.image_bags import of_images
from wsl_viz.data.slides import is_slide_or_features
from wsl_viz.data.videos import Video, is_video
from wsl_viz.encoders.classifiers.folders import Preprocess
from wsl_viz.errors import WslVizError
from wsl_viz.evidence import clip as clips
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.evidence.external import Picture, as_source, explain_module, several
from wsl_viz.evidence.slide import explain_slide
from wsl_viz.models.catalog import DEFAULT_MODEL
from wsl_viz.models.model import Model, Tile
from wsl_viz.models.store import load_model
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Count, Pooling
from wsl_viz.words.typed import from_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AnyModel = str | Path | Model | nn.Module


def _is_video(source: object) -> bool:
    return is_video("", source) if isinstance(source, bytes) else isinstance(source, str | Path) and is_video(source)


def _is_bag(source: object) -> bool:
    if not isinstance(source, str | Path):
        return _is_video(source)
    return (path := Path(source)).is_dir() or (has_frames(path) and not is_slide_or_features(path))


def _explain_image(source: Any, model: Model, adjustment: Adjustment, scale: int | None, said: list[str]) -> Evidence:
    photo = model.read(as_source(source))
    said += [f"{photo.name}: {warning}" for warning in photo.warnings]
    return Evidence.of(explain_photos(model, [photo], scale)[0].adjusted(adjustment))


def _explain_one(
    source: Any, model: Model, adjustment: Adjustment, scale: int | None, fps: float | None, mpp: float | None = None
) -> Any:
    result: Evidence | Clip | SlideEvidence | BagEvidence
    said: list[str] = []
    if of_images(model.config.bag_by) and _is_bag(source):
        if fps:
            raise WslVizError("A model of bags samples a video as it did in training, so fps is not for it.")
        members = bag_members(source if isinstance(source, bytes) else Path(source), said.append)
        result = BagEvidence({name: _explain_image(one, model, adjustment, scale, said) for name, one in members})
    elif _is_video(source):
        clip = clips.explain_video(Video(source), model, adjustment, fps, scale)
        result, said = Clip(clip.moments, clip.pooling), list(clip.video.warnings)
    elif isinstance(source, str | Path) and is_slide_or_features(Path(source)):
        result = SlideEvidence.of(explain_slide(Path(source), model, mpp=mpp, scale=scale).adjusted(adjustment))
        said = [f"{source}: {warning}" for warning in result.photo.warnings]
    else:
        result = _explain_image(source, model, adjustment, scale, said)
    for warning in said:
        warnings.warn(warning, stacklevel=2)
    return result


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
    mpp: float | None = None,
    classes: Sequence[str] | None = None,
    download: bool = False,
    layer: str | nn.Module | None = None,
    preprocess: Preprocess | None = None,
    multi_label: bool | None = None,
) -> Any:
    """Find the evidence for and against each class in an image, a video or a slide.

    The model scores every region for every class, and a class's score is h+ + alpha * h-, where h+ is the mean of its
    `k_plus` highest regions and h- that of its `k_minus` lowest. A setting left out is the model's own.

    Parameters
    ----------
    image : path, bytes, Pillow image, array or tensor, or a list of them
        An array is RGB [height, width, 3], and a tensor [3, height, width]. A path or bytes may be a video's.
        A path may also be a slide's or a feature file's, which gives a SlideEvidence (docs/slides.md).
        With a model of bags, a folder, a video or a TIFF of several pages gives a BagEvidence (docs/image-bags.md).
    model : str, Path, Model or nn.Module, optional
        A model's name, its folder, a loaded model, or any network that scores classes. By default, voc.
    k_plus : int or str, optional
        How many of a class's highest regions are averaged into h+: a count (3) or a percentage ("20%").
    k_minus : int or str, optional
        Likewise for its lowest regions and h-. 0 turns negative evidence off.
    alpha : float, optional
        The weight of h- in the score, from 0 to 100. At 1 it counts as much as h+.
    maps : int, optional
        M, the number of modalities (parts) that a class's map is split into, from 1 to 16. It leaves scores alone.
    pooling : str or Pooling, optional
        One of PRESETS by name, or a whole setting, which the other arguments then adjust.
    beta : float, optional
        Use log-sum-exp pooling with this sharpness. Near 0, h+ and h- both approach the regions' mean. As it grows,
        they approach the highest and the lowest region.
    scale : int, optional
        Which of a multi-scale model's scales gives the maps, counted from 0. By default, the one that scored best.
    tile : str or int, optional
        "auto" reads a large image in overlapping tiles, at the scale that the model was trained at. A number is a
        tile's side in pixels, and "off" shrinks the image.
    fps : float, optional
        How many of a video's frames the model reads each second. By default, 2.
    mpp : float, optional
        The microns per pixel that a slide is read at. By default the model's own, or else the slide's full resolution.
    classes : list of str, optional
        With no `model`, any names to look for, as `from_words` takes them. With an nn.Module, its outputs' names.
    download : bool, default=False
        Allow the download of 1.5 GB that names need the first time.
    layer : str or nn.Module, optional
        For an nn.Module: the part, or its name, whose output is split into regions. By default, the last that gives a
        map.
    preprocess : callable, optional
        For an nn.Module: turns a Pillow image into its input. By default that of a timm or transformers model, else
        ImageNet's at 224 px; a tensor of floats is taken as the input itself.
    multi_label : bool, optional
        For an nn.Module: whether its outputs go through a sigmoid each, and not a softmax. By default, only where there
        is one output, a last sigmoid, or a config that says so.

    Returns
    -------
    Evidence, Clip or list
        An Evidence for an image, a Clip for a video, and a list of them for a list or a batch.

    Examples
    --------
    >>> evidence = wsl_viz.explain("cat.jpg", k_plus="5%", alpha=0.7)
    >>> evidence.answer
    'cat'
    """
    adjustment, images = Adjustment(pooling, k_plus, k_minus, alpha, beta, maps), several(image)
    each: list[Any] = [image] if images is None else images
    if isinstance(model, nn.Module):
        if scale or tile not in (None, "off"):
            raise WslVizError("A module has one scale and its own preprocessing: scale and tile are not for it.")
        results: list[Evidence | Clip] = []
        for one in each:
            still = Video(one).at(0, full_size=True).pixels if (is_clip := _is_video(one)) else one
            found = explain_module(model, still, classes, layer, preprocess, multi_label)
            if is_clip:
                results.append(_explain_one(one, found.model, adjustment, None, fps))
            else:
                results.append(Evidence.of(found.adjusted(adjustment)))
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
        results = [_explain_one(one, model, adjustment, scale, fps, mpp) for one in each]
    return results[0] if images is None else results


def plot_grid(
    images: Sequence[Picture],
    models: Sequence[AnyModel] | Mapping[str, AnyModel],
    name: str | None = None,
    **settings: Any,
) -> "Figure":
    """Draw several images under several models, side by side.

    Parameters
    ----------
    images : list
        One for each row: any still image that `explain` takes.
    models : list or dict
        One for each column, of any kind that `explain` takes. A dict's keys are the columns' titles.
    name : str, optional
        The class to show. By default, each model's best.
    **settings
        Passed on to `explain`, such as `k_plus` or `alpha`.

    Returns
    -------
    matplotlib.figure.Figure
        Not known to pyplot: call its `savefig`.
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
    if not all(isinstance(one, Evidence) for column in columns for one in column):
        raise WslVizError("A grid shows still images, and not videos or slides.")
    rows = [[(evidence, label_or_best(evidence, name)) for evidence in row] for row in zip(*columns, strict=True)]
    return plot_table(rows, list(models) if isinstance(models, Mapping) else titles)
