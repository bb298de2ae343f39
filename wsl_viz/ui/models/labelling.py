"""Turning a folder of images into tables and a model-labelled data set, as a job."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from wsl_viz.data.files import some
from wsl_viz.errors import WslVizError
from wsl_viz.exports.label_job import ARCHIVE
from wsl_viz.exports.results import OBJECTS, RESULTS
from wsl_viz.jobs import Job
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM_NOTE
from wsl_viz.models.config import ModelConfig
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.data_picker import typed_path
from wsl_viz.ui.jobs_panel import jobs_panel, start_job
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.models.picking import pick_model
from wsl_viz.ui.page import plain, showing_errors
from wsl_viz.ui.tiling import tile_switch

_DOWNLOADS = {ARCHIVE: "Download the labels", RESULTS: RESULTS, OBJECTS: OBJECTS}


def label_folder(configs: Mapping[str, ModelConfig]) -> None:
    setup, results = st.columns([2, 3], gap="medium")
    with setup, showing_errors():
        _form(configs)
    with results:
        jobs_panel(["export"], _outcome)


def _form(configs: Mapping[str, ModelConfig]) -> None:
    if not configs:
        raise WslVizError("There is no model to label with: train or import one.")
    st.caption(
        "Writes a table of verdicts and counts, a table of objects, and labels for VOC, COCO and YOLO, marked as "
        "model-labelled."
    )
    text = st.text_input("A folder of images on this computer", placeholder="~/Pictures/parts", **kept("label-folder"))
    model = pick_model("Label with", configs, **kept("label-model"))
    level = st.segmented_control(
        "Mask level",
        ALL_LEVELS,
        format_func=ALL_LEVELS.__getitem__,
        default=DEFAULT_LEVEL,
        required=True,
        help=SAM_NOTE,
        **kept("label-level"),
    )
    options = {
        "level": level,
        "tile": tile_switch(configs[model], "label"),
        "with_images": st.toggle(
            "Put the images in the zip", help="YOLO then trains on the set as it is.", **kept("label-with-images")
        ),
    }
    if st.button("Label the images", type="primary", icon=":material/play_arrow:"):
        require_owner()
        if not ((path := typed_path(text)) and Path(path).is_dir()):
            raise WslVizError(f"{path}: no such folder." if path else "Give the path of a folder of images.")
        start_job("export", f"{Path(path).name}, by {model}", {"images": path, "model": model} | options)


def _outcome(job: Job) -> None:
    if not (counts := job.result):
        return
    with st.container(horizontal=True, gap="large"):
        for name in ("images", "objects"):
            st.metric(name.capitalize(), f"{counts[name]:,}", width="content")
    if verdicts := counts.get("verdicts"):
        st.caption(plain("Verdicts: " + some((f"{name} {count:,}" for name, count in verdicts.items()), 12)))
    with st.container(horizontal=True):
        for name, title in _DOWNLOADS.items():
            if (path := job.folder / name).is_file():  # a job of the first release has no tables
                st.download_button(title, path.read_bytes, name, icon=":material/download:", on_click="ignore")
