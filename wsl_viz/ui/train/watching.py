"""A training job as it runs: its curves, its previews, and the way to its model."""

from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from PIL import Image

from wsl_viz.colours import DISTINCT
from wsl_viz.data.normal import without_normal
from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.splits import evaluation_split
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import Job
from wsl_viz.models.catalog import list_models
from wsl_viz.training.previews import GAP, SIDE, read_shown
from wsl_viz.ui.audit.session import open_in_audit
from wsl_viz.ui.charts import ACCENT, show
from wsl_viz.ui.explore.session import open_in_explore
from wsl_viz.ui.motion.capture import is_captured
from wsl_viz.ui.motion.session import watch_live
from wsl_viz.ui.page import plain
from wsl_viz.ui.scores import show_scores
from wsl_viz.viewer.payload import jpeg_url

_CURVES = {
    "loss": "Training loss",
    "map": "Validation mAP (%)",
    "accuracy": "Validation accuracy (%)",
    "auroc": "Held-out AUROC (%)",
}


def training_details(job: Job) -> None:
    with st.container():
        if job.result:
            _result(job, job.result)
    if names := [name for name in _CURVES if any(name in record for record in job.records)]:
        for column, name in zip(st.columns(len(names), gap="medium"), names, strict=True):
            with column, st.container(gap=None):
                st.caption(_CURVES[name])
                show(_curve(job, name), f"train-{name}", 160)
    _previews(job)


def _result(job: Job, result: dict[str, Any]) -> None:
    if result["model"] not in [entry.name for entry in list_models()]:
        st.caption("This job's model has since been renamed or deleted.")
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        show_scores(result["scores"], result.get("baseline"))
        if result["scores"]:
            st.caption(plain(f"on {result['scored_on']}"))
    captured = is_captured(job.params["data"])
    with st.container(horizontal=True):
        if captured and st.button("Watch it live", type="primary", icon=":material/videocam:"):
            watch_live(result["model"])
        if st.button(
            "Open in Explore", type="secondary" if captured else "primary", icon=":material/center_focus_strong:"
        ):
            open_in_explore(result["model"], _example(job))
        if st.button("Audit what it learned", icon=":material/fact_check:", help="Is it right for the right reason?"):
            params = job.params
            open_in_audit(result["model"], params["data"], params.get("reading"), params["options"].get("split"))
    if captured and result["scores"]:
        st.caption(
            "Frames of one recording are alike, so this score flatters the model. The real test is to watch it live."
        )
    if choices := result.get("choices"):
        with st.expander("What training chose, and why", type="compact"):
            st.caption("\n\n".join(map(plain, choices)))


def _example(job: Job) -> Path | None:
    """An image of the previews. A run that set none aside has no previews, so its data is read for one."""
    if shown := [path for path, _ in read_shown(job.folder / "previews") if path.is_file()]:
        return shown[0]
    with suppress(WslVizError), st.spinner("Finding an image"):  # the data may be gone by now
        dataset = read_dataset(job.params["data"], reading=Reading(**job.params.get("reading", {})))
        _, samples = evaluation_split(without_normal(dataset, job.params["options"].get("normal_class") or ""))
        return max(samples, key=lambda sample: bool(sample.labels)).path
    return None


def _curve(job: Job, name: str) -> go.Figure:
    figure, scales = go.Figure(), dict.fromkeys(record["scale"] for record in job.records)
    for scale, colour in zip(scales, cycle((ACCENT, *DISTINCT))):
        records = [record for record in job.records if record["scale"] == scale]
        x, y = ([record[key] for record in records] for key in ("epoch", name))
        figure.add_scatter(x=x, y=y, name=scale, mode="lines+markers", line_color=colour, marker_size=5)
    epochs = {"title": "Epoch"} | ({"dtick": 1} if len(job.records) < 10 else {})
    lowest = min(record[name] for record in job.records)
    values = {"rangemode": "tozero"} if name == "loss" else {"range": [min(lowest, 90) - 2, 101]}
    return figure.update_layout(xaxis=epochs, yaxis=values, hovermode="x unified")


def _previews(job: Job) -> None:
    folder = job.folder / "previews"
    epochs, shown = {int(path.stem): path for path in sorted(folder.glob("[0-9]*.webp"))}, read_shown(folder)
    if not epochs:
        return
    epoch = max(epochs)
    if not job.active and len(epochs) > 1:  # while it runs, the latest is shown
        epoch = st.select_slider("Evidence for the true class, after epoch", epochs, epoch, key=f"{job.id}-epoch")
    else:
        st.caption("Evidence for the true class" + f", after epoch {epoch}" * bool(epoch))
    with Image.open(epochs[epoch]) as strip, st.container(horizontal=True, gap="xsmall"):
        for place, (_, name) in enumerate(shown):
            tile = strip.crop((place * (SIDE + GAP), 0, place * (SIDE + GAP) + SIDE, SIDE)).convert("RGB")
            # Inline, because a served image is dropped at the next epoch, before a busy browser has fetched it.
            st.image(jpeg_url(tile), plain(name), width=120, alt=f"The evidence for {name} in a validation image")
