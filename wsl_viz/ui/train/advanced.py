"""The settings that most users leave alone. One that is left empty is not sent, so training chooses it."""

from typing import Any

import streamlit as st

from wsl_viz.active.draft import kept_copy
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.splits import named_training_split
from wsl_viz.encoders.cache import cache_bytes, cache_limit, clear_cache
from wsl_viz.encoders.hub import KNOWN_BACKBONES
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import list_jobs
from wsl_viz.limits import MAX_MAPS
from wsl_viz.models.config import FROM_WORDS
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import MAX_ALPHA, MAX_BETA
from wsl_viz.training.settings import LOSSES, OWN_MARKS, POOLINGS, SOLVERS, TrainSettings
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.model_picker import model_configs, pick_model
from wsl_viz.ui.common.read_options import group_by_key
from wsl_viz.ui.common.widgets import kept

_DEFAULTS = TrainSettings()
_AUTOMATIC = "Automatic"
_SVM = "svm-"
_METHODS = POOLINGS | {_SVM + solver: f"{title} (latent SVM)" for solver, title in SOLVERS.items()}
_SIZES = (128, 224, 280, 336, 448, 560, 784)
_COUNT_HELP = "A count such as 3, or a share of the regions such as 20%."
_DESCENT_HELP = "Giving one fits the head by gradient descent, which is slower than the default solver."


def advanced_options(dataset: Dataset, source: str) -> dict[str, Any]:
    """Fields of TrainSettings."""
    group_by = st.text_input(
        "Group by",
        placeholder=_AUTOMATIC,
        help="Related images, such as one patient's, are held out together. Give a column of the table, or a regular "
        "expression for the file names. Automatic groups go by folder, file-name stem and near-duplicates.",
        **kept(group_by_key("data", source)),
    )
    options = {"group_by": group_by.strip() or None} | _marks(dataset) | (_start() or _encoder())
    method = st.selectbox(
        "Method", _METHODS, None, _METHODS.__getitem__, placeholder=_AUTOMATIC, **kept("train-method")
    )
    if method and method.startswith(_SVM):
        options |= _svm(method.removeprefix(_SVM))
    else:
        options |= _pooling(method) | _fitting()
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


def _marks(dataset: Dataset) -> dict[str, Any]:
    annotated = any(sample.boxes or sample.mask for sample in named_training_split(dataset)[1] if sample.labels)
    if annotated and st.checkbox("Learn from the data's own boxes or masks", **kept("train-own-marks")):
        return {"marks": OWN_MARKS}
    about = "A table of file, class, x and y, with x1 and y1 for a box. Or the marks that Improve lets you download."
    if not (file := st.file_uploader("Marks", help=about, key="train-marks")):
        return {}
    return {"marks": kept_copy(file.getvalue(), file.name)}


def _start() -> dict[str, Any]:
    """Offered once there is a model from words."""
    configs = {name: config for name, config in model_configs().items() if config.method == FROM_WORDS}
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
        "maps": columns[3].number_input(
            "M", 1, MAX_MAPS, _DEFAULTS.maps, help="The number of maps for each class.", **kept("train-maps")
        ),
    }
    if preset and preset.beta:
        options["beta"] = st.number_input("β, the sharpness", 0.01, float(MAX_BETA), None, 0.5, **field("beta"))
    return options


def _fitting() -> dict[str, Any]:
    def field(setting: str) -> dict[str, Any]:
        return {"placeholder": _AUTOMATIC, **kept(f"train-{setting}")}

    (loss, epochs), (rate, batch) = st.columns(2), st.columns(2)
    return {
        "loss": loss.selectbox("Loss", LOSSES, None, LOSSES.__getitem__, **field("loss")),
        "epochs": epochs.number_input(
            "Epochs", 1, 1000, None, help="For the default solver, the number of rounds.", **field("epochs")
        ),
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


def false_alarms(dataset: Dataset, has_normal_class: bool) -> dict[str, Any]:
    """That field of TrainSettings, or none. An image with no label is normal too, so such data needs no class."""
    if not has_normal_class and all(sample.labels for sample in dataset.samples):
        return {}
    rate = st.number_input(
        "False alarms, at most (%)",
        0.01,
        99.0,
        None,
        1.0,
        "%g",
        placeholder="Automatic",
        help="The share of normal images that may raise an alarm. The threshold is set on held-out images.",
        **kept("train-false-alarms"),
    )
    return {"false_alarms": rate} if rate else {}


def cache_controls() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        size = st.empty()
        cleared = st.button("Clear", icon=":material/delete_sweep:", size="small", type="tertiary")
    try:
        if cleared:
            require_owner()
            if any(job.active for job in list_jobs(["train", "evaluate", "study"])):
                raise WslVizError("A job is using the cache: clear it once the job has ended.")
            clear_cache()
    finally:
        size.caption(
            f"Feature cache: {cache_bytes() / 2**20:,.0f} MB of {cache_limit() / 2**30:g} GB",
            help="With an image's features kept, training again with another k, α or M takes seconds.",
            width="content",
        )
