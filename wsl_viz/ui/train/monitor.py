"""A training job as it runs: its curves, its previews, and the way to its model."""

from contextlib import suppress
from itertools import cycle
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from wsl_viz.active.gallery import gallery_refusal
from wsl_viz.colours import DISTINCT
from wsl_viz.data.files import storable
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import Job
from wsl_viz.jobs.control import cancel, finish, prestart
from wsl_viz.models.config import read_config
from wsl_viz.models.store import load_model, save_model
from wsl_viz.training.job import DRAFT, job_result
from wsl_viz.training.previews import read_shown, read_shown_bag
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.capture import is_captured
from wsl_viz.ui.common.charts import ACCENT, show
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.navigation import open_in_apply, open_in_audit, open_in_explore, open_in_improve, watch_live
from wsl_viz.ui.common.page import plain
from wsl_viz.ui.common.previews import preview_epochs, preview_tiles
from wsl_viz.ui.common.scores import show_training_score
from wsl_viz.viewer.payload import jpeg_url

_EVIDENCE = "Evidence for each image's label"
_CURVES = {
    "loss": "Training loss",
    "map": "Held-out mAP (%)",
    "accuracy": "Held-out accuracy (%)",
    "auroc": "Held-out AUROC (%)",
}


def training_details(job: Job) -> None:
    prestart("train")  # whoever has trained once is likely to train again
    with st.container():
        if job.result:
            _result(job, job.result)
        elif (job.folder / DRAFT).is_dir():
            _draft(job)
    with st.container():
        _previews(job)
    if names := [name for name in _CURVES if sum(name in record for record in job.records) > 1]:
        for column, name in zip(st.columns(len(names), gap="medium"), names, strict=True):
            with column, st.container(gap=None):
                st.caption(_CURVES[name])
                show(_curve(job, name), f"train-{name}", 160)


def _draft(job: Job) -> None:
    """The usable model that training writes early, and improves on later."""
    with suppress(WslVizError):  # it is being replaced
        show_training_score(dict(read_config(job.folder / DRAFT)))
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Stop and keep this model" if job.active else "Keep this model", icon=":material/save:")
        st.caption("A first model is ready. Its maps are below, and the rest of the training improves on it.")
    if pressed:
        require_owner()
        if (stopped := cancel(job.id)).status != "done":
            model = save_model(load_model(job.folder / DRAFT), job.params["name"])
            finish(stopped, job_result(model))
        st.rerun()


def _result(job: Job, result: dict[str, Any]) -> None:
    if result["model"] not in model_configs():
        st.caption("This job's model has since been renamed or deleted.")
        return
    show_training_score(result)
    if groups := result.get("groups"):
        st.caption(plain(groups))
    captured = is_captured(job.params["data"])
    with st.container(horizontal=True, gap="xsmall"):
        if captured and st.button("Watch it live", type="primary", icon=":material/videocam:"):
            watch_live(result["model"])
        has_masks = not gallery_refusal(load_model(result["model"]))
        if has_masks and st.button(
            "See its masks", type="secondary" if captured else "primary", icon=":material/ads_click:"
        ):
            open_in_improve(result["model"])
        if st.button(
            "Open in Explore",
            type="secondary" if captured or has_masks else "primary",
            icon=":material/center_focus_strong:",
        ):
            shown = (path for path, _ in read_shown(job.folder / "previews") if path.is_file())
            open_in_explore(result["model"], read_shown_bag(job.folder / "previews") or next(shown, None))
        if st.button("Audit what it learned", icon=":material/fact_check:", help="Is it right for the right reason?"):
            params = job.params
            open_in_audit(result["model"], params["data"], params.get("reading"), params["options"].get("split"))
        if st.button("Apply to a folder", icon=":material/folder_open:"):
            open_in_apply(result["model"])
    if suspects := result.get("suspects"):
        with st.expander(f"Normal images that look mislabelled: {len(suspects):,}", icon=":material/flag:"):
            st.code("\n".join(map(storable, suspects)), language=None, wrap_lines=True)
    if choices := result.get("choices"):
        with st.expander("What training chose, and why", type="compact"):
            st.caption("\n\n".join(map(plain, choices)))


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
    if not (epochs := preview_epochs(job)):
        return
    epoch = max(epochs)
    if not job.active and len(epochs) > 1:  # while it runs, the latest is shown
        epoch = st.select_slider(f"{_EVIDENCE}, after epoch", epochs, epoch, key=f"{job.id}-epoch")
    else:
        st.caption(_EVIDENCE + f", after epoch {epoch}" * bool(epoch and not job.result))
    with st.container(horizontal=True, gap="xsmall"):
        for tile, name in preview_tiles(epochs[epoch]):
            # Inline, because a served image is dropped at the next epoch, before a busy browser has fetched it.
            st.image(jpeg_url(tile), plain(name), width=120, alt=f"The evidence for {name} in an image")
