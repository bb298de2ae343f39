"""Running a model on images."""

from collections.abc import Sequence

from wsl_viz.data.images import Photo
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.tiling import needs_tiles
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress


def explain_photos(
    model: Model, photos: Sequence[Photo], scale: int | None = None, progress: Progress = SILENT
) -> list[Evidence]:
    model.backbone()
    by_photo = zip(*(encoder.encode_all(photos, progress) for encoder in model.encoders), strict=True)
    return [from_encodings(model, photo, encodings, scale) for photo, encodings in zip(photos, by_photo, strict=True)]


def from_encodings(model: Model, photo: Photo, encodings: Sequence[Encoding], scale: int | None = None) -> Evidence:
    """Evidence under the model's own setting, from the photo's encoding at each of its scales."""
    scale = model.config.default_scale if scale is None else scale
    if not 0 <= scale < len(model.heads):
        raise WslVizError(f"The scales of {model.name} are numbered 0 to {len(model.heads) - 1}, not {scale}.")
    head, encoding = model.heads[scale], encodings[scale]
    if not needs_tiles(model.encoders[scale].tile, photo.width, photo.height):
        encoding = Encoding(encoding.features.float(), encoding.grid)
    verdict = model.own_scores(encodings) if head.pool_first or model.fusion else None
    maps = head.maps(encoding).numpy()
    evidence = Evidence(model, photo, scale, encoding, maps, head.pooling, model.config.maps, verdict)
    return evidence.pooled_by(evidence.own_pooling)
