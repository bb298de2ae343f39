"""Explore while it shows a bag of images as a contact sheet, and the ways into it and out."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import BaseModel

from wsl_viz.data.files import is_hidden, path_parts, storable
from wsl_viz.data.frames import frames, has_frames
from wsl_viz.data.image_bags import of_images
from wsl_viz.data.images import SUFFIXES, Photo, read_photo
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.limits import (
    MAX_EXPLORED_BAG,
    MAX_ORIGINALS_MB,
    MAX_PIXELS,
    MAX_VISITOR_BAG,
    MAX_VISITOR_PIXELS,
    MAX_VISITOR_VIDEO_MB,
)
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.executor import LatestCall
from wsl_viz.ui.common.gallery import KEPT_SIDE, gallery, tab_state
from wsl_viz.ui.common.inference import load_backbone_of
from wsl_viz.ui.common.navigation import take_request
from wsl_viz.ui.common.page import arriving, showing_errors
from wsl_viz.ui.common.widgets import mount
from wsl_viz.ui.explore.session import explore_state
from wsl_viz.ui.explore.toolbar import back_link, end_caption, media_toolbar, messages
from wsl_viz.viewer.assets import VIEWER_SHEETS
from wsl_viz.viewer.payload import Payload, bag_payload

Source = Path | bytes | Photo
Files = list[tuple[str, Source]]


class BagView(BaseModel):
    label: int
    k_plus: int | str
    k_minus: int | str
    alpha: float
    beta: float | None = None
    opacity: float


class BagReport(BaseModel):
    scene: str
    view: BagView
    open: int | None = None  # an image to open as a photo


@dataclass(frozen=True)
class Sheet:
    payload: Payload
    images: Files  # those that could be read
    notices: list[str]


@dataclass
class BagState:
    """`files` are images, or videos, TIFFs and zips that hold them. Uploads stay in memory."""

    is_open: bool = False
    files: Files = field(default_factory=list)
    call: LatestCall[Sheet] = field(default_factory=lambda: LatestCall("tiles"))
    report: BagReport | None = None

    def open(self, files: Files) -> None:
        self.call.stop()
        self.is_open = True
        self.files = files
        self.report = None

    def leave(self) -> None:
        self.is_open = False

    def on_report(self, report: dict[str, Any]) -> None:
        self.report = BagReport.model_validate(report)

    def sheet(self, model: Model) -> Sheet:
        load_backbone_of(model)
        return self.call.submit(model, partial(_sheet, model, self.files, classroom())).wait("Reading the bag…")


def bag_state() -> BagState:
    return tab_state(BagState)


def take_bag(files: list[Any], errors: list[str]) -> list[Any]:
    """Under a model of bags, several uploads are one bag, and so is a video, a zip or a TIFF of several pages."""
    uploads: Files = [(file.name, file.getvalue()) for file in files] if _has_bag_model() else []
    if len(uploads) < 2 and not any(_holds_images(*one) for one in uploads):
        return files
    if sum(file.size for file in files) > (limit := _room(classroom())) << 20:
        errors.append(f"These files are past the limit of {limit:,} MB for a bag here.")
    else:
        bag_state().open(sorted(uploads, key=lambda one: one[0]))
    return []


def is_bag_open() -> bool:
    """A single new photo goes to the viewer."""
    state = bag_state()
    if request := take_request("bag"):
        state.open([(storable(path.name), path) for path in request["images"]])
    elif state.is_open and (gallery().arrived or not _has_bag_model()):
        state.leave()
    return state.is_open


def bag_button() -> None:
    """Back to the last bag or, if there was none, to a bag of this tab's photos."""
    if _has_bag_model():
        state, photos = bag_state(), [(photo.name, photo) for photo in gallery().uploads.values()]
        st.button(
            "Back to the bag" if state.files else "As one bag",
            icon=":material/grid_view:",
            help="This model gives one answer for many images. Drop them in together, or as a video or a zip.",
            disabled=not (state.files or photos),
            on_click=partial(setattr, state, "is_open", True) if state.files else partial(state.open, [*photos]),
        )


def bag_page(toolbar: Any) -> None:
    state, explore = bag_state(), explore_state()
    shown = None
    arriving()
    media_toolbar(toolbar, explore, state.leave)
    with toolbar:
        back_link(explore)
    with messages(explore) as notices:
        shown = state.sheet(explore.load(explore.model))
        notices += shown.notices
    if not shown:
        return
    report = state.report if state.report and state.report.scene == shown.payload["scene"]["id"] else None
    if report and report.open in range(len(shown.images)):
        name, source = shown.images[report.open or 0]
        report.open = None
        with showing_errors():
            photo = _read(name, source, classroom())
            class_name = dict(enumerate(shown.payload["scene"]["classes"])).get(report.view.label)
            explore.open_photo(replace(photo, pixels=photo.within(KEPT_SIDE)), class_name, {})
            state.leave()
            st.rerun()
    with toolbar:
        end_caption(state.files[0][0] if len(state.files) == 1 else f"{len(shown.images):,} images")
    data = {"bag": shown.payload, "view": report and report.view.model_dump()}
    mount("bag", (*VIEWER_SHEETS, "widgets/sheet.css", "bag/viewer.css"), data, state.on_report)


def _has_bag_model() -> bool:
    config = explore_state().configs().get(explore_state().model)
    return bool(config and of_images(config.bag_by))


def _room(visitor: bool) -> int:
    return MAX_VISITOR_VIDEO_MB if visitor else MAX_ORIGINALS_MB


def _holds_images(name: str, source: Source) -> bool:
    return isinstance(source, bytes) and (name.lower().endswith(".zip") or has_frames(source, name))


def _read(name: str, source: Source, visitor: bool) -> Photo:
    limit = MAX_VISITOR_PIXELS if visitor else MAX_PIXELS
    return source if isinstance(source, Photo) else read_photo(source, name, max_pixels=limit)


def _sheet(model: Model, files: Files, visitor: bool, progress: Progress) -> Sheet:
    images, notices = Files(), list[str]()
    limit = MAX_VISITOR_BAG if visitor else MAX_EXPLORED_BAG
    for name, source in files:
        for image in _unpacked(name, source, _room(visitor), notices):
            images.append(image)
            if len(images) > limit:
                raise WslVizError(f"Explore shows a bag of up to {limit} images: use wsl-viz explain for this one.")
    kept = Files()

    def seen() -> Iterator[Evidence]:
        for done, (name, source) in enumerate(images):
            progress.step("Reading the bag", done, len(images))
            try:
                yield explain_photos(model.tiled("off"), [_read(name, source, visitor)])[0]
                kept.append((name, source))
            except WslVizError as error:
                notices.append(f"Left out {error}")
        if not kept:
            raise WslVizError(" ".join(["The bag holds no image that can be read.", *notices[:1]]))

    return Sheet(bag_payload(seen()), kept, notices)


def _unpacked(name: str, source: Source, megabytes: int, notices: list[str]) -> Iterator[tuple[str, Source]]:
    if not (isinstance(source, bytes) and _holds_images(name, source)):
        yield name, source
    elif not name.lower().endswith(".zip"):
        yield from frames(source, name, notices.append)
    else:
        try:
            with zipfile.ZipFile(io.BytesIO(source)) as archive:
                visible = (one for one in archive.infolist() if not any(map(is_hidden, path_parts(one.filename))))
                entries = [one for one in visible if Path(one.filename).suffix.lower() in SUFFIXES]
                if len({Path(one.filename).parent for one in entries}) > 1:
                    raise WslVizError(f"{name}: it holds several folders, and Explore shows one bag at a time.")
                if sum(one.file_size for one in entries) > megabytes << 20:
                    raise WslVizError(f"{name}: unpacked, it is past the limit of {megabytes:,} MB for a bag here.")
                for one in sorted(entries, key=lambda one: one.filename):
                    yield Path(one.filename).name, archive.read(one)
        except WslVizError:
            raise
        except Exception as error:  # each compression has exception types of its own
            raise WslVizError(f"{name}: the zip is damaged, cut short or has a password.") from error
