"""One browser tab's photos. They live in its session's memory, and nowhere else."""

import io
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from wsl_viz.data.files import storable
from wsl_viz.data.images import Photo, read_photo
from wsl_viz.errors import WslVizError
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.limits import (
    MAX_ORIGINALS_MB,
    MAX_PIXELS,
    MAX_SESSION_PHOTOS,
    MAX_VISITOR_ORIGINALS_MB,
    MAX_VISITOR_PIXELS,
)
from wsl_viz.ui.access import classroom
from wsl_viz.ui.page import plain
from wsl_viz.ui.turns import in_turn, queue
from wsl_viz.viewer.payload import jpeg_url

THUMBNAIL_SIDE = 160

# Takes the uploads and the list of faults, and returns the files that it leaves to be read as photos.
Divert = Callable[[list[Any], list[str]], list[Any]]


@dataclass
class Gallery:
    uploads: dict[str, Photo] = field(default_factory=dict)  # by an id that is not the file's name
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)
    originals: dict[str, bytes] = field(default_factory=dict)  # the files of the newest uploads that were shrunk
    reading: list[tuple[Future[Photo], bytes]] = field(default_factory=list)  # uploads that wait to be decoded
    arrived: str | None = None  # the first photo of the last batch, until a page has shown it
    faults: list[str] = field(default_factory=list)
    batches: int = 0

    def __contains__(self, photo_id: object) -> bool:
        return photo_id in self.uploads or photo_id in EXAMPLES

    def __getitem__(self, photo_id: str) -> Photo:
        if photo_id not in self:
            raise WslVizError("That photo is no longer here: upload it again.")
        return self.uploads.get(photo_id) or example_photo(photo_id)

    def add(self, photo: Photo, original: bytes = b"") -> str:
        """Keep a photo as the newest, dropping the oldest beyond the limits, and return its id."""
        twins = (key for key, one in self.uploads.items() if (one.digest, one.name) == (photo.digest, photo.name))
        photo_id = next(twins, uuid.uuid4().hex)
        for old in (photo_id, *[key for key in self.uploads if key != photo_id][: 1 - MAX_SESSION_PHOTOS]):
            for kept in (self.uploads, self.cards, self.originals):
                kept.pop(old, None)
        self.uploads[photo_id], self.cards[photo_id] = photo, _card(photo_id, photo)
        room = (MAX_VISITOR_ORIGINALS_MB if classroom() else MAX_ORIGINALS_MB) << 20
        if 0 < len(original) <= room and not self.has_whole(photo_id):
            self.originals[photo_id] = original
        while sum(map(len, self.originals.values())) > room:
            del self.originals[next(iter(self.originals))]
        return photo_id

    def has_whole(self, photo_id: str) -> bool:
        """Whether every pixel of the original is at hand."""
        photo = self[photo_id]
        return photo_id in self.originals or photo.pixels.size == (photo.width, photo.height)

    def whole(self, photo_id: str) -> Future[Photo]:
        """The photo with all the pixels that are at hand."""
        photo, original = self[photo_id], self.originals.get(photo_id)
        if original:
            return _decoding(original, photo.name)
        ready: Future[Photo] = Future()
        ready.set_result(photo)
        return ready

    def open(self, path: Path) -> str:
        """Add an image of the server's. The caller has checked that this visitor may read it."""
        return self.add(_read(path, storable(path.name), MAX_PIXELS), path.read_bytes())

    def take_in(self) -> None:
        """Wait for the uploads. A slider that is moved meanwhile runs the page again, which goes on from here."""
        while self.reading:
            decoding, original = self.reading[0]
            try:
                self.arrived = self.add(in_turn(decoding, "Reading…"), original)
            except WslVizError as error:
                self.faults.insert(0, str(error))
            self.reading.pop(0)

    def listing(self) -> list[dict[str, Any]]:
        """Thumbnails for the browser: the newest upload first, the examples last."""
        return [*reversed(self.cards.values()), *map(_example_card, EXAMPLES)]


def gallery() -> Gallery:
    if "gallery" not in st.session_state:
        st.session_state["gallery"] = Gallery()
    return st.session_state["gallery"]


def uploader(divert: Divert | None = None) -> None:
    """Any file is taken, since an image is known by its content."""
    key = f"upload-{gallery().batches}"
    with st.container(key="photo-drop"):
        st.file_uploader(
            "Your photos",
            accept_multiple_files=True,
            key=key,
            on_change=_receive,
            args=(key, divert),
            label_visibility="collapsed",
        )
        script = Path(__file__).with_name("drop.js").read_text(encoding="utf-8")
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
        with st.container(key="receiving"):
            gallery().take_in()


def camera(above: Callable[[], None]) -> None:
    """`above` draws what else the camera can do."""
    key = f"camera-{gallery().batches}"
    popover = st.popover("Camera", icon=":material/photo_camera:", key="camera-open", on_change="rerun")
    if popover.open:  # the browser asks for the camera as soon as the widget is drawn
        with popover:
            above()
            st.camera_input("Take a photo", key=key, on_change=_receive, args=(key,), width=420)


def show_faults() -> None:
    with st.container():  # always one slot, so that the viewer below keeps its place and its state
        if faults := gallery().faults:
            st.error("\n\n".join(map(plain, faults)), icon=":material/error:")


def _receive(key: str, divert: Divert | None = None) -> None:
    photos, received = gallery(), st.session_state[key]
    # A slider moved during the wait sends the widget's files again, which were read and dropped by then.
    files: list[Any] = [
        one for one in (received if isinstance(received, list) else [received]) if isinstance(one, io.IOBase)
    ]
    if not files:
        return
    photos.faults, photos.batches = [], photos.batches + 1  # a new key empties the widget
    stills = divert(files, photos.faults) if divert else files
    if len(stills) > MAX_SESSION_PHOTOS:
        extra = len(stills) - MAX_SESSION_PHOTOS
        photos.faults.append(f"A tab holds {MAX_SESSION_PHOTOS} photos at a time, so the last {extra} were left out.")
    limit = MAX_VISITOR_PIXELS if classroom() else MAX_PIXELS
    for file in reversed(stills[:MAX_SESSION_PHOTOS]):
        content = file.getvalue()
        photos.reading.append((queue.submit(_read, content, file.name, limit), content))
    # Streamlit keeps the files' bytes until the session ends, and has no public call that frees them sooner.
    context: Any = get_script_run_ctx()
    if remove := getattr(getattr(context, "uploaded_file_mgr", None), "remove_file", None):
        for file in files:
            remove(context.session_id, file.file_id)


def _read(source: bytes | Path, name: str, max_pixels: int) -> Photo:
    photo = read_photo(source, name, max_pixels=max_pixels)
    return replace(photo, pixels=photo.within(4096))


@lru_cache(maxsize=1)  # for all tabs, since one can take a gigabyte
def _decoding(original: bytes, name: str) -> Future[Photo]:
    return queue.submit(read_photo, original, name, full_size=True)


def _card(photo_id: str, photo: Photo) -> dict[str, Any]:
    thumbnail = jpeg_url(photo.within(THUMBNAIL_SIDE))
    return {"id": photo_id, "name": photo.name, "thumbnail": thumbnail, "width": photo.width, "height": photo.height}


@cache
def _example_card(name: str) -> dict[str, Any]:
    return _card(name, example_photo(name))
