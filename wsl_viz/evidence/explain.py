"""Running a model on images."""

from collections.abc import Sequence

from wsl_viz.data.images import Photo
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress


def explain_photos(
    model: Model, photos: Sequence[Photo], scale: int | None = None, progress: Progress = SILENT
) -> list[Evidence]:
    photos = [photo.windowed(model.encoders[0].intensity) for photo in photos]
    by_photo = model.encode(photos, progress)
    return [from_encodings(model, photo, encodings, scale) for photo, encodings in zip(photos, by_photo, strict=True)]


def from_encodings(model: Model, photo: Photo, encodings: Sequence[Encoding], scale: int | None = None) -> Evidence:
    """Evidence under the model's own setting, from the photo's encoding at each of its scales."""
    # Masks and modalities read the features whole, unless the image is tiled.
    bags = [one if one.grid.tile_regions else Encoding(one.features.float(), one.grid) for one in encodings]
    bags = [one.where_data(photo) if one.grid.valid is None else one for one in bags]
    return Evidence(model, photo.windowed(model.encoders[0].intensity), model.predict(bags, scale), model.config.maps)
