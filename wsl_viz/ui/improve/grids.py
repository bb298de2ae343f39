"""The page's two grids: masks to mark, and picks to label."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import streamlit as st
from pydantic import TypeAdapter

from wsl_viz.active.gallery import MaskGallery
from wsl_viz.active.picks import Pick, suggest
from wsl_viz.active.selection import check_single_images
from wsl_viz.data.added_labels import BETWEEN, NOTHING
from wsl_viz.data.files import storable
from wsl_viz.data.images import Photo
from wsl_viz.data.mark_set import MarkSet, NamedMark
from wsl_viz.data.marks import BACKGROUND_NAME
from wsl_viz.data.names import is_unlabelled
from wsl_viz.masks.segmentation import Segmentation
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.data_picker import typed_path
from wsl_viz.ui.common.executor import ProgressFuture, submit
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.common.widgets import kept, mount, show_warnings
from wsl_viz.ui.improve.state import OpenModel
from wsl_viz.viewer.payload import jpeg_url

SHEETS = ("widgets/cursor.css", "widgets/buttons.css", "widgets/tiles.css")
PAGE = 8
SIDE = 640
MAX_PICKS = 100
_EDITS = TypeAdapter(list[dict[str, list[dict[str, Any]]]])


def show_masks(current: OpenModel, locked: bool) -> None:
    if current.ranking is None:
        current.ranking = ProgressFuture(partial(_ranked, current, None), "tiles")
    with st.container(key="waiting"):
        gallery, order = current.ranking.wait("Opening the model…")
    pages = -(-len(order) // PAGE)
    current.page = min(max(current.page, 0), pages - 1)
    images, marks = order[current.page * PAGE :][:PAGE], current.draft.marks
    own = {image: marks.images.get(gallery.samples[image].digest) for image in images}
    data = {
        "tiles": submit(_mask_tiles, current, gallery, marks, images).result(),
        "known": [
            {"image": image, **mark.model_dump(exclude={"mask"})}
            for image, marked in own.items()
            for mark in (marked.marks if marked else ())
            if not mark.mask
        ],
        "background": BACKGROUND_NAME,
        "page": current.page,
        "pages": pages,
    }
    mount("marks", SHEETS, data | _shared(current, locked), partial(_on_marks, current, gallery))


def show_picks(current: OpenModel, locked: bool) -> None:
    check_single_images(current.model)
    folders = (current.dataset.root or Path()).iterdir()
    beside = next((str(one) for one in folders if is_unlabelled(one.name) and one.is_dir()), "")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title, hint = "A folder of unlabelled images on this computer", "~/Pictures/unsorted"
        pool = typed_path(st.text_input(title, beside, placeholder=hint, **kept(f"improve-pool-{beside}")))
        count = st.number_input("How many", 1, MAX_PICKS, 20, width=140, **kept("improve-count"))
    st.space("xsmall")
    if not pool:
        st.caption("The model picks those that it is least certain of, and that differ most from one another.")
        return
    picking = current.picking.submit((pool, count), partial(_picked, current, Path(pool), count))
    with st.container():
        picks, tiles, warnings = picking.wait("Reading the folder…")
        show_warnings(warnings, 1)
    if warnings:
        st.space("xsmall")
    labels, dataset = current.draft.labels, current.dataset
    given = {image: labels.get(storable(str(pick.sample.path))) for image, pick in enumerate(picks)}
    data = {
        "tiles": tiles,
        "known": [{"image": image, "label": label} for image, label in given.items() if label],
        "classes": [*dataset.classes, *[NOTHING] * dataset.multi_label],
        "between": BETWEEN * dataset.multi_label,
        **_shared(current, locked),
        "key": f"{current.key} {count} {storable(pool)}",
    }
    mount("picks", SHEETS, data, partial(_on_labels, current, picks, data["key"]))


def _shared(current: OpenModel, locked: bool) -> dict[str, Any]:
    return {"key": current.key, "acknowledged": current.acknowledged, "locked": locked, "sent": time.time()}


def _edits(current: OpenModel, key: str, report: dict[str, Any]) -> list[tuple[dict[str, Any], bool]] | None:
    """Each item with whether it is wanted, in order. None for a report of another grid, or an overtaken one."""
    if classroom() or report.get("key") != key or report.get("time", 0) < current.reported_at:
        return None
    current.acknowledged, current.reported_at = report.get("serial"), report.get("time", 0)
    edits = _EDITS.validate_python(report.get("edits", []))
    return [(one, side == "add") for edit in edits for side in ("remove", "add") for one in edit.get(side, [])]


def _on_marks(current: OpenModel, gallery: MaskGallery, report: dict[str, Any]) -> None:
    with current.editing, suppress(LookupError, TypeError):
        if (edits := _edits(current, current.key, report)) is None:
            return
        if edits:
            current.draft.edit_marks([(gallery.samples[one["image"]], NamedMark(**one), add) for one, add in edits])
        current.page = int(report["page"])
        if report.get("sort"):
            current.ranking = ProgressFuture(partial(_ranked, current, gallery), "tiles")


def _on_labels(current: OpenModel, picks: list[Pick], key: str, report: dict[str, Any]) -> None:
    with current.editing, suppress(LookupError, TypeError):
        if edits := _edits(current, key, report):
            labels = {storable(str(picks[one["image"]].sample.path)): str(one["label"]) * add for one, add in edits}
            current.draft.edit_labels(labels)


def _ranked(current: OpenModel, gallery: MaskGallery | None, progress: Progress) -> tuple[MaskGallery, list[int]]:
    gallery = gallery or MaskGallery(current.model, current.dataset, progress)
    return gallery, gallery.ranked(_preview(current, gallery, current.draft.marks), progress)


def _preview(current: OpenModel, gallery: MaskGallery, marks: MarkSet) -> Model:
    return memoize(current.memo, "preview", marks, lambda: gallery.refitted(marks))


def _mask_tiles(current: OpenModel, gallery: MaskGallery, marks: MarkSet, images: list[int]) -> list[dict[str, Any]]:
    model, tiles = _preview(current, gallery, marks), []
    for image in images:
        mask, sample = gallery.mask(model, image), gallery.samples[image]
        names, found = [model.classes[label] for label in sample.labels], list(mask.found.values())
        note = "" if set(names) & set(found) else f"taken for {found[0]}" if found else "nothing found"
        facts = {"names": names, "note": note, "outline": _outline(mask)}
        tiles.append(_tile(image, storable(sample.path.name), mask.evidence.photo) | facts)
    return tiles


def _picked(current: OpenModel, pool: Path, count: int, progress: Progress) -> tuple[list[Pick], list[dict], list[str]]:
    model = current.model
    picks = suggest(model, pool, count, progress, (warnings := list[str]()).append)
    # A model with a normal class can see several classes, where its data takes one label for an image.
    most = None if current.dataset.multi_label else 1
    tiles = [
        _tile(image, pick.file, model.read(pick.sample.path))
        | {"guess": BETWEEN.join(pick.guess[:most]), "probability": pick.probability}
        for image, pick in enumerate(picks)
    ]
    return picks, tiles, warnings


def _tile(image: int, file: str, photo: Photo) -> dict[str, Any]:
    return {
        "image": image,
        "file": file,
        "photo": jpeg_url(photo.within(SIDE)),
        "width": photo.width,
        "height": photo.height,
    }


def _outline(mask: Segmentation) -> str:
    """An SVG path in shares of the image."""
    contours, _ = cv2.findContours((mask.bounded > 0).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = ((cv2.approxPolyDP(one, 0.5, closed=True)[:, 0] + 0.5) / mask.bounded.shape[::-1] for one in contours)
    return "".join(f"M{' '.join(f'{share:.4f}' for share in ring.ravel())}Z" for ring in rings)
