"""The settings of a training run, and the button that queues it."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.evidence.pace import FIRST_SIDE
from wsl_viz.progress import SILENT
from wsl_viz.training.finding.normal_class import Normal, with_normal
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.settings import TrainSettings, train_settings
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.models.names import free_name
from wsl_viz.ui.motion.capture import is_captured
from wsl_viz.ui.page import plain, showing_errors
from wsl_viz.ui.train.advanced import advanced_options
from wsl_viz.ui.train.cache import cache_controls
from wsl_viz.ui.train.normal import false_alarms, normal_class
from wsl_viz.ui.train.queueing import queue_training


def training_form(data: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """`data` names `dataset` in a job's parameters. Returns how the run would divide it, for `preview_dataset`."""
    start, notes = st.container(horizontal=True, vertical_alignment="bottom"), st.container()
    with start:
        name = st.text_input("Model name", placeholder=free_name(dataset.name), **kept("train-name")).strip()
        options = normal_class(dataset)
        pressed = st.button("Train", type="primary", icon=":material/play_arrow:")
    with st.expander("Advanced", icon=":material/tune:"):
        summary = st.empty()
        advanced = false_alarms(dataset, bool(options)) | advanced_options(dataset)
        with showing_errors():
            cache_controls()
    options |= advanced
    # The camera runs at this size, and with no search over sizes the model is live within a minute.
    for_camera = is_captured(data["data"]) and not options.keys() & {"sizes", "start"}
    options |= {"sizes": [FIRST_SIDE]} if for_camera else {}
    division = {"split": options.get("split")}
    with notes, showing_errors():
        settings = train_settings(**options)
        learned, normal = with_normal(dataset, settings, SILENT)
        settings.chosen_loss(learned.multi_label)
        division["validate"] = bool(TrainingImages.of(learned, settings, SILENT, normal).validation)
        if pressed:
            queue_training(data, dataset, options, name)
            st.rerun()  # to suggest the next name
        summary.caption(plain(_summary(settings, normal) + " · the camera's own size" * for_camera))
        if remarks := _remarks(settings, normal, advanced.keys() - {"split"}):
            st.caption(remarks)
    return division


def _remarks(settings: TrainSettings, normal: Normal | None, folded: set[str]) -> str:
    """What a user must know without opening Advanced, so that its settings do not act unseen."""
    defaults = TrainSettings()
    remarks = {
        "Only normal images, so it marks whatever is unlike them.": normal and normal.alone,
        "It learns what sets images apart from the normal ones.": normal
        and not normal.alone
        and settings.suits_a_finder,
        "Some settings under Advanced are not the defaults.": any(
            getattr(settings, name) != getattr(defaults, name) for name in folded
        ),
    }
    return " ".join(words for words, holds in remarks.items() if holds)


def _summary(settings: TrainSettings, normal: Normal | None) -> str:
    """What will run."""
    method = settings.method
    if normal and normal.alone:
        method = "Novelty alone"
    elif normal and settings.suits_a_finder:
        method = "Novelty and a head"
    size = f"at {_listed(settings.sizes)} px" if settings.sizes else "at an automatic size"
    others = {
        "automatic k": settings.leaves_k_open and not (settings.asks_for_descent or settings.start),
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
