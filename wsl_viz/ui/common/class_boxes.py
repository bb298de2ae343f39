"""A box for each class, to drop its images into. They become a folder for each class, as if that had been uploaded."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from uuid import uuid4

import streamlit as st
from pathvalidate import is_valid_filename, sanitize_filename
from PIL import ImageOps
from streamlit.typing import UploadedFile

from wsl_viz.data.files import is_hidden, some, stored_data_folder
from wsl_viz.data.images import check_image, content_digest, read_photo
from wsl_viz.data.names import is_normal
from wsl_viz.errors import WslVizError
from wsl_viz.storage import replacing_folder, write_file
from wsl_viz.ui.common.page import plain
from wsl_viz.viewer.payload import jpeg_url

FOLDER = "my-classes"
MAX_BOXES = 20
THUMBNAILS, THUMBNAIL_SIDE = 8, 44


@dataclass
class ClassBox:
    name: str
    files: dict[str, Path] = field(default_factory=dict)  # by their content's digest
    thumbnails: list[str] = field(default_factory=list)  # of the latest files
    refused: list[str] = field(default_factory=list)  # the last drop's files that are no images
    drops: int = 0
    key: str = field(default_factory=lambda: uuid4().hex)

    def add(self, uploads: Sequence[UploadedFile]) -> None:
        """A file that the box holds already is passed over."""
        self.refused, self.drops = [], self.drops + 1
        for place, upload in enumerate(uploads):
            name, content = sanitize_filename(Path(upload.name).name, "_"), upload.getvalue()
            if is_hidden(name) or (digest := content_digest(content)) in self.files:
                continue
            try:
                if not (path := stored_data_folder() / digest[:24] / name).exists():
                    write_file(path, content)
                check_image(path, name)
                if len(uploads) - place <= THUMBNAILS:
                    square = ImageOps.fit(read_photo(path).pixels, (2 * THUMBNAIL_SIDE, 2 * THUMBNAIL_SIDE))
                    self.thumbnails = [jpeg_url(square), *self.thumbnails][:THUMBNAILS]
                self.files[digest] = path
            except (WslVizError, OSError):
                self.refused.append(name)


@st.cache_resource(show_spinner=False)
def _boxes(place: Path) -> list[ClassBox]:
    """Only the owner trains, so all tabs share the boxes, and a reload keeps them."""
    return [ClassBox(f"class {number}") for number in (1, 2)]


def class_boxes() -> str:
    """Show the boxes, and return what `read_dataset` takes, or "" until there is enough to train on."""
    boxes = _boxes(stored_data_folder())
    with st.container(gap="xsmall"):
        for number, box in enumerate(boxes, 1):
            _show_box(boxes, box, number)
        if len(boxes) < MAX_BOXES:
            st.button("Add a class", icon=":material/add:", type="tertiary", on_click=_add_box, args=(boxes,))
    filled = [box for box in boxes if box.files]
    check_class_names([box.name for box in filled])
    return str(_linked(filled)) if len(filled) > 1 or any(is_normal(box.name) for box in filled) else ""


def is_in_boxes(source: str) -> bool:
    """Whether this folder is what the boxes hold now."""
    return Path(source) == _folder([box for box in _boxes(stored_data_folder()) if box.files])


def check_class_names(names: Sequence[str]) -> None:
    """Each has to name a folder."""
    for name in names:
        if not name:
            raise WslVizError("A class that has images needs a name.")
        if not is_valid_filename(name) or is_hidden(name):
            raise WslVizError(f"“{name}” cannot name a class: leave out signs such as / : ? and a leading dot.")
        if [other.casefold() for other in names].count(name.casefold()) > 1:
            raise WslVizError(f"Two classes are called “{name}”: rename one.")


def _show_box(boxes: list[ClassBox], box: ClassBox, number: int) -> None:
    name, drop = f"class-name-{box.key}", f"class-drop-{box.key}-{box.drops}"  # a new key empties an uploader
    with st.container(border=True, gap="xsmall", key=f"class-box-{box.key}"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.session_state[name] = box.name
            st.text_input(
                f"Name of class {number}",
                key=name,
                label_visibility="collapsed",
                on_change=lambda: setattr(box, "name", st.session_state[name].strip()[:60]),
            )
            st.caption(f"{len(box.files):,} image{'s' * (len(box.files) != 1)}", width="content")
            st.button(
                "Remove",
                key=f"class-remove-{box.key}",
                type="tertiary",
                disabled=len(boxes) <= 2 and not box.files,
                on_click=_remove_box,
                args=(boxes, box),
            )
        st.file_uploader(
            f"Images of class {number}",
            accept_multiple_files=True,
            key=drop,
            label_visibility="collapsed",
            on_change=lambda: box.add(st.session_state[drop] or []),
        )
        if box.thumbnails:
            with st.container(horizontal=True, gap="xxsmall"):
                for thumbnail in box.thumbnails:
                    st.image(thumbnail, width=THUMBNAIL_SIDE, alt=f"An image of {box.name}")
        if box.refused:
            st.warning(plain(f"Left out, as they are not images: {some(box.refused)}."), icon=":material/warning:")


def _add_box(boxes: list[ClassBox]) -> None:
    names = (f"class {number}" for number in count(1))
    boxes.append(ClassBox(next(name for name in names if all(box.name != name for box in boxes))))


def _remove_box(boxes: list[ClassBox], box: ClassBox) -> None:
    boxes[:] = [other for other in boxes if other is not box]
    if len(boxes) < 2:
        _add_box(boxes)


def _folder(boxes: Sequence[ClassBox]) -> Path:
    listing = [(box.name, sorted(box.files)) for box in boxes]
    return stored_data_folder() / content_digest(ascii(listing).encode())[:24] / FOLDER


def _linked(boxes: Sequence[ClassBox]) -> Path:
    """A new folder of links for each state of the boxes, since a model may have been trained on the last one."""
    if (folder := _folder(boxes)).is_dir():
        return folder
    with replacing_folder(folder, sync=False, keep=True) as draft:
        for box in boxes:
            (draft / box.name).mkdir()
            for digest, path in box.files.items():
                target = draft / box.name / path.name
                target = target.with_stem(f"{target.stem} {digest[:6]}") if target.exists() else target
                try:
                    os.link(path, target)
                except OSError:  # some file systems have no links
                    shutil.copyfile(path, target)
    return folder
