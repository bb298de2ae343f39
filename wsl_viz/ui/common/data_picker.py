"""Choosing a data set, and looking at it before it is used."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from PIL import Image, ImageOps

from wsl_viz.data.beetles import BEETLES
from wsl_viz.data.bursts import BURSTS
from wsl_viz.data.dataset import Dataset, Sample, describe_labels
from wsl_viz.data.files import absolute
from wsl_viz.data.image_bags import hinted
from wsl_viz.data.images import read_photo
from wsl_viz.data.reading import EMBEDDED, FAULTS, SEEDS, SHAPES, Reading, read_dataset, store_upload
from wsl_viz.data.slide_sets import SLIDE_KINDS
from wsl_viz.data.splits import Samples, split_warnings, training_split
from wsl_viz.encoders.feature_store import decode
from wsl_viz.jobs import list_jobs
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.capture import captured_source
from wsl_viz.ui.common.charts import ACCENT, NEUTRAL, bar_gap, chart_text, show
from wsl_viz.ui.common.class_boxes import class_boxes, is_in_boxes
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.read_options import fill_reading_fields, reading_fields
from wsl_viz.ui.common.widgets import ProgressBar, show_warnings

CLASSES = "classes"
_OWN = {
    CLASSES: "Class by class",
    "camera": "Camera",
    "zip": "Upload a zip",
    "folder": "Upload a folder",
    "path": "On this computer",
}
_EXAMPLES = {SHAPES: "Shapes", FAULTS: "Faults", BEETLES: "Beetles", SEEDS: "Seeds", BURSTS: "Bursts"}
_LAYOUTS = "A folder per class, images with a table of their labels, PASCAL VOC, COCO, YOLO or MVTec."
_ABOUT = {
    SHAPES: "A built-in example. Only the absence of a cross tells “ring” from “ring and cross”.",
    FAULTS: "A built-in example. Each fault is a few pixels of a large image, and “good” shows none.",
    BEETLES: "A built-in example, with a trap: in training, each kind of beetle has a background of its own.",
    SEEDS: "A built-in example of counting. Each image is labelled only with its number of seeds.",
    BURSTS: "A built-in example of bags. A burst has one label, and its beetle is in one or two frames of five.",
}
_CHARTED_CLASSES, _HISTOGRAMS = 40, 4
_THUMBNAILS, _THUMBNAIL_SIDE, _SHEET_IMAGES = 5, 96, 9


def pick_dataset(key: str, camera: bool = False, first: str = SHAPES) -> tuple[str, Dataset] | None:
    """The chosen source, as `read_dataset` takes it, and its data. None until there is one that can be read.

    It shows the origin `first` until something is chosen, which then holds on every page that uses the same key.
    """
    state = st.session_state
    if _is_chosen(key) and (camera or state[f"{key}-origin"] != "camera"):
        state[f"{key}-offered"] = ""
    elif state.get(f"{key}-origin") != first:
        state[f"{key}-origin"] = state[f"{key}-offered"] = first
    if (picked := _picked(key, camera)) and state[f"{key}-origin"] == CLASSES:
        state[f"{key}-offered"] = ""  # filling the boxes is a choice
    state[f"{key}-usable"] = picked is not None and state[f"{key}-origin"] != "camera"
    return picked


def preselect(key: str, source: str, reading: dict[str, Any]) -> None:
    """Have `pick_dataset` open on this data, unless something has been chosen already."""
    if not _is_chosen(key):
        origin = source if source in _EXAMPLES else CLASSES if is_in_boxes(source) else "path"
        st.session_state.update({f"{key}-origin": origin, f"{key}-offered": ""})
        if origin == "path":
            st.session_state[f"{key}-path"] = source
            fill_reading_fields(key, typed_path(source), reading)


def open_on_trained_data(key: str) -> None:
    """Have the data picker open on what the user last trained or evaluated a model on."""
    names = model_configs()
    for job in list_jobs(["train", "evaluate"]):
        source, model = job.params["data"], job.params.get("model") or (job.result or {}).get("model")
        if (job.active or model in names) and (source in EMBEDDED or Path(source).exists()):
            preselect(key, source, job.params.get("reading", {}))
            return


def drop_unusable_choice(key: str) -> None:
    """Forget a choice that another page left with no data, or with data that only its camera shows."""
    if not st.session_state.get(f"{key}-usable", True):
        st.session_state[f"{key}-offered"] = st.session_state.get(f"{key}-origin")


def picked_reading(key: str) -> dict[str, Any]:
    """What the user overruled in `pick_dataset`, as `Reading` and a job's parameters take it."""
    return dict(st.session_state.get(f"{key}-overruled", {}))


def preview_dataset(dataset: Dataset, split: str | None = None, validate: bool = True) -> None:
    """Class counts as training on `split` would divide them, and some of the images."""
    validate &= dataset.kind not in SLIDE_KINDS  # no slide is set aside
    training, validation = training_split(dataset, split, validate=validate)
    show_warnings(split_warnings(dataset.classes, training, validation if validate else None))
    show_examples(dataset)
    if dataset.target:
        for label in range(min(len(dataset.classes), _HISTOGRAMS)):
            show(_histogram(dataset, label, training, validation), f"label-histogram-{label}", 200)
    else:
        show(_counts_chart(dataset, training, validation), "class-counts", 200 if len(dataset.classes) < 9 else 260)


def show_examples(dataset: Dataset) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        for sample in () if dataset.kind in SLIDE_KINDS else _examples(dataset):
            with showing_errors():
                caption = describe_labels(sample, dataset.classes)
                short = caption if len(caption) < 30 else f"{caption[:28]}…"
                thumbnail = (
                    _sheet(sample.digest, sample)
                    if sample.members
                    else _thumbnail(sample.path, sample.path.stat().st_mtime_ns)
                )
                st.image(thumbnail, caption=plain(short), width=_THUMBNAIL_SIDE, alt=f"An example of {caption}")


def typed_path(text: str) -> str:
    """What a user typed as an absolute path, or "" for nothing."""
    path = text.strip().strip("\"'")  # Windows copies a path with its quotation marks
    return str(absolute(path)) if path else ""


def stored_upload(key: str, label: str, **options: Any) -> str:
    """The stored copy of the latest upload. The uploader, which takes the `options`, is then emptied."""
    source, count = st.session_state.get(key, ("", 0))
    if files := st.file_uploader(label, key=f"{key}-{count}", **options):
        named = [(file.name, file.getvalue()) for file in (files if isinstance(files, list) else [files])]
        st.session_state[key] = str(store_upload(named, ProgressBar())), count + 1
        st.rerun()
    return source


def _is_chosen(key: str) -> bool:
    return st.session_state.get(f"{key}-origin") not in (None, st.session_state.get(f"{key}-offered"))


def _picked(key: str, camera: bool) -> tuple[str, Dataset] | None:
    with showing_errors():
        require_owner()
        origin = _origin(key, camera)
        st.session_state[f"{key}-overruled"] = {}
        if origin in _ABOUT:
            return origin, _cached_dataset(key, origin, Reading())
        if origin in (CLASSES, "camera"):
            source = class_boxes() if origin == CLASSES else captured_source()
            return (source, _cached_dataset(key, source, Reading())) if source else None
        if source := _path_field(key) if origin == "path" else _uploaded(key, origin):
            summary = st.container()  # above the fields, which must be there even if the data is refused
            st.session_state[f"{key}-overruled"] = overruled = reading_fields(key, source)
            with summary, showing_errors():
                return source, _cached_dataset(key, source, Reading(**overruled))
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


def _origin(key: str, camera: bool) -> str:
    """The examples and the user's own sources are two rows, with one choice between them."""
    state, own = st.session_state, {name: title for name, title in _OWN.items() if camera or name != "camera"}

    def choices(row: str, titles: dict[str, str]) -> dict[str, Any]:
        def choose() -> None:
            if state[widget]:
                state.update({f"{key}-origin": state[widget], f"{key}-offered": ""})

        state[widget := f"{key}-{row}"] = state[f"{key}-origin"] if state[f"{key}-origin"] in titles else None
        return {"options": list(titles), "format_func": titles.__getitem__, "key": widget, "on_change": choose}

    st.pills("Try an example", **choices("example", _EXAMPLES))
    st.segmented_control("Or use your own images", **choices("own", own))
    return state[f"{key}-origin"]


def _uploaded(key: str, origin: str) -> str:
    if origin == "zip":
        return stored_upload(f"{key}-zip", "Zip", type="zip", help=_LAYOUTS)
    return stored_upload(f"{key}-folder", "Folder", accept_multiple_files="directory", help=_LAYOUTS)


def _cached_dataset(key: str, source: str, reading: Reading) -> Dataset:
    """The data, which is read only when the source or the reading changes, and how it was read."""
    with ProgressBar() as bar:
        read = partial(read_dataset, source, bar, reading)
        dataset = memoize(st.session_state, f"{key}-data", (source, reading), read)
    about = _ABOUT.get(source) or f"Read as {plain(dataset.read_as)}."
    st.caption(f"**{plain(dataset.name)}** · {dataset.summary.replace('; ', ' · ')}  \n{about}")
    show_warnings(dataset.warnings)
    if source not in _ABOUT and (bag_by := hinted(dataset)):
        st.button(
            "Read as bags",
            icon=":material/grid_view:",
            on_click=fill_reading_fields,
            args=(key, source, {"bag_by": bag_by}),
        )
    return dataset


def _counts_chart(dataset: Dataset, training: Samples, validation: Samples) -> go.Figure:
    totals = _class_counts((*training, *validation), len(dataset.classes))
    shown = np.sort(np.argsort(-totals, kind="stable")[:_CHARTED_CLASSES])
    figure, names = go.Figure(), [chart_text(dataset.classes[index]) for index in shown]
    for use, samples, colour in _uses(training, validation):
        counts = _class_counts(samples, len(totals))[shown]
        figure.add_bar(x=names, y=counts, name=f"{len(samples):,} {use}", marker_color=colour)
    figure.update_traces(hovertemplate="%{x}: %{y:,}<extra></extra>")
    among = f"The {len(shown)} largest of {len(totals):,} classes" if len(shown) < len(totals) else None
    return figure.update_layout(
        barmode="stack",
        bargap=bar_gap(len(shown)),
        xaxis={"type": "category", "title": among, "dtick": 1},
        yaxis={"title": f"{dataset.kind.capitalize()}s"},
        legend={"traceorder": "normal"},
        showlegend=True,
    )


def _histogram(dataset: Dataset, label: int, training: Samples, validation: Samples) -> go.Figure:
    figure, unit = go.Figure(), dataset.units[label]
    for use, samples, colour in _uses(training, validation):
        if values := [sample.values[label] for sample in samples if label in sample.labels]:
            figure.add_histogram(x=values, name=f"{len(values):,} {use}", marker_color=colour, nbinsx=24)
    return figure.update_layout(
        barmode="stack",
        bargap=0.08,
        xaxis={"title": chart_text(dataset.classes[label] + f" ({unit})" * bool(unit))},
        yaxis={"title": "Images"},
        legend={"traceorder": "normal"},
        showlegend=True,
    )


def _uses(training: Samples, validation: Samples) -> list[tuple[str, Samples, str]]:
    uses = [("to train on", training, ACCENT), ("kept for evaluation", validation, NEUTRAL)]
    return uses if validation else uses[:1]


def _class_counts(samples: Sequence[Sample], class_count: int) -> np.ndarray:
    return np.bincount([label for sample in samples for label in sample.labels], minlength=class_count)


def _examples(dataset: Dataset) -> list[Sample]:
    """A few images, taking the classes in turn."""
    if dataset.target:  # from the lowest number to the highest
        samples = sorted(next(iter(dataset.splits.values())), key=lambda one: one.values[one.labels[0]])
        return [samples[place] for place in np.unique(np.linspace(0, len(samples) - 1, _THUMBNAILS).astype(int))]
    by_class: dict[int, list[Sample]] = {}
    for sample in next(iter(dataset.splits.values())):
        if sample.labels:
            by_class.setdefault(sample.labels[0], []).append(sample)
    in_turn = [one[rank] for rank in range(_THUMBNAILS) for _, one in sorted(by_class.items()) if rank < len(one)]
    return in_turn[:_THUMBNAILS]


@st.cache_resource(max_entries=16, show_spinner=False)
def _sheet(digest: str, _bag: Sample) -> Image.Image:
    return decode(replace(_bag, members=_bag.members[:_SHEET_IMAGES])).within(2 * _THUMBNAIL_SIDE)


@st.cache_resource(max_entries=64, show_spinner=False, hash_funcs={str: os.fsencode})  # any file name
def _thumbnail(path: Path, modified: int) -> Image.Image:
    """`modified` is part of the cache's key."""
    return ImageOps.fit(read_photo(path).pixels, (2 * _THUMBNAIL_SIDE, 2 * _THUMBNAIL_SIDE))
