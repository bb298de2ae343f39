"""Choosing a data set, and looking at it before it is used."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from PIL import Image, ImageOps

from wsl_viz.data.beetles import BEETLES
from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import absolute
from wsl_viz.data.images import read_photo
from wsl_viz.data.reading import FAULTS, SHAPES, Reading, read_dataset, store_upload
from wsl_viz.data.splits import Samples, split_warnings, training_split
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.bar import Bar
from wsl_viz.ui.charts import ACCENT, NEUTRAL, bar_gap, chart_text, show
from wsl_viz.ui.jobs_panel import show_warnings
from wsl_viz.ui.motion.capture import captured_source
from wsl_viz.ui.page import plain, showing_errors
from wsl_viz.ui.reading_fields import fill_reading_fields, reading_fields

_ORIGINS = {
    SHAPES: "Shapes",
    FAULTS: "Faults",
    BEETLES: "Beetles",
    "zip": "Upload a zip",
    "folder": "Upload a folder",
    "path": "On this computer",
    "camera": "Camera",
}
_LAYOUTS = "A folder per class, images with a table of their labels, PASCAL VOC, COCO, YOLO or MVTec."
_ABOUT = {
    SHAPES: "A built-in example. Only the absence of a cross tells “ring” from “ring and cross”.",
    FAULTS: "A built-in example. Each fault is a few pixels of a large image, and “good” shows none.",
    BEETLES: "A built-in example, with a trap: in training, each kind of beetle has a ground of its own.",
}
_CHARTED_CLASSES = 40
_THUMBNAILS, _THUMBNAIL_SIDE = 5, 124


def pick_dataset(key: str, camera: bool = False, example: str = SHAPES) -> tuple[str, Dataset] | None:
    """The chosen source, as `read_dataset` takes it, and its data. None until there is one that can be read.

    It shows `example` until something is chosen, which then holds on every page that uses the same key.
    """
    state = st.session_state
    if _is_chosen(key) and (camera or state[f"{key}-origin"] != "camera"):
        state[f"{key}-offered"] = ""
    elif state.get(f"{key}-origin") != example:
        state[f"{key}-origin"] = state[f"{key}-offered"] = example
    picked = _picked(key, camera)
    state[f"{key}-usable"] = picked is not None and state[f"{key}-origin"] != "camera"
    return picked


def preselect(key: str, source: str, reading: dict[str, Any]) -> None:
    """Have `pick_dataset` open on this data, unless something has been chosen already."""
    if not _is_chosen(key):
        st.session_state.update({f"{key}-origin": source if source in _ABOUT else "path", f"{key}-offered": ""})
        if source not in _ABOUT:
            st.session_state[f"{key}-path"] = source
            fill_reading_fields(key, typed_path(source), reading)


def drop_unusable_choice(key: str) -> None:
    """Forget a choice that another page left with no data, or with data that only its camera shows."""
    if not st.session_state.get(f"{key}-usable", True):
        st.session_state[f"{key}-offered"] = st.session_state.get(f"{key}-origin")


def picked_reading(key: str) -> dict[str, Any]:
    """What the user overruled in `pick_dataset`, as `Reading` and a job's parameters take it."""
    return dict(st.session_state.get(f"{key}-overruled", {}))


def preview_dataset(dataset: Dataset, split: str | None = None, validate: bool = True) -> None:
    """Class counts as training on `split` would divide them, and some of the images."""
    training, validation = training_split(dataset, split, validate=validate)
    show_warnings(split_warnings(dataset.classes, training, validation if validate else None))
    with st.container(horizontal=True, gap="xsmall"):
        for sample in _examples(dataset):
            with showing_errors():
                caption = ", ".join(dataset.classes[label] for label in sample.labels)
                short = caption if len(caption) < 30 else f"{caption[:28]}…"
                thumbnail = _thumbnail(sample.path, sample.path.stat().st_mtime_ns)
                st.image(thumbnail, caption=plain(short), width=_THUMBNAIL_SIDE, alt=f"An example of {caption}")
    show(_counts_chart(dataset, training, validation), "class-counts", 200 if len(dataset.classes) < 9 else 260)


def typed_path(text: str) -> str:
    """What a user typed as an absolute path, or "" for nothing."""
    path = text.strip().strip("\"'")  # Windows copies a path with its quotation marks
    return str(absolute(path)) if path else ""


def _is_chosen(key: str) -> bool:
    return st.session_state.get(f"{key}-origin") not in (None, st.session_state.get(f"{key}-offered"))


def _picked(key: str, camera: bool) -> tuple[str, Dataset] | None:
    with showing_errors():
        require_owner()
        origin = st.segmented_control(
            "Images: an example, or your own",
            [origin for origin in _ORIGINS if camera or origin != "camera"],
            format_func=_ORIGINS.__getitem__,
            required=True,
            key=f"{key}-origin",
            persist_state="session",
        )
        st.session_state[f"{key}-overruled"] = {}
        if origin in _ABOUT:
            return origin, _remembered(key, origin, Reading())
        if origin == "camera":
            source = captured_source()
            return (source, _remembered(key, source, Reading())) if source else None
        if source := _path_field(key) if origin == "path" else _uploaded(key, str(origin)):
            account = st.container()  # above the fields, which must be there even if the data is refused
            st.session_state[f"{key}-overruled"] = overruled = reading_fields(key, source)
            with account, showing_errors():
                return source, _remembered(key, source, Reading(**overruled))
    return None


def _path_field(key: str) -> str:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input(
            "Path of a folder, a zip, a table, or a COCO or YOLO file",
            placeholder="~/Pictures/flowers",
            help=_LAYOUTS,
            key=f"{key}-path",
            persist_state="session",
        )
        if st.button("Read again", icon=":material/refresh:", disabled=not text, key=f"{key}-again"):
            st.session_state.pop(f"{key}-data", None)
    return typed_path(text)


def _uploaded(key: str, origin: str) -> str:
    """The stored copy of the latest upload. The uploader is then emptied, which frees the server's memory."""
    source, count = st.session_state.get(f"{key}-{origin}", ("", 0))
    widget = f"{key}-{origin}-{count}"
    if origin == "zip":
        file = st.file_uploader("Zip", type="zip", help=_LAYOUTS, key=widget)
        files = [file] if file else []
    else:
        files = st.file_uploader("Folder", accept_multiple_files="directory", help=_LAYOUTS, key=widget)
    if files:
        stored = store_upload([(file.name, file.getvalue()) for file in files], Bar())
        st.session_state[f"{key}-{origin}"] = str(stored), count + 1
        st.rerun()
    return source


def _remembered(key: str, source: str, reading: Reading) -> Dataset:
    """The data, which is read only when the source or the reading changes, and how it was read."""
    bar = Bar()
    known, dataset = st.session_state.get(f"{key}-data", (None, None))
    if known != (source, reading):
        try:
            dataset = read_dataset(source, bar, reading)
        finally:
            bar.slot.empty()
        st.session_state[f"{key}-data"] = (source, reading), dataset
    about = _ABOUT.get(source) or f"Read as {plain(dataset.read_as)}."
    st.caption(f"**{plain(dataset.name)}** · {dataset.summary.replace('; ', ' · ')}  \n{about}")
    show_warnings(dataset.warnings)
    return dataset


def _counts_chart(dataset: Dataset, training: Samples, validation: Samples) -> go.Figure:
    uses = [("to train on", training, ACCENT), ("to validate on", validation, NEUTRAL)]
    totals = _class_counts((*training, *validation), len(dataset.classes))
    shown = np.sort(np.argsort(-totals, kind="stable")[:_CHARTED_CLASSES])
    figure, names = go.Figure(), [chart_text(dataset.classes[index]) for index in shown]
    for use, samples, colour in uses[: 1 + bool(validation)]:
        counts = _class_counts(samples, len(totals))[shown]
        figure.add_bar(x=names, y=counts, name=f"{len(samples):,} {use}", marker_color=colour)
    figure.update_traces(hovertemplate="%{x}: %{y:,}<extra></extra>")
    among = f"The {len(shown)} largest of {len(totals):,} classes" if len(shown) < len(totals) else None
    return figure.update_layout(
        barmode="stack",
        bargap=bar_gap(len(shown)),
        xaxis={"type": "category", "title": among, "dtick": 1},
        yaxis={"title": "Images"},
        legend={"traceorder": "normal"},
        showlegend=True,
    )


def _class_counts(samples: Sequence[Sample], class_count: int) -> np.ndarray:
    return np.bincount([label for sample in samples for label in sample.labels], minlength=class_count)


def _examples(dataset: Dataset) -> list[Sample]:
    """A few images, taking the classes in turn."""
    by_class: dict[int, list[Sample]] = {}
    for sample in next(iter(dataset.splits.values())):
        if sample.labels:
            by_class.setdefault(sample.labels[0], []).append(sample)
    in_turn = [one[rank] for rank in range(_THUMBNAILS) for _, one in sorted(by_class.items()) if rank < len(one)]
    return in_turn[:_THUMBNAILS]


@st.cache_resource(max_entries=64, show_spinner=False, hash_funcs={str: os.fsencode})  # any file name
def _thumbnail(path: Path, modified: int) -> Image.Image:
    """`modified` is part of the cache's key."""
    return ImageOps.fit(read_photo(path).pixels, (2 * _THUMBNAIL_SIDE, 2 * _THUMBNAIL_SIDE))
