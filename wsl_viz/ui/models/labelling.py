"""Turning a folder of images into a model-labelled data set, as a job."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import streamlit as st

from wsl_viz.data.files import some
from wsl_viz.errors import WslVizError
from wsl_viz.exports.label_job import ARCHIVE
from wsl_viz.exports.results import OBJECTS, RESULTS
from wsl_viz.jobs import Job
from wsl_viz.masks.levels import DEFAULT_LEVEL, LEVELS
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.data_picker import typed_path
from wsl_viz.ui.jobs_panel import jobs_panel, start_job
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.page import plain, showing_errors

_PREVIEWED_ROWS = 5_000


def label_folder(models: Sequence[str]) -> None:
    setup, results = st.columns([2, 3], gap="medium")
    with setup, showing_errors():
        st.caption("A verdict and a count for each image, as tables and as a model-labelled VOC, COCO and YOLO set.")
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
        tiled = st.toggle(
            "Read large images in tiles",
            help="At the scale that the model learned at, so that small things are found. A model that learned from "
            "tiles always does.",
            **kept("label-tiled"),
        )
        with_images = st.toggle("Put the images in the zip", help="To train on it as it is.", **kept("label-images"))
        if st.button("Label the images", type="primary", icon=":material/play_arrow:", disabled=not models):
            require_owner()
            if not ((path := typed_path(text)) and Path(path).is_dir()):
                raise WslVizError(f"{path}: no such folder." if path else "Give the path of a folder of images.")
            params = {"images": path, "model": model, "level": level, "with_images": with_images}
            start_job("export", f"{Path(path).name}, by {model}", params | {"tile": "auto" if tiled else None})
    with results:
        jobs_panel(["export"], _results)


def _results(job: Job) -> None:
    if not (counts := job.result):
        return
    verdicts = some(f"{number:,} {name}" for name, number in counts.get("verdicts", {}).items())
    sizes = f"{counts['images']:,} images, with {counts['objects']:,} objects"
    st.markdown(plain(f"{sizes}. Verdicts: {verdicts}.") if verdicts else sizes)
    files = {"Download the labels": ARCHIVE, RESULTS: RESULTS, OBJECTS: OBJECTS}
    with st.container(horizontal=True):
        for title, name in files.items():
            if (path := job.folder / name).exists():  # an earlier release's job has no tables
                st.download_button(title, path.read_bytes, name, icon=":material/download:", on_click="ignore")
    if (job.folder / RESULTS).exists():
        st.dataframe(_preview(job.folder / RESULTS), hide_index=True, height=250)


def _preview(path: Path) -> pd.DataFrame:
    """Without the columns of classes that are nowhere, and with one probability: the verdict's."""
    table = pd.read_csv(path, dtype={"file": str, "verdict": str}, keep_default_na=False, nrows=_PREVIEWED_ROWS)
    return table[[title for title in table.columns if not title.endswith(" probability") and table[title].any()]]
