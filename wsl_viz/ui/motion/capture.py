"""Each class's examples, from the camera. They become a folder for each class, as if that had been uploaded."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import streamlit as st
from pathvalidate import is_valid_filename
from pydantic import BaseModel, Field, ValidationError

from wsl_viz.data.files import is_hidden, stored_data_folder
from wsl_viz.data.images import read_photo
from wsl_viz.data.uploads import store_upload
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_CAMERA_PIXELS, MAX_CAPTURED_CLASSES, MAX_TAKES
from wsl_viz.ui.component import mount
from wsl_viz.ui.motion.sources import Jpeg, frame_bytes
from wsl_viz.viewer.payload import jpeg_url

FOLDER = "camera"
TAKE_FRAMES = 16
THUMBNAIL_SIDE = 80


class Captured(BaseModel):
    name: Annotated[str, Field(max_length=60)]
    takes: Annotated[list[str], Field(max_length=MAX_TAKES)] = []


class Report(BaseModel):
    """The browser owns the list. It sends a take's frames until it hears that they are here, so none is lost."""

    classes: Annotated[list[Captured], Field(max_length=MAX_CAPTURED_CLASSES)]
    fresh: dict[str, Annotated[list[Jpeg], Field(min_length=1, max_length=TAKE_FRAMES)]]


@dataclass
class Capture:
    classes: list[Captured] = field(default_factory=lambda: [Captured(name=f"class {number}") for number in (1, 2)])
    takes: dict[str, list[bytes]] = field(default_factory=dict)
    thumbnails: dict[str, str] = field(default_factory=dict)

    def hear(self, state: dict[str, Any]) -> None:
        with suppress(ValidationError, WslVizError):
            report = Report.model_validate(state)
            known = self.takes | {take: list(map(frame_bytes, urls)) for take, urls in report.fresh.items()}
            takes = {take: known[take] for one in report.classes for take in one.takes if take in known}
            self.thumbnails = {take: self.thumbnails.get(take) or _thumbnail(takes[take]) for take in takes}
            self.classes, self.takes = report.classes, takes

    def stored(self) -> str:
        """The folder, or "" until two classes have examples."""
        filled = [
            (one.name.strip(), frames)
            for one in self.classes
            if (frames := [frame for take in one.takes for frame in self.takes.get(take, ())])
        ]
        names = [name.casefold() for name, _ in filled]
        for name, _ in filled:
            if not name:
                raise WslVizError("A class that has examples needs a name.")
            if not is_valid_filename(name) or is_hidden(name):
                raise WslVizError(f"“{name}” cannot name a folder: leave out signs such as / : ? and a leading dot.")
            if names.count(name.casefold()) > 1:
                raise WslVizError(f"Two classes are called “{name}”: rename one.")
        files = [
            (f"{FOLDER}/{name}/{number:04}.jpg", frame)
            for name, frames in filled
            for number, frame in enumerate(frames)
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
    mount("capture", ("capture/capture.css",), data, state.hear)
    return state.stored()


def is_captured(source: str) -> bool:
    return Path(source).name == FOLDER and Path(source).is_relative_to(stored_data_folder())


def _thumbnail(frames: list[bytes]) -> str:
    return jpeg_url(read_photo(frames[len(frames) // 2], max_pixels=MAX_CAMERA_PIXELS).within(THUMBNAIL_SIDE))
