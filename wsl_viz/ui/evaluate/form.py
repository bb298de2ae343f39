"""Choosing a model and a split, and queueing an evaluation or a study."""

import streamlit as st

from wsl_viz.data.dataset import Dataset
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.held_out import HELD_OUT, held_out_images, images_to_score
from wsl_viz.evaluation.study import PARTS
from wsl_viz.models.catalog import list_models
from wsl_viz.models.config import BUNDLED, ModelConfig
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.ui.jobs_panel import start_job
from wsl_viz.ui.page import page, plain


def evaluation_form(source: str, dataset: Dataset) -> None:
    if not (configs := _best_first(dataset)):
        raise WslVizError("There is no model to evaluate: train or import one.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Model", list(configs), key=f"evaluate-model-{dataset.name}")
        known = _classes_known(configs[name], dataset)
        split = st.selectbox("Split", _splits(dataset, load_model(name)), width=125)
        pressed = st.button("Evaluate", type="primary", icon=":material/play_arrow:", disabled=not known)
        with st.popover("Retrain and compare", icon=":material/science:"):
            st.caption(
                "Trains a new head for each setting on this model's backbone, with the data's training split, and "
                "scores it on the validation images. The model itself is not changed."
            )
            parts = [part for part, title in PARTS.items() if st.checkbox(title, part == "ladder")]
            studied = st.button("Start the study", type="primary", disabled=not parts)
    if known:
        st.caption(f"{plain(name)} knows {known:,} of the data's {len(dataset.classes):,} classes.")
    else:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption(f"{plain(name)} knows none of the data's classes.", width="content")
            st.page_link(page("Train"), label="Train a model on this data")
    if pressed:
        start_job("evaluate", f"{name} on {dataset.name}, {split}", {"data": source, "model": name, "split": split})
    elif studied:
        options = _features_of(load_model(name))
        start_job("study", f"Retrained on {dataset.name}", {"data": source, "parts": parts, "options": options})


def _best_first(dataset: Dataset) -> dict[str, ModelConfig]:
    """The models, starting with those that know the most of the data's classes."""
    configs = [(entry.name, entry.config) for entry in list_models() if entry.config]
    return dict(sorted(configs, key=lambda one: -_classes_known(one[1], dataset)))


def _classes_known(config: ModelConfig, dataset: Dataset) -> int:
    return len({name.casefold() for name in config.classes} & {name.casefold() for name in dataset.classes})


def _splits(dataset: Dataset, model: Model) -> list[str]:
    """The default first, which is never one that the model learned from if there is a choice."""
    default, unseen, _ = images_to_score(model, dataset, None)
    held_out = [HELD_OUT] if len(unseen) < len(dataset.splits[default]) and held_out_images(model, dataset) else []
    return list(dict.fromkeys([*held_out, default, *dataset.splits]))


def _features_of(model: Model) -> dict[str, object]:
    config = model.config
    backbone = str(model.folder / "backbone") if config.backbone == BUNDLED else config.backbone
    return {"backbone": backbone, "sizes": [config.scales[config.default_scale].size]}
