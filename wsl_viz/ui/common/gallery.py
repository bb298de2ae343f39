"""One browser tab's photos. They live in the server's memory, and nowhere else."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import streamlit as st
from streamlit.typing import UploadedFile
from xxhash import xxh32_hexdigest

from wsl_viz.data.files import some, storable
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
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.executor import ProgressFuture, submit
from wsl_viz.ui.common.page import plain
from wsl_viz.ui.common.widgets import run_script
from wsl_viz.viewer.payload import photo_card

T = TypeVar("T")

TOKEN_LENGTH = 10
KEPT_SIDE = 4096  # a larger photo is kept shrunk
_LIMIT = f"A tab holds {MAX_SESSION_PHOTOS} photos at a time"

# Takes the uploads and the list of errors, and returns the files that it leaves to be read as photos.
UploadFilter = Callable[[list[Any], list[str]], list[Any]]


@dataclass
class Gallery:
    uploads: dict[str, Photo] = field(default_factory=dict)  # by an id that starts with the photo's `upload_token`
    cards: dict[str, dict[str, Any]] = field(default_factory=dict)
    originals: dict[str, bytes] = field(default_factory=dict)  # the files of the newest uploads that were shrunk
    reading: list[tuple[ProgressFuture[Photo], bytes]] = field(default_factory=list)  # uploads that wait to be decoded
    arrived: str | None = None  # the first photo of the last batch, until a page has shown it
    errors: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # the names of photos that made room, until the user has read them
    in_use: set[str] = field(default_factory=set)  # photos with edits or clicks, which are the last to make room
    received: list[str] = field(default_factory=list)  # Streamlit's ids of the last batch's files
    batches: int = 0
    states: dict[type, Any] = field(default_factory=dict)  # see `tab_state`
    secret: str = field(default_factory=secrets.token_hex)  # with which a reloaded page asks for it

    def __contains__(self, photo_id: object) -> bool:
        return photo_id in self.uploads or photo_id in EXAMPLES

    def __getitem__(self, photo_id: str) -> Photo:
        if photo_id in EXAMPLES:
            return example_photo(photo_id)
        if not (found := self.find(photo_id)):
            raise WslVizError("This needs an uploaded photo that is not here. Upload the same file to see it again.")
        return self.uploads[found]

    def find(self, photo_id: str) -> str | None:
        """The upload with this id or token, or else the same file under another name."""
        copies = (key for key in self.uploads if key[:TOKEN_LENGTH] == photo_id[:TOKEN_LENGTH])
        return photo_id if photo_id in self.uploads else next(copies, None)

    def dismiss(self) -> None:
        self.errors, self.dropped = [], []

    def add(self, photo: Photo, original: bytes = b"") -> str:
        """Keep a photo as the newest, dropping the oldest beyond the limits, and return its id."""
        photo_id = upload_token(photo)
        if self.uploads.get(photo_id, photo).name != photo.name:
            photo_id += xxh32_hexdigest(storable(photo.name).encode())
        oldest = sorted((key for key in self.uploads if key != photo_id), key=self.in_use.__contains__)
        surplus = oldest[: 1 - MAX_SESSION_PHOTOS]
        self.dropped += [self.uploads[key].name for key in surplus]
        for old in (photo_id, *surplus):
            self.remove(old)
        self.uploads[photo_id] = photo
        self.cards[photo_id] = photo_card(photo_id, photo)
        room = (MAX_VISITOR_ORIGINALS_MB if classroom() else MAX_ORIGINALS_MB) << 20
        if 0 < len(original) <= room and not self.has_whole(photo_id):
            self.originals[photo_id] = original
        while sum(map(len, self.originals.values())) > room:
            del self.originals[next(iter(self.originals))]
        return photo_id

    def remove(self, photo_id: str) -> None:
        for kept in (self.uploads, self.cards, self.originals):
            kept.pop(photo_id, None)

    def has_whole(self, photo_id: str) -> bool:
        """Whether every pixel of the original is at hand."""
        photo = self[photo_id]
        return photo_id in self.originals or photo.pixels.size == (photo.width, photo.height)

    def whole(self, photo_id: str) -> ProgressFuture[Photo]:
        """The photo with all the pixels that are at hand."""
        photo, original = self[photo_id], self.originals.get(photo_id)
        return _decoding(original, photo.name) if original else submit(lambda: photo)

    def open(self, path: Path) -> str:
        """Add an image of the server's. The caller has checked that this visitor may read it."""
        return self.add(_read(path, storable(path.name), MAX_PIXELS), path.read_bytes())

    def finish_uploads(self) -> None:
        """Wait for the uploads. A slider that is moved meanwhile runs the page again, which goes on from here."""
        while self.reading:
            decoding, original = self.reading[0]
            try:
                self.arrived = self.add(decoding.wait("Reading…"), original)
            except WslVizError as error:
                self.errors.insert(0, str(error))
            self.reading.pop(0)

    def listing(self) -> list[dict[str, Any]]:
        """Thumbnails for the browser: the newest upload first, the examples last."""
        return [*reversed(self.cards.values()), *map(_example_card, EXAMPLES)]


# Streamlit keeps a closed session for two minutes, and these last no longer than their sessions.
_by_secret: WeakValueDictionary[str, Gallery] = WeakValueDictionary()


def gallery() -> Gallery:
    """This tab's. A reload is a new session, which takes over the gallery that uploader.js names in a cookie."""
    if "gallery" not in st.session_state:
        photos = _by_secret.get(st.context.cookies.get("wsl_viz_gallery", ""), Gallery())
        st.session_state["gallery"] = _by_secret[photos.secret] = photos
    return st.session_state["gallery"]


def tab_state(kind: type[T]) -> T:
    """This tab's one instance of `kind`, which survives a reload with its photos."""
    return gallery().states.setdefault(kind, kind())


def upload_token(photo: Photo) -> str:
    """What a link calls an upload. The same file has the same token in any tab."""
    return photo.digest[:TOKEN_LENGTH]


def uploader(*filters: UploadFilter) -> None:
    """Any file is taken, since an image is known by its content."""
    key = f"upload-{gallery().batches}"
    with st.container(key="photo-drop"):
        st.file_uploader(
            "Your photos",
            accept_multiple_files=True,
            key=key,
            on_change=_receive,
            args=(key, *filters),
            label_visibility="collapsed",
        )
        run_script(
            Path(__file__).with_name("uploader.js"), {"received": gallery().received, "secret": gallery().secret}
        )
        with st.container(key="receiving"):
            gallery().finish_uploads()


def show_upload_errors() -> None:
    with st.container():  # always one slot, so that the viewer below keeps its place and its state
        if errors := gallery().errors:
            st.error("\n\n".join(map(plain, errors)), icon=":material/error:")
        if names := gallery().dropped:
            st.warning(
                plain(f"{_LIMIT}, so {len(names)} of the oldest made room: {some(names)}."), icon=":material/info:"
            )


def _receive(key: str, *filters: UploadFilter) -> None:
    photos = gallery()
    # A slider moved during the wait sends the widget's files again.
    files = [
        one
        for one in st.session_state[key] or ()
        if isinstance(one, UploadedFile) and one.file_id not in photos.received
    ]
    if not files:
        return
    photos.dismiss()
    photos.received = [file.file_id for file in files]
    photos.batches += 1  # a new key empties the widget
    for take in filters:
        files = take(files, photos.errors)
    if extra := [file.name for file in files[MAX_SESSION_PHOTOS:]]:
        photos.errors.append(f"{_LIMIT}, so the last {len(extra)} were left out: {some(extra)}.")
    limit = MAX_VISITOR_PIXELS if classroom() else MAX_PIXELS
    for file in reversed(files[:MAX_SESSION_PHOTOS]):
        content = file.getvalue()
        photos.reading.append((submit(_read, content, file.name, limit), content))


def _read(source: bytes | Path, name: str, max_pixels: int) -> Photo:
    photo = read_photo(source, name, max_pixels=max_pixels)
    return replace(photo, pixels=photo.within(KEPT_SIDE))


@lru_cache(maxsize=1)  # for all tabs, since one can take a gigabyte
def _decoding(original: bytes, name: str) -> ProgressFuture[Photo]:
    return submit(read_photo, original, name, full_size=True)


@cache
def _example_card(name: str) -> dict[str, Any]:
    return photo_card(name, example_photo(name))
