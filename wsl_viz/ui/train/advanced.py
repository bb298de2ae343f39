"""The settings that most users leave alone. One that is left empty is not sent, so training chooses it."""

from typing import Any

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.encoders.hub import KNOWN_BACKBONES
from wsl_viz.limits import MAX_MAPS
from wsl_viz.models.catalog import list_models
from wsl_viz.models.config import FROM_WORDS
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import MAX_ALPHA, MAX_BETA
from wsl_viz.training.settings import LOSSES, POOLINGS, SOLVERS, TrainSettings
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.models.picking import pick_model

_DEFAULTS = TrainSettings()
_AUTOMATIC = "Automatic"
_SVM = "svm-"
_METHODS = POOLINGS | {_SVM + solver: f"{title} (latent SVM)" for solver, title in SOLVERS.items()}
_SIZES = (128, 224, 280, 336, 448, 560, 784)
_COUNT_HELP = "A count such as 3, or a share of the regions such as 20%."
_DESCENT_HELP = "Giving one fits the head by gradient descent, which is slower than the default rounds of alternation."


def advanced_options(dataset: Dataset) -> dict[str, Any]:
    """Fields of TrainSettings."""
    options = _start() or _encoder()
    method = st.selectbox(
        "Method", _METHODS, None, _METHODS.__getitem__, placeholder=_AUTOMATIC, **kept("train-method")
    )
    if method and method.startswith(_SVM):
        options |= _svm(method.removeprefix(_SVM))
    else:
        options |= _pooling(method) | _fitting(dataset)
    options["patches"] = st.checkbox(
        "Keep training patches",
        _DEFAULTS.patches,
        help="Small pieces of your images, which show what a modality means.",
        **kept("train-patches"),
    )
    if len(splits := [split for split in dataset.splits if split != "test"]) > 1:
        options["split"] = st.selectbox("Split to train on", splits, **kept(f"train-split-{splits}"))
    options["description"] = st.text_input("Description", placeholder="For its card", **kept("train-description"))
    return {name: value for name, value in options.items() if value is not None}


def _start() -> dict[str, Any]:
    """Offered once there is a model from words."""
    configs = {one.name: one.config for one in list_models() if one.config and one.config.method == FROM_WORDS}
    advice = "A model from words that has each of the data's classes. It brings its own backbone and size."
    if not configs:
        return {}
    name = pick_model("Start from", configs, index=None, help=advice, placeholder="Nothing", **kept("train-start"))
    return {"start": name} if name else {}


def _encoder() -> dict[str, Any]:
    left, right = st.columns(2)
    backbone = left.selectbox(
        "Backbone",
        list(dict.fromkeys([_DEFAULTS.backbone, *KNOWN_BACKBONES])),
        accept_new_options=True,
        help="Or type any timm model, the hub's name of a DINOv2, ViT or SigLIP 2, or a folder.",
        **kept("train-backbone"),
    )
    layers = right.text_input(
        "Layers",
        placeholder=_AUTOMATIC,
        help="Blocks of the backbone whose features are joined, such as 8, 12. An earlier one keeps finer detail.",
        **kept("train-layers"),
    )
    sizes = st.pills(
        "Image size in pixels",
        _SIZES,
        selection_mode="multi",
        help="With none, it is chosen from the data. Larger gives finer maps and takes longer. Several sizes train a "
        "head each, and fuse their scores.",
        **kept("train-sizes"),
    )
    keep_aspect = st.checkbox(
        "Keep each image's shape",
        _DEFAULTS.keep_aspect,
        help="Otherwise it is squeezed into a square.",
        **kept("train-keep-aspect"),
    )
    return {
        "backbone": backbone,
        "layers": layers.replace(",", " ").split() or None,
        "sizes": sorted(sizes) or None,
        "keep_aspect": keep_aspect,
    }


def _pooling(name: str | None) -> dict[str, Any]:
    """Each preset has widgets of its own, which show its values until they are overruled."""
    preset, columns = PRESETS[name] if name else None, st.columns(4)

    def field(setting: str) -> dict[str, Any]:
        return {"placeholder": str(getattr(preset, setting)) if preset else "Auto", **kept(f"train-{setting}-{name}")}

    options = {
        "pooling": name,
        "k_plus": columns[0].text_input("k+", help=_COUNT_HELP, **field("k_plus")).strip() or None,
        "k_minus": columns[1].text_input("k−", help=_COUNT_HELP, **field("k_minus")).strip() or None,
        "alpha": columns[2].number_input("α", 0.0, float(MAX_ALPHA), None, 0.1, help="h−'s weight.", **field("alpha")),
        "maps": columns[3].number_input("M", 1, MAX_MAPS, _DEFAULTS.maps, help="Maps a class.", **kept("train-maps")),
    }
    if preset and preset.beta:
        options["beta"] = st.number_input("β, the sharpness", 0.01, float(MAX_BETA), None, 0.5, **field("beta"))
    return options


def _fitting(dataset: Dataset) -> dict[str, Any]:
    def field(setting: str) -> dict[str, Any]:
        return {"placeholder": _AUTOMATIC, **kept(f"train-{setting}")}

    losses = [loss for loss in LOSSES if not (dataset.multi_label and loss == "cross-entropy")]
    (loss, epochs), (rate, batch) = st.columns(2), st.columns(2)
    return {
        "loss": loss.selectbox("Loss", losses, None, LOSSES.__getitem__, **field("loss")),
        "epochs": epochs.number_input("Epochs", 1, 1000, None, help="Or rounds of alternation.", **field("epochs")),
        "learning_rate": rate.number_input(
            "Learning rate", 1e-7, 10.0, None, 0.001, "%g", help=_DESCENT_HELP, **field("learning-rate")
        ),
        "batch_size": batch.number_input("Batch size", 2, 4096, None, help=_DESCENT_HELP, **field("batch-size")),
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
