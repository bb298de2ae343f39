"""Turning a folder of images into a model-labelled data set, as a job."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.exports.label_job import ARCHIVE
from wsl_viz.jobs import Job
from wsl_viz.masks.levels import DEFAULT_LEVEL, LEVELS
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.data_picker import typed_path
from wsl_viz.ui.jobs_panel import jobs_panel, start_job
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.page import showing_errors


def label_folder(models: Sequence[str]) -> None:
    setup, results = st.columns([2, 3], gap="medium")
    with setup, showing_errors():
        st.caption("Writes PASCAL VOC masks and COCO JSON for every image, marked as model-labelled.")
        text = st.text_input(
            "A folder of images on this computer", placeholder="~/Pictures/holiday", **kept("label-folder")
        )
        model = st.selectbox("Label with", models, **kept("label-model"))
        level = st.segmented_control(
            "Mask level",
            LEVELS,
            format_func=LEVELS.__getitem__,
            default=DEFAULT_LEVEL,
            required=True,
            **kept("label-level"),
        )
        if st.button("Label the images", type="primary", icon=":material/play_arrow:", disabled=not models):
            require_owner()
            if not ((path := typed_path(text)) and Path(path).is_dir()):
                raise WslVizError(f"{path}: no such folder." if path else "Give the path of a folder of images.")
            start_job("export", f"{Path(path).name}, by {model}", {"images": path, "model": model, "level": level})
    with results:
        jobs_panel(["export"], _download)


def _download(job: Job) -> None:
    if counts := job.result:
        with st.container(horizontal=True, vertical_alignment="center"):
            content = (job.folder / ARCHIVE).read_bytes
            st.download_button("Download the labels", content, ARCHIVE, icon=":material/download:", on_click="ignore")
            st.markdown(f"{counts['images']:,} images, with {counts['objects']:,} objects")
