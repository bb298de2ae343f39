"""What Python sends the browser once, so that every slider step is only a look-up. Places are shares of the image."""

import base64
import uuid
from dataclasses import asdict
from typing import Any

import numpy as np
from PIL import Image

from wsl_viz.colours import AGAINST, DISTINCT, DIVERGING, FOR
from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.modalities import mean_correlation
from wsl_viz.evidence.trial import Trial
from wsl_viz.evidence.wording import own_answer, scope
from wsl_viz.grid import Grid
from wsl_viz.limits import MAX_MAPS
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM
from wsl_viz.masks.objects import candidates, default_threshold
from wsl_viz.masks.segmentation import FLOOR, MAX_SEGMENTED, THRESHOLDS, Segmentation, segment, uses_peaks
from wsl_viz.models.config import FROM_WORDS
from wsl_viz.pooling.presets import PRESET_TITLES, PRESETS
from wsl_viz.viewer.objects import listed
from wsl_viz.viewer.view import View, Window, unusual

Payload = dict[str, Any]

PHOTO_SIDE = 1280
SIDE_BY_SIDE = 640  # pixels, for a photo that shares the stage
SENT_MASK_SIDE = 512
CLOSE_UP_SIDE = 2048
CLOSE_UP_MARGIN = 0.35  # of the window, on each side
CHOICES = {
    "presets": {name: asdict(pooling) for name, pooling in PRESETS.items()},
    "presetTitles": PRESET_TITLES,
    "levels": ALL_LEVELS,
}


def jpeg_url(image: Image.Image | bytes) -> str:
    content = image if isinstance(image, bytes) else image_bytes(image, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"


def layout(grid: Grid) -> Payload:
    return {"rows": grid.rows, "columns": grid.columns, "span": grid.span.tolist(), "crop": grid.crop}


def scene(evidence: Evidence, photo_side: int = PHOTO_SIDE, kept: list[int] | None = None) -> Payload:
    """The photo, and each class's map as float32 [C, rows, columns]. `kept` classes are numbered anew."""
    model, photo = evidence.model, evidence.photo
    labels = kept or list(range(len(model.classes)))
    return {
        "id": uuid.uuid4().hex,
        "name": photo.name,
        "photo": jpeg_url(photo.within(photo_side)),
        "width": photo.width,
        "height": photo.height,
        "model": model.name,
        "classes": [model.classes[label] for label in labels],
        "kept": {"labels": labels, "of": len(model.classes)} if len(labels) < len(model.classes) else None,
        "typed": model.config.method == FROM_WORDS,
        "multiLabel": model.config.multi_label,
        "own": asdict(evidence.own_pooling),
        "threshold": model.config.threshold,
        "ownMaps": model.config.maps,
        "scope": scope(evidence),
        "ownAnswer": own_answer(evidence),
        "grid": layout(evidence.grid),
        "maps": packed(evidence.class_maps[labels], "<f4"),
        "colours": {"diverging": DIVERGING, "distinct": DISTINCT, "positive": FOR, "negative": AGAINST},
        "thresholds": THRESHOLDS | {SAM: THRESHOLDS[DEFAULT_LEVEL]},
        "floor": FLOOR | {"offset": FLOOR["overall"] * float(evidence.class_maps.mean())},
        "maxSegmented": MAX_SEGMENTED,
        "unlike": model.config.finding is None and evidence.unfamiliar,
        "peaks": uses_peaks(evidence),
        "tiled": evidence.tiled,
        "sizeWarning": evidence.size_warning,
        "setAside": packed(evidence.set_aside, "u1") if evidence.head.muting and evidence.set_aside.any() else None,
        **_finder(evidence),
    }


def trial(tried: Trial, kept: list[int] | None = None) -> Payload:
    """Before the first edit there is only the viewer's own scene."""
    steps = {"before": tried.before if len(tried.edits) > 1 else None, "after": tried.after, "control": tried.control}
    scenes = {step: one and scene(one, SIDE_BY_SIDE, kept) | {"name": step} for step, one in steps.items()}
    return {"id": uuid.uuid4().hex, "edits": [edit.model_dump(mode="json") for edit in tried.edits], **scenes}


def modalities(evidence: Evidence, label: int, patches: bool = True, only: int | None = None) -> Payload:
    """One class's assignments as uint16 [136, regions] for every M, and its maps in the published layer.

    That is too much for a large grid, which asks for `only` one M.
    """
    shares, class_map = evidence.assignments(label, only or MAX_MAPS), evidence.class_maps[label].ravel()
    layer = np.empty((0, 1)) if only else evidence.head.layer_maps(evidence.encoding.regions, label).numpy()
    sheet = evidence.model.patch_sheet(evidence.scale, label) if patches else None
    return {
        "id": uuid.uuid4().hex,
        "label": label,
        "only": only,
        "shares": packed(np.rint((shares[-1] if only else np.concatenate(shares)) * 65535), "<u2"),
        "correlations": [mean_correlation(share * class_map) for share in shares],
        "stored": evidence.head.prototypes is not None,
        "layer": packed(layer, "<f4"),
        "layerCorrelation": None if only else mean_correlation(layer),
        "patches": sheet and jpeg_url(sheet),
    }


def mask_recipe(evidence: Evidence, view: View) -> Payload:
    """All that a mask depends on besides the maps. The browser keeps a mask for as long as these hold."""
    return {
        "present": sorted(evidence.present[:MAX_SEGMENTED]),
        "level": view.quick_level,
        "threshold": view.threshold,
        "reduction": (view.label, view.maps, view.off) if view.off else None,
    }


def mask(evidence: Evidence, view: View, kept: list[int] | None = None) -> Payload:
    """The mask as runs, where value i is the i-th present class, and its objects."""
    recipe, segmentation, model = (
        mask_recipe(evidence, view),
        segment(evidence, view.quick_level, view.threshold),
        evidence.model,
    )
    renumbered = np.zeros(256, dtype=np.uint8)
    for value, name in segmentation.found.items():
        renumbered[value] = recipe["present"].index(model.label(name)) + 1
    stride = -(-max(segmentation.bounded.shape) // SENT_MASK_SIDE)
    values = renumbered[segmentation.bounded[::stride, ::stride]]
    starts = np.flatnonzero(np.diff(values.ravel().astype(int), prepend=-1))
    number = kept.index if kept else int
    return recipe | {
        "present": [number(label) for label in recipe["present"]],
        "reduction": (number(view.label), view.maps, view.off) if view.off else None,
        "id": uuid.uuid4().hex,
        "height": values.shape[0],
        "width": values.shape[1],
        "starts": starts.tolist(),
        "runs": values.ravel()[starts].tolist(),
        **listed(evidence, segmentation.objects, number),
    }


def found(evidence: Evidence, view: View, kept: list[int] | None = None) -> Payload:
    """In place of a mask that is made of peaks: each object that a threshold could keep, and the model's threshold."""
    number, label = kept.index if kept else int, evidence.model.label
    objects = [one for one in candidates(evidence, view.quick_level) if not kept or label(one.name) in kept]
    facts = {"id": uuid.uuid4().hex, "level": view.quick_level, "threshold": default_threshold(evidence)}
    return facts | listed(evidence, objects, number, outlined=True)


def sharp(segmentation: Segmentation, view: View, kept: list[int] | None = None) -> Payload:
    """SAM's mask as outlined objects, with the recipe and the clicks that gave it."""
    evidence, number = segmentation.evidence, kept.index if kept else int
    return {
        "id": uuid.uuid4().hex,
        "level": SAM,
        "present": [number(label) for label in mask_recipe(evidence, view)["present"]],
        "threshold": view.threshold,
        "reduction": (number(view.label), view.maps, view.off) if view.off else None,
        "clicks": view.clicks,
        **listed(evidence, segmentation.objects, number, outlined=True),
    }


def close_up(image: Image.Image, window: Window) -> Payload:
    """A window of the image and some of its surroundings, with as many of their pixels as a screen can show."""
    corners = np.reshape(window, (2, 2))
    corners = (corners + CLOSE_UP_MARGIN * (corners - corners[::-1])).clip(0, 1) * image.size
    first, last = np.floor(corners[0]), np.ceil(corners[1])
    size = np.ceil((last - first) * min(1, CLOSE_UP_SIDE / (last - first).max())).astype(int)
    part = image.resize(size.tolist(), Image.Resampling.BILINEAR, (*first, *last), reducing_gap=2)
    box = np.array([first, last]) / image.size
    return {"id": uuid.uuid4().hex, "box": box.ravel().tolist(), "image": jpeg_url(part)}


def _finder(evidence: Evidence) -> Payload:
    """What a model that learned from normal images adds."""
    config, novelty = evidence.model.config, unusual(evidence)
    if config.finding is None:
        return {}
    finder = {"normalClass": config.normal_class, "unfamiliar": novelty is not None and evidence.unfamiliar}
    return {"finder": finder, "novelty": None if novelty is None else packed(novelty, "<f4")}


def packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
