"""The settings of a training run, and the button that queues it."""

from typing import Any

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.encoders.hub import KNOWN_BACKBONES
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_MAPS
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import MAX_ALPHA, MAX_BETA
from wsl_viz.training.settings import LOSSES, POOLINGS, SOLVERS, TrainSettings, train_settings
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.models.names import free_name
from wsl_viz.ui.page import plain
from wsl_viz.ui.train.queueing import queue_training

_DEFAULTS = TrainSettings()
_SVM = "svm-"
_METHODS = POOLINGS | {_SVM + solver: f"{title} (latent SVM)" for solver, title in SOLVERS.items()}
_SIZES = sorted({128, 224, 280, 336, 448, 560, *_DEFAULTS.sizes})
_COUNT_HELP = "A count such as 3, or a share of the regions such as 20%."


def training_form(data: dict[str, Any], dataset: Dataset) -> str | None:
    """`data` names `dataset` in a job's parameters. Returns the split to train on, if there is a choice."""
    start = st.container(horizontal=True, vertical_alignment="bottom")
    name = start.text_input("Model name", placeholder=free_name(dataset.name), **kept("train-name")).strip()
    pressed = start.button("Train", type="primary", icon=":material/play_arrow:")
    notes = st.container()
    with st.expander("Advanced", icon=":material/tune:"):
        summary = st.container()
        options = _options(dataset)
    try:
        settings = train_settings(**options)
        settings.chosen_loss(dataset.multi_label)
        if pressed:
            queue_training(data, dataset, options, name)
            st.rerun()  # to suggest the next name
        # Settings that were changed and then folded away must not act unseen.
        changed = _summary(settings) != _summary(_DEFAULTS)
        (notes if changed else summary).caption(plain(_summary(settings)))
    except WslVizError as error:
        notes.error(plain(error), icon=":material/error:")
    return options.get("split")


def _summary(settings: TrainSettings) -> str:
    sizes = ", ".join(map(str, settings.sizes))
    windows = ", ".join(f"{share}%" for share in settings.region_scales)
    detail = f"{windows} regions" if settings.solver else settings.chosen_pooling()
    return f"{settings.method} on {settings.backbone} at {sizes} px · {detail}"


def _options(dataset: Dataset) -> dict[str, Any]:
    left, right = st.columns(2)
    method = left.selectbox(
        "Method", _METHODS, list(_METHODS).index(_DEFAULTS.pooling), _METHODS.__getitem__, **kept("train-method")
    )
    backbones = list(dict.fromkeys([_DEFAULTS.backbone, *KNOWN_BACKBONES]))
    backbone = right.selectbox(
        "Backbone", backbones, accept_new_options=True, help="Or type a hub name or a folder.", **kept("train-backbone")
    )
    sizes = st.pills(
        "Image size in pixels",
        _SIZES,
        selection_mode="multi",
        default=list(_DEFAULTS.sizes),
        help="Larger gives finer maps and takes longer. Several sizes train a head each, and fuse their scores.",
        **kept("train-sizes"),
    )
    if not sizes:
        st.caption("With no size chosen, the default is used.")
    options: dict[str, Any] = {"backbone": backbone, "sizes": sorted(sizes) or None}
    options |= _svm(method.removeprefix(_SVM)) if method.startswith(_SVM) else _pooling(method) | _descent(dataset)
    options["patches"] = st.checkbox(
        "Keep training patches",
        _DEFAULTS.patches,
        help="Small pieces of your images, which show what a modality means.",
        **kept("train-patches"),
    )
    if len(splits := [split for split in dataset.splits if split != "test"]) > 1:
        options["split"] = st.selectbox("Split to train on", splits, **kept("train-split"))
    return options | {
        "description": st.text_input("Description", placeholder="For the model's card", **kept("train-description"))
    }


def _pooling(name: str) -> dict[str, Any]:
    """Each preset has widgets of its own, so that choosing it fills in its values."""
    preset, columns = PRESETS[name], st.columns(4)
    return {
        "pooling": name,
        "k_plus": columns[0].text_input("k+", str(preset.k_plus), help=_COUNT_HELP, **kept(f"train-k-plus-{name}")),
        "k_minus": columns[1].text_input("k−", str(preset.k_minus), help=_COUNT_HELP, **kept(f"train-k-minus-{name}")),
        "alpha": columns[2].number_input(
            "α", 0.0, float(MAX_ALPHA), preset.alpha, 0.1, help="The weight of h−.", **kept(f"train-alpha-{name}")
        ),
        "maps": columns[3].number_input("M", 1, MAX_MAPS, _DEFAULTS.maps, help="Maps a class.", **kept("train-maps")),
        "beta": preset.beta
        and st.number_input("β, the sharpness", 0.01, float(MAX_BETA), preset.beta, 0.5, **kept(f"train-beta-{name}")),
    }


def _descent(dataset: Dataset) -> dict[str, Any]:
    losses = [loss for loss in LOSSES if not (dataset.multi_label and loss == "cross-entropy")]
    loss, epochs = st.columns(2)
    return {
        "loss": loss.selectbox("Loss", losses, format_func=LOSSES.__getitem__, **kept("train-loss")),
        "epochs": epochs.number_input("Epochs", 1, 1000, None, placeholder="Automatic", **kept("train-epochs")),
        "pool_first": st.checkbox(
            "Pool before the classifier", help="Architecture B, the thesis's baseline.", **kept("train-pool-first")
        ),
        "fine_tune": st.checkbox(
            "Fine-tune the backbone",
            help="End to end, with augmentation. Slow without a GPU.",
            **kept("train-fine-tune"),
        ),
    }


def _svm(solver: str) -> dict[str, Any]:
    scales = st.pills(
        "Region scales",
        range(30, 101, 10),
        selection_mode="multi",
        default=list(_DEFAULTS.region_scales),
        format_func="{}%".format,
        help="A window's side, as a share of the image's. Several scales train an SVM each, and fuse their scores.",
        **kept("train-region-scales"),
    )
    return {
        "solver": solver,
        "region_scales": sorted(scales) or None,
        "svm_c": st.number_input("C", 0.001, value=_DEFAULTS.svm_c, step=10.0, format="%g", **kept("train-svm-c")),
        "loss": "ap" if solver == "mantra" and st.checkbox("Optimise AP", **kept("train-ap")) else None,
        "crops": st.checkbox(
            "A backbone pass for each window", help="As in the thesis. Slow without a GPU.", **kept("train-crops")
        ),
    }
