"""Running a model on images."""

from collections.abc import Sequence

from wsl_viz.data.images import Photo
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.model import Model


def explain_photos(model: Model, photos: Sequence[Photo], scale: int | None = None) -> list[Evidence]:
    model.backbone()
    by_photo = zip(*(encoder.encode_all(photos) for encoder in model.encoders), strict=True)
    return [from_encodings(model, photo, encodings, scale) for photo, encodings in zip(photos, by_photo, strict=True)]


def from_encodings(model: Model, photo: Photo, encodings: Sequence[Encoding], scale: int | None = None) -> Evidence:
    """Evidence under the model's own setting, from the photo's encoding at each of its scales."""
    scale = model.config.default_scale if scale is None else scale
    if not 0 <= scale < len(model.heads):
        raise WslVizError(f"The scales of {model.name} are numbered 0 to {len(model.heads) - 1}, not {scale}.")
    head, encoding = model.heads[scale], Encoding(encodings[scale].features.float(), encodings[scale].grid)
    verdict = model.own_scores(encodings) if head.pool_first or model.fusion else None
    return Evidence(
        model, photo, scale, encoding, head.maps(encoding).numpy(), head.pooling, model.config.maps, verdict
    )
