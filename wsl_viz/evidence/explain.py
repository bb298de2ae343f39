"""Running a model on images."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from torch import Tensor

from wsl_viz.data.images import Photo, read_photo
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.grid import Grid
from wsl_viz.models.model import Model

DECODERS = 8  # a GPU's batch takes longer to decode than to run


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
    window = model.backbone().network.window(chosen.size, chosen.size)
    region_scale = chosen.region_scale or (window[0] if window else 1 / side)
    maps = model.heads[scale].class_maps(features[scale].flatten(0, 1)).reshape(-1, side, side).contiguous()
    verdict = model.own_scores(features) if config.pool_first or model.fusion else None
    grid = Grid(side, side, photo.width, photo.height, (region_scale, region_scale))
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
