"""Each class's examples, from the camera. They become a folder for each class, as if that had been uploaded."""

import base64
import binascii
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import streamlit as st
from pydantic import BaseModel, Field

from wsl_viz.data.files import stored_data_folder
from wsl_viz.data.images import Photo, read_photo
from wsl_viz.data.uploads import store_upload
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CAMERA_PIXELS, MAX_CAPTURED_CLASSES, MAX_TAKES
from wsl_viz.ui.common.class_boxes import check_class_names
from wsl_viz.ui.common.widgets import mount
from wsl_viz.viewer.payload import jpeg_url

FOLDER = "camera"
TAKE_FRAMES = 16
THUMBNAIL_SIDE = 80

Jpeg = Annotated[str, Field(max_length=2 << 20)]  # a data URL


class Captured(BaseModel):
    name: Annotated[str, Field(max_length=60)]
    takes: Annotated[list[str], Field(max_length=MAX_TAKES)] = []


class BrowserState(BaseModel):
    """The browser owns the list. It sends a take's frames until it hears that they are here, so none is lost."""

    classes: Annotated[list[Captured], Field(max_length=MAX_CAPTURED_CLASSES)]
    fresh: dict[str, Annotated[list[Jpeg], Field(min_length=1, max_length=TAKE_FRAMES)]]


@dataclass
class Capture:
    classes: list[Captured] = field(default_factory=lambda: [Captured(name=f"class {number}") for number in (1, 2)])
    takes: dict[str, list[bytes]] = field(default_factory=dict)
    thumbnails: dict[str, str] = field(default_factory=dict)

    def on_report(self, state: dict[str, Any]) -> None:
        report = BrowserState.model_validate(state)
        with suppress(WslVizError):  # a damaged frame
            known = self.takes | {take: list(map(_frame_bytes, urls)) for take, urls in report.fresh.items()}
            takes = {take: known[take] for one in report.classes for take in one.takes if take in known}
            self.thumbnails = {take: self.thumbnails.get(take) or _thumbnail(takes[take]) for take in takes}
            self.classes, self.takes = report.classes, takes

    def stored(self) -> str:
        """The folder, or "" until two classes have examples."""
        filled = [(one.name.strip(), one.takes) for one in self.classes if self.takes.keys() & one.takes]
        check_class_names([name for name, _ in filled])
        # A recording's frames share a file-name stem, so that cross-validation holds them out together.
        takes = enumerate((name, self.takes.get(take, ())) for name, takes in filled for take in takes)
        files = [
            (f"{FOLDER}/{name}/take{number}_{index:02}.jpg", frame)
            for number, (name, frames) in takes
            for index, frame in enumerate(frames)
        ]
        return str(store_upload(files)) if len(filled) > 1 else ""


def captured_source() -> str:
    """Show the camera and the classes, and return what `read_dataset` takes."""
    state = st.session_state.setdefault("capture", Capture())
    data = {
        "classes": [one.model_dump() for one in state.classes],
        "thumbnails": state.thumbnails,
        "limits": {"frames": TAKE_FRAMES, "takes": MAX_TAKES, "classes": MAX_CAPTURED_CLASSES},
    }
    mount("capture", ("capture/capture.css",), data, state.on_report)
    return state.stored()


def is_captured(source: str) -> bool:
    return Path(source).name == FOLDER and Path(source).is_relative_to(stored_data_folder())


def _thumbnail(frames: list[bytes]) -> str:
    return jpeg_url(read_photo(frames[len(frames) // 2], max_pixels=MAX_CAMERA_PIXELS).within(THUMBNAIL_SIDE))


def frame_photo(url: str) -> Photo:
    return read_photo(_frame_bytes(url), "Camera", max_pixels=MAX_CAMERA_PIXELS)


def _frame_bytes(url: str) -> bytes:
    try:
        return base64.b64decode(url.partition(",")[2].encode())
    except binascii.Error as error:
        raise WslVizError("The camera's frame arrived damaged.") from error
