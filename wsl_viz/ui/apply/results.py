"""A finished job of Apply: its counts, its downloads, and the first images with their answers."""

import csv
from itertools import islice
from pathlib import Path

import streamlit as st

from wsl_viz.data.files import some
from wsl_viz.exports.label_job import ARCHIVE
from wsl_viz.exports.results import OBJECTS, RESULTS
from wsl_viz.jobs import Job
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.navigation import open_in_explore
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.pictures import evidence_tile, image_card
from wsl_viz.ui.common.widgets import download_button

_DOWNLOADS = {ARCHIVE: "Download the labels", RESULTS: RESULTS, OBJECTS: OBJECTS}
_SHOWN = 4


def describe_outputs() -> None:
    with st.container(border=True):
        st.markdown(
            f"""**What you get**

| File | Holds |
|---|---|
| `{RESULTS}` | A row for each image: the model's answer, its probability, and how many objects it found |
| `{OBJECTS}` | A row for each object: its class, its point and its box |
| `{ARCHIVE}` | Boxes and masks in the formats of VOC, COCO and YOLO, marked as model-labelled |"""
        )


def show_results(job: Job) -> None:
    if not (counts := job.result):
        return
    with st.container(horizontal=True, gap="medium", vertical_alignment="center"):
        for name in ("images", "objects"):
            st.metric(name.capitalize(), f"{counts[name]:,}", width="content")
        if answers := counts.get("verdicts"):
            st.caption(plain("Answers: " + some((f"{name} {count:,}" for name, count in answers.items()), 12)))
    with st.container(horizontal=True, gap="xsmall"):
        for name, title in _DOWNLOADS.items():
            if (path := job.folder / name).is_file():  # a job of the first release has no tables
                download_button(title, path.read_bytes, name, type="primary" if name == ARCHIVE else "secondary")
    if (job.folder / RESULTS).is_file() and job.params["model"] in model_configs():
        _first_images(job)


def _first_images(job: Job) -> None:
    model, tile = job.params["model"], {"auto": True, "off": False}.get(job.params.get("tile") or "")
    with (job.folder / RESULTS).open(encoding="utf-8-sig", newline="") as file:
        rows = ((Path(job.params["images"], row["file"]), row) for row in csv.DictReader(file) if not row["error"])
        shown = [(path, row) for path, row in islice(rows, _SHOWN) if path.is_file()]
    grid = st.grid(_SHOWN, min_column_width=140)
    for place, (path, row) in enumerate(shown):
        with grid.cell(), showing_errors():
            caption = f"**{plain(_answer(row))}**  \n{plain(row['file'])}"
            if image_card(evidence_tile(model, path, tiled=bool(tile)), f"apply-{place}", row["file"], caption):
                open_in_explore(model, path, tile=tile)


def _answer(row: dict[str, str]) -> str:
    if "verdict" in row:
        return row["verdict"]
    return ", ".join(f"{title} {value}" for title, value in row.items() if title.endswith("value"))
