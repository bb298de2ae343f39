"""The settings of a training run, and the button that queues it."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.names import is_normal
from wsl_viz.data.options import CLASS, TARGETS
from wsl_viz.data.tables import is_number
from wsl_viz.data.targets import as_target, without_unused
from wsl_viz.evidence.resolution import FIRST_SIDE
from wsl_viz.models.catalog import free_name
from wsl_viz.progress import SILENT
from wsl_viz.training.anomaly.normal_class import Normal
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.settings import TrainSettings, train_settings
from wsl_viz.ui.common.capture import is_captured
from wsl_viz.ui.common.jobs_panel import queue_training
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.read_options import fill_reading_fields
from wsl_viz.ui.common.widgets import kept
from wsl_viz.ui.train.advanced import advanced_options, cache_controls, false_alarms


def training_form(data: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """`data` names `dataset` in a job's parameters. Returns the arguments of `preview_dataset`."""
    start, notes = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    with start:
        name = st.text_input("Model name", placeholder=free_name(dataset.name), **kept("train-name")).strip()
        options: dict[str, Any] = (
            {"target": _target(dataset, data["data"])} if dataset.target or _may_be_numbers(dataset) else {}
        )
        dataset = _with_target(dataset, options.get("target"), notes)
        options["normal_class"] = None if dataset.target else _normal_class(dataset)
        pressed = st.button("Train", type="primary", icon=":material/play_arrow:")
    # A new key closes it once a job is queued, so that the job is not hidden far below it.
    with st.expander("Advanced", icon=":material/tune:", key=f"train-advanced-{st.session_state.get('queued')}"):
        summary = st.empty()
        advanced = false_alarms(dataset, bool(options["normal_class"])) | advanced_options(dataset, data["data"])
        with showing_errors():
            cache_controls()
    options |= advanced
    # The camera runs at this size, and with no search over sizes the model is live within a minute.
    for_camera = is_captured(data["data"]) and not options.keys() & {"sizes", "start"}
    options |= {"sizes": [FIRST_SIDE]} if for_camera else {}
    division = {"dataset": dataset, "split": options.get("split")}
    with notes, showing_errors():
        settings = train_settings(**options)
        images = TrainingImages.of(dataset, settings, SILENT)
        settings.chosen_loss(images.task)
        normal, division["validate"] = images.normal, images.sets_aside or images.reserved == dataset.splits.get("val")
        normal = normal if dataset.kind == "image" else None  # normal bags are plain negatives
        if pressed:
            st.session_state["queued"] = queue_training(data, dataset, options, name)
            st.rerun()  # to suggest the next name
        summary.caption(plain(_summary(settings, normal, dataset.target) + " · the camera's own size" * for_camera))
        if remarks := _remarks(settings, normal, advanced.keys() - {"split"}):
            st.caption(remarks)
    return division


def _may_be_numbers(dataset: Dataset) -> bool:
    return all(map(is_number, dataset.classes))


def _target(dataset: Dataset, source: str) -> str:
    """A change has the data read again, so that the numbers keep their column's name, on the other pages too."""
    stem = f"train-target-{dataset.name}-"
    key = stem + (dataset.target or CLASS)

    def read_again() -> None:
        chosen = st.session_state[key]
        st.session_state[stem + chosen] = chosen  # the list that is shown next may remember another choice
        fill_reading_fields("data", source, {"target": chosen})

    choices = [target for target in TARGETS if target != CLASS or not dataset.target or len(dataset.classes) == 1]
    return st.selectbox(
        "Labels are",
        choices,
        choices.index(dataset.target or CLASS),
        TARGETS.__getitem__,
        help="A count is a number of things, and gives a point on each. An amount is any other measurement. A grade is "
        "one of a few ordered levels.",
        on_change=read_again,
        **kept(key),
    )


def _with_target(dataset: Dataset, target: str | None, notes: Any) -> Dataset:
    with notes, showing_errors():
        counts_boxes = target == "count" and not dataset.target
        return as_target(without_unused(dataset) if counts_boxes else dataset, target)
    return dataset


def _normal_class(dataset: Dataset) -> str:
    choices = ["", *dataset.classes]
    return st.selectbox(
        "Class for empty images",
        choices,
        choices.index(next(filter(is_normal, dataset.classes), "")),
        lambda name: name or "none",
        help="The normal class, whose images show nothing to find, such as good parts. It gets no map and no mask. "
        "The model learns to find small things by how they differ from these images.",
        **kept(f"train-normal-{hash(dataset.classes)}"),
    )


def _remarks(settings: TrainSettings, normal: Normal | None, folded: set[str]) -> str:
    """What a user must know without opening Advanced, so that its settings do not act unseen."""
    defaults = TrainSettings()
    remarks = {
        "Only normal images, so it marks whatever is unlike them.": normal and normal.alone,
        "It learns what sets images apart from the normal ones.": normal
        and not normal.alone
        and not settings.other_method,
        "Some settings under Advanced are not the defaults.": any(
            getattr(settings, name) != getattr(defaults, name) for name in folded
        ),
    }
    return " ".join(words for words, holds in remarks.items() if holds)


def _summary(settings: TrainSettings, normal: Normal | None, target: str | None) -> str:
    """What will run."""
    method = settings.method_for(target)
    if normal and normal.alone:
        method = "Anomaly detection"
    elif normal and not settings.other_method:
        method = "Anomaly detection and a classifier"
    size = f"at {_listed(settings.sizes)} px" if settings.sizes else "at an automatic size"
    others = {
        "automatic k": settings.leaves_k_open
        and not (target == "count" or settings.asks_for_descent or settings.start),
        f"k+ {settings.k_plus}": settings.k_plus is not None,
        f"k− {settings.k_minus}": settings.k_minus is not None,
        f"α {settings.alpha}": settings.alpha is not None,
        f"{_listed(settings.region_scales)}% regions": settings.solver,
        f"layers {_listed(settings.layers)}": settings.layers,
        "squeezed into a square": not settings.keep_aspect,
        f"{settings.epochs} epochs": settings.epochs,
        "by gradient descent": settings.asks_for_descent and not settings.solver,
    }
    encoder = f"going on from {settings.start}" if settings.start else f"{PurePath(settings.backbone).name} {size}"
    return " · ".join([method, encoder, *(words for words, holds in others.items() if holds)])


def _listed(numbers: tuple[int, ...]) -> str:
    return ", ".join(map(str, numbers))
