"""The photos that a site opens on, with their evidence computed ahead."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wsl_viz.data.images import ImageSource, image_bytes
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import EXAMPLES, example_file, example_photo
from wsl_viz.exports.web.folder import Assets
from wsl_viz.masks.foreground import uses_peaks
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.viewer import payload
from wsl_viz.viewer.modes import viewer_parts
from wsl_viz.viewer.payload import Payload
from wsl_viz.viewer.standalone import TILED_PHOTO_SIDE


def chosen_examples(model: Model, sources: Sequence[ImageSource]) -> list[Evidence]:
    """The evidence in a user's examples. Their names leave out the folders, which are not for publishing."""
    photos = map(model.read, sources)
    return [explain_photos(model, [replace(photo, name=Path(photo.name).name)])[0] for photo in photos]


def bundled_examples(model: Model, progress: Progress) -> list[Evidence]:
    """The bundled photos in which the model outlines a class that it knows, or else the first of them.

    They show no small objects, so any peaks that are found in them are false alarms.
    """
    photos = [example_photo(name) for name in EXAMPLES]
    if tile := model.encoders[0].tile:
        photos = [model.read(photo.within(tile), photo.name) for photo in photos]
    seen = [explain_photos(model, [photo])[0] for photo in photos]
    if known := [one for one in seen if one.prediction.object_labels and not (one.unfamiliar or uses_peaks(one))]:
        return known
    progress.warn(f"No bundled photo suits {model.name}. Give the site an example of your own to open on.")
    return seen[:1]


def example_entry(key: str, evidence: Evidence, assets: Assets, bundled: bool) -> Payload:
    """A user's file is stored as its pixels alone, without the metadata that may say where it was taken."""
    photo, label = evidence.photo, evidence.ranking[0]
    as_is = bundled and photo.digest == example_photo(photo.name).digest
    file = (
        ("example.jpg", example_file(photo.name).read_bytes()) if as_is else ("example.png", image_bytes(photo.pixels))
    )
    has_modalities = "modalities" in viewer_parts(evidence) and not evidence.tiled
    modalities = payload.modalities(evidence, label, patches=False) if has_modalities else None
    return assets.linked(payload.photo_card(key, photo)) | {
        "credit": f"Photo: {EXAMPLES[photo.name].credit}" if bundled else "",
        "file": assets.add(*file),
        "evidence": assets.add_payload("evidence", {"scene": example_scene(evidence), "modalities": modalities}),
    }


def example_scene(evidence: Evidence) -> Payload:
    return payload.scene(evidence, TILED_PHOTO_SIDE if evidence.tiled else payload.PHOTO_SIDE)
