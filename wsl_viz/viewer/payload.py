"""What Python sends the browser once, so that every slider step is only a look-up. web/payload.d.ts has its shape."""

import base64
import uuid
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from wsl_viz.colours import AGAINST, DISTINCT, DIVERGING, FOR
from wsl_viz.data.images import Photo, image_bytes
from wsl_viz.data.slides import Slide
from wsl_viz.evidence.bag_evidence import joined, without_features
from wsl_viz.evidence.captions import map_note, offset_name
from wsl_viz.evidence.edits import Trial
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.modalities import mean_correlation
from wsl_viz.evidence.slide import SlideEvidence
from wsl_viz.grid import Grid
from wsl_viz.layouts import Layout
from wsl_viz.limits import MAX_MAPS
from wsl_viz.masks.foreground import FLOOR, THRESHOLDS, uses_peaks
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM
from wsl_viz.masks.objects import candidates, default_threshold
from wsl_viz.masks.segmentation import MAX_SEGMENTED, Segmentation, segment
from wsl_viz.models.config import FROM_WORDS
from wsl_viz.pooling.presets import PRESET_TITLES, PRESETS
from wsl_viz.viewer.modes import mode_of, unusual, viewer_parts
from wsl_viz.viewer.objects import objects_payload
from wsl_viz.viewer.view import View, Window

Payload = dict[str, Any]

PHOTO_SIDE = 1280
THUMBNAIL_SIDE = 160
BAG_IMAGE_SIDE = 320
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


def photo_card(photo_id: str, photo: Photo) -> Payload:
    """A photo's entry in a gallery."""
    thumbnail = jpeg_url(photo.within(THUMBNAIL_SIDE))
    return {"id": photo_id, "name": photo.name, "thumbnail": thumbnail, "width": photo.width, "height": photo.height}


def layout(grid: Layout) -> Payload:
    """Regions that lie on no grid are sent as one row."""
    grid = grid if isinstance(grid, Grid) else Grid(1, grid.regions, 1, 1)
    return {"rows": grid.rows, "columns": grid.columns, "span": grid.span.tolist(), "crop": grid.crop}


def scene(evidence: Evidence, photo_side: int = PHOTO_SIDE, kept: list[int] | None = None) -> Payload:
    """The photo, and each class's map as float32 [C, rows, columns]. `kept` classes are numbered anew."""
    model, photo = evidence.model, evidence.photo
    labels = kept or list(range(len(model.classes)))
    return {
        "id": uuid.uuid4().hex,
        "name": PurePath(photo.name).name,  # a path is not for visitors, or for a page that is handed on
        "photo": jpeg_url(photo.within(photo_side)),
        "width": photo.width,
        "height": photo.height,
        "model": model.name,
        "classes": [model.classes[label] for label in labels],
        "kept": {"labels": labels, "of": len(model.classes)} if len(labels) < len(model.classes) else None,
        "typed": model.config.method == FROM_WORDS,
        "own": asdict(evidence.head.pooling_over(evidence.grid)),
        "threshold": model.task.threshold,
        "ownMaps": model.config.maps,
        "mapNote": map_note(evidence),
        "offsets": evidence.prediction.offsets[labels].tolist(),
        "offsetName": offset_name(evidence),
        "grid": layout(evidence.grid),
        "maps": packed(evidence.class_maps[labels], "<f4"),
        "colours": {"diverging": DIVERGING, "distinct": DISTINCT, "positive": FOR, "negative": AGAINST},
        "thresholds": THRESHOLDS | {SAM: THRESHOLDS[DEFAULT_LEVEL]},
        "floor": FLOOR | {"offset": FLOOR["overall"] * float(evidence.class_maps.mean())},
        "maxSegmented": MAX_SEGMENTED,
        "peaks": uses_peaks(evidence),
        "tiled": evidence.tiled,
        "sizeWarning": evidence.size_warning,
        **({"maskInDoubt": True} if model.config.mask_caution else {}),
        "muted": packed(evidence.set_aside, "u1") if evidence.head.terms and evidence.set_aside.any() else None,
        "valid": None if evidence.grid.valid is None else packed(evidence.grid.valid, "u1"),
        "novelty": None if (novelty := unusual(evidence)) is None else packed(novelty, "<f4"),
        **mode_of(evidence).scene(evidence),
    }


def bag_payload(seen: Iterable[Evidence]) -> Payload:
    """A bag's contact sheet. Its `scene` has the maps of all the images in one row. No features are kept."""
    images, predictions = [], []
    for evidence in seen:
        photo, grid = evidence.photo, evidence.grid
        size = {"width": photo.width, "height": photo.height}
        images.append(
            {"name": photo.name, "photo": jpeg_url(photo.within(BAG_IMAGE_SIDE)), "grid": layout(grid)} | size
        )
        predictions.append(without_features(evidence.prediction))
    found, shared = joined(predictions, evidence.head.pooling), scene(evidence, 1)
    shared.pop("numbers", None)
    own = {
        "grid": layout(Grid(1, found.bag.layout.regions, 1, 1)),
        "maps": packed(found.maps.numpy(), "<f4"),
        "offsets": found.offsets.tolist(),
        "valid": None if (valid := found.bag.layout.valid) is None else packed(valid, "u1"),
        "muted": None,
        "novelty": None,
    }
    estimate = "" if "sliders" in viewer_parts(evidence) else found.answer  # with sliders, the browser works it out
    return {"scene": shared | own, "images": images, "nothing": evidence.model.no_class, "estimate": estimate}


def slide_scene(evidence: SlideEvidence) -> Payload:
    """An image's scene with its regions in one row, and the `patches` that place them."""
    photo, boxes, slide = evidence.photo, evidence.boxes, evidence.slide
    size, side = np.array([photo.width, photo.height]), float(boxes[0, 2] - boxes[0, 0])
    shared = scene(replace(evidence, photo=replace(photo, name=PurePath(photo.name).name)), max(photo.pixels.size))
    across = f"{side * slide.mpp:.3g} µm" if slide and slide.mpp else f"{side:.4g} px"
    whose = f"{photo.width:,} × {photo.height:,} px" if slide else "no slide at hand"
    return shared | {
        "patches": {"corners": packed(boxes[:, :2] / size, "<f4"), "span": (side / size).tolist()},
        "caption": f"{shared['name']} · {whose} · {len(boxes):,} regions of {across}",
        "peaks": False,
        "novelty": None,
    }


def slide_close_up(slide: Slide, window: Window) -> Payload:
    return read_window(slide.read, (slide.width, slide.height), window)


def trial(tried: Trial, kept: list[int] | None = None) -> Payload:
    """The scenes before and after an edit. The first edit has no `before`, since the viewer has that scene."""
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
        "stored": evidence.postprocessing.prototypes is not None,
        "layer": packed(layer, "<f4"),
        "layerCorrelation": None if only else mean_correlation(layer),
        "patches": sheet and jpeg_url(sheet),
    }


def mask_recipe(evidence: Evidence, view: View, kept: list[int] | None = None) -> Payload:
    """All that a mask depends on besides the maps. The browser keeps a mask for as long as these hold."""
    number = kept.index if kept else int
    return {
        "present": [number(label) for label in sorted(evidence.present[:MAX_SEGMENTED])],
        "level": view.quick_level,
        "threshold": view.threshold,
        "reduction": (number(view.label), view.maps, view.off) if view.off else None,
    }


def mask(evidence: Evidence, view: View, kept: list[int] | None = None) -> Payload:
    """The mask, run-length encoded, where value i is the i-th present class, and its objects."""
    segmentation, present = segment(evidence, view.quick_level, view.threshold), mask_recipe(evidence, view)["present"]
    renumbered = np.zeros(256, dtype=np.uint8)
    for value, name in segmentation.found.items():
        renumbered[value] = present.index(evidence.model.label(name)) + 1
    stride = -(-max(segmentation.bounded.shape) // SENT_MASK_SIDE)
    values = renumbered[segmentation.bounded[::stride, ::stride]]
    starts = np.flatnonzero(np.diff(values.ravel().astype(int), prepend=-1))
    return {
        **mask_recipe(evidence, view, kept),
        **objects_payload(evidence, segmentation.objects, kept),
        "height": values.shape[0],
        "width": values.shape[1],
        "starts": starts.tolist(),
        "runs": values.ravel()[starts].tolist(),
    }


def found(evidence: Evidence, view: View, kept: list[int] | None = None) -> Payload:
    """Each peak that some threshold would keep as an object, and the model's own threshold."""
    objects = objects_payload(evidence, candidates(evidence, view.quick_level), kept, outlined=True)
    return objects | {"level": view.quick_level, "threshold": default_threshold(evidence)}


def sam_mask(segmentation: Segmentation, view: View, kept: list[int] | None = None) -> Payload:
    """SAM's mask as outlined objects, with the recipe and the clicks that gave it."""
    objects = objects_payload(segmentation.evidence, segmentation.objects, kept, outlined=True)
    return mask_recipe(segmentation.evidence, view, kept) | objects | {"level": SAM, "clicks": view.clicks}


def close_up(image: Image.Image, window: Window) -> Payload:
    return read_window(lambda box, size: image.resize(size, Image.Resampling.BILINEAR, box, 2), image.size, window)


def read_window(read: Callable[[Any, Any], Image.Image], whole: tuple[int, int], window: Window) -> Payload:
    """A window and some of its surroundings, with as many pixels as a screen can show.

    `read` gives a box of the image at a size. `whole` is the image's own size.
    """
    corners = np.reshape(window, (2, 2))
    corners = (corners + CLOSE_UP_MARGIN * (corners - corners[::-1])).clip(0, 1) * whole
    first, last = np.floor(corners[0]), np.ceil(corners[1])
    size = np.ceil((last - first) * min(1, CLOSE_UP_SIDE / (last - first).max())).astype(int)
    part = read((*first, *last), tuple(size.tolist()))
    return {"id": uuid.uuid4().hex, "box": (np.array([first, last]) / whole).ravel().tolist(), "image": jpeg_url(part)}


def packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
