"""The Improve page's toolbar: choosing a model and its data, and retraining it."""

from dataclasses import replace

import streamlit as st

from wsl_viz import jobs
from wsl_viz.data.options import Reading
from wsl_viz.errors import WslVizError
from wsl_viz.models.card import describe_scores
from wsl_viz.models.catalog import free_name
from wsl_viz.models.store import load_model
from wsl_viz.ui.common.data_picker import pick_dataset, picked_reading, preselect
from wsl_viz.ui.common.jobs_panel import find_job, queue_training
from wsl_viz.ui.common.navigation import open_in_explore
from wsl_viz.ui.common.page import page, showing_errors
from wsl_viz.ui.common.selection import Selection
from wsl_viz.ui.common.widgets import download_button
from wsl_viz.ui.improve.state import ImproveState, OpenModel, trained_models, trained_selections

_OPEN, _MODEL = "improve-choosing", "improve-model"


def chooser(state: ImproveState) -> None:
    selection = state.selection
    st.caption(selection.caption if selection else "", width="stretch")
    if not (names := trained_models()):
        return
    title = "Change" if selection else "Choose a model"
    if wanted := state.wanted:
        state.wanted, st.session_state[_OPEN], st.session_state[_MODEL] = "", True, wanted
    popover = st.popover(title, icon=":material/folder_open:", key=_OPEN, on_change="rerun")
    if not popover.open:  # the picker reads its data as soon as it is drawn
        return
    if selection:
        preselect("data", selection.source, selection.params["reading"])
    with popover, st.container(width=640), showing_errors():
        name = st.selectbox("Model", names, key=_MODEL)
        chosen = trained_selections().get(name)
        if not chosen:
            st.caption("Choose the images that it was trained on.")
        if (not chosen or st.toggle("Its images are elsewhere now")) and (picked := pick_dataset("data")):
            chosen = Selection(name, picked[0], Reading(**picked_reading("data")))
        st.button("Open", type="primary", disabled=not chosen, on_click=_select, args=(state, chosen))


def introduction() -> None:
    """Shown until a model is open."""
    st.space("xsmall")
    with st.container(border=True, width=720):
        st.markdown(
            """**Improve a model that you have trained, in a few minutes.**

- **Masks** shows its least certain masks first. Click on the object or on the background, and they all update.
- **What to label next** picks the unlabelled images that would teach it the most."""
        )
        if trained_models():
            st.caption("Choose a model above, and say where its images are.")
        elif st.button("Train a model first", type="primary", icon=":material/model_training:"):
            st.switch_page(page("Train"))


def actions(state: ImproveState, current: OpenModel) -> bool:
    """Returns whether Retrain was pressed."""
    marks, labels, model = current.draft.marks, len(current.draft.labels), current.model
    if st.button("Explore", icon=":material/center_focus_strong:", help="Open the stored model in Explore."):
        open_in_explore(model.name, next(iter(current.dataset.splits.values()))[-1].path)
    note = "Download them, for Train or for `wsl-viz train --marks`."
    download_button("Marks", marks.to_bytes, f"{model.name}-marks.json", disabled=not marks, help=note)
    given = " and ".join(filter(None, [str(marks), f"{labels:,} new label{'s' * (labels > 1)}" * bool(labels)]))
    changed = marks != model.marks or labels
    return st.button(
        "Retrain",
        type="primary",
        icon=":material/model_training:",
        disabled=bool(state.job) or not changed,
        help=f"Trains a new model with {given or 'no marks'}. This one stays as it is."
        if changed
        else "First mark a mask, or label an image.",
    )


def retrain(state: ImproveState, current: OpenModel) -> None:
    data = {name: current.selection.params[name] for name in ("data", "reading")} | {"retrains": current.model.name}
    stem, _, number = current.model.name.rpartition("-")
    name = free_name(stem if stem and number.isdecimal() else current.model.name)
    queue_training(data, current.dataset, current.draft.retrain_options(), name)
    state.job = next(job.id for job in jobs.list_jobs(["train"]) if job.params["name"] == name)
    st.rerun()


def take_retrained(state: ImproveState) -> None:
    """Open the new model, once its job has ended."""
    job = find_job(state.job) or _running_retrain(state.selection)
    if job and job.active:
        state.job = job.id
        return
    state.job = None
    if job and job.result and state.selection:
        before, after = (load_model(name).config for name in (state.selection.model, job.result["model"]))
        state.select(replace(state.selection, model=job.result["model"]))
        scores = f" Now: {describe_scores(after.scores)}. Before: {describe_scores(before.scores)}."
        state.message = f"Saved as {job.result['model']}." + scores * bool(before.scores and after.scores)
        state.message += " It does not have the audit's corrections." * bool(
            before.corrections and not after.corrections
        )
        if before.scales[0].tile and not after.scales[0].tile:
            state.message += " It reads large images in tiles only if you switch that on."
    elif job and job.error:
        raise WslVizError(job.error)


def _running_retrain(selection: Selection | None) -> jobs.Job | None:
    """One that was started before a reload, or in another tab."""
    active = (job for job in jobs.list_jobs(["train"]) if job.active)
    return next((job for job in active if selection and job.params.get("retrains") == selection.model), None)


def _select(state: ImproveState, selection: Selection) -> None:
    state.select(selection)
    st.session_state[_OPEN] = False
