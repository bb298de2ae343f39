"""Running a model on images."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from torch import Tensor

from wsl_viz.data.images import ImageSource, Photo, read_photo
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.grid import Grid
from wsl_viz.evidence.settings import Count, Pooling
from wsl_viz.nets.catalog import DEFAULT_MODEL
from wsl_viz.nets.lanes import in_lanes
from wsl_viz.nets.model import Model
from wsl_viz.nets.store import load_model

DECODERS = 8  # a GPU's batch takes longer to decode than to run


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
) -> Evidence:
    """What `model` sees in `image`: a path, a file's bytes, a Pillow image or an RGB array.

    A setting left out is the model's own. `scale` counts a multi-scale model's scales from 0.
    """
    photo = read_photo(image)
    [evidence] = explain_photos(model if isinstance(model, Model) else load_model(model), [photo], scale)
    return evidence.with_settings(k_plus=k_plus, k_minus=k_minus, alpha=alpha, maps=maps, pooling=pooling, beta=beta)


def explain_photos(model: Model, photos: Sequence[Photo], scale: int | None = None) -> list[Evidence]:
    images = [photo.pixels for photo in photos]
    by_scale = [model.features(images, one) for one in model.config.scales]
    return [from_features(model, photo, [batch[i] for batch in by_scale], scale) for i, photo in enumerate(photos)]


def from_features(model: Model, photo: Photo, features: Sequence[Tensor], scale: int | None = None) -> Evidence:
    """Evidence under the model's own setting, from each of its scales' features [side, side, D]."""
    config = model.config
    scale = config.default_scale if scale is None else scale
    if not 0 <= scale < len(config.scales):
        raise WslVizError(f"The scales of {model.name} are numbered 0 to {len(config.scales) - 1}, not {scale}.")
    chosen, side = config.scales[scale], features[scale].shape[0]
    region_scale = chosen.region_scale or model.backbone().network.region_scale(chosen.size) or 1 / side
    maps = model.heads[scale].class_maps(features[scale].flatten(0, 1)).reshape(-1, side, side).contiguous()
    verdict = model.own_scores(features) if config.pool_first or model.fusion else None
    grid = Grid(side, region_scale, photo.width, photo.height)
    return Evidence(model, photo, scale, features[scale], maps.numpy(), grid, chosen.pooling, config.maps, verdict)


def explain_files(
    model: Model, paths: Sequence[Path], scale: int | None = None
) -> Iterator[tuple[Path, Evidence | WslVizError]]:
    """Each file's evidence, or the reason that it has none."""

    def explain_batch(batch: Sequence[Path]) -> list[Evidence | WslVizError]:
        read = list(decoders.map(_try_reading, batch))
        photos = [photo for photo in read if isinstance(photo, Photo)]
        results = iter(explain_photos(model, photos, scale) if photos else [])
        return [next(results) if isinstance(photo, Photo) else photo for photo in read]

    with ThreadPoolExecutor(DECODERS) as decoders:
        batches = in_lanes(explain_batch, paths, model.backbone().batch_size)
        yield from zip(paths, chain.from_iterable(batches), strict=True)


def _try_reading(path: Path) -> Photo | WslVizError:
    try:
        return read_photo(path)
    except WslVizError as error:
        return error
