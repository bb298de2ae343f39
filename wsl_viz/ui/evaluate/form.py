"""Choosing a model and a split, and queueing an evaluation or a study."""

from typing import Any

import streamlit as st

from wsl_viz.data.beetles import BEETLES
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.image_bags import as_trained
from wsl_viz.data.targets import as_target
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.evaluate import evaluation_options
from wsl_viz.evaluation.held_out import HELD_OUT, held_out_images, images_to_score
from wsl_viz.evaluation.study import PARTS
from wsl_viz.jobs import list_jobs
from wsl_viz.masks.levels import DEFAULT_LEVEL, SAM, SAM_NOTE
from wsl_viz.models.card import classes_known, describe_match
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.ui.common.data_picker import (
    drop_unusable_choice,
    open_on_trained_data,
    pick_dataset,
    picked_reading,
    show_examples,
    typed_path,
)
from wsl_viz.ui.common.jobs_panel import queue_training, start_job
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.common.model_picker import model_titles, pick_titled, rank_models
from wsl_viz.ui.common.page import arriving, plain
from wsl_viz.ui.common.widgets import kept, tile_switch
from wsl_viz.ui.evaluate.example import EXAMPLE, STORIES

_UNSEEN = "unseen"
_SPLIT_HELP = "Which part of the data to score. Only images that the model did not learn from give a fair score."


def evaluation_form() -> str | None:
    """Returns the split to show the example on, if that is the chosen model. Any other is evaluated by a job."""
    if arriving():
        drop_unusable_choice("data")
    open_on_trained_data("data")
    row, notes = (st.container(horizontal=True, vertical_alignment=edge) for edge in ("bottom", "center"))
    with row.popover("Choose data", icon=":material/folder_open:", key="evaluate-data"), st.container(width=600):
        picked = pick_dataset("data", first=BEETLES)  # the key that Train uses, so that a choice holds on both pages
    if not picked:
        row.caption("There is no data to score a model on yet.")
        return None
    source, dataset = picked
    configs = rank_models(dataset)
    fitting = [name for name, config in configs.items() if classes_known(config, dataset)]
    titles = model_titles(configs)
    if source == BEETLES:  # after the user's own models of it, and before those that know no beetle
        titles = {name: titles[name] for name in fitting} | {EXAMPLE: f"{EXAMPLE} · spotted, striped"} | titles
    if not titles:
        raise WslVizError("There is no model to evaluate: train or import one.")
    # A model that suits the data better than any before it takes the place of the last choice.
    key = f"evaluate-model-{dataset.name}-{fitting[:1]}"
    about = row.empty()
    with row:
        name = pick_titled("Model", titles, **kept(key))
    if name in fitting:
        dataset = _as_scored(dataset, configs[name])
    about.caption(f"**{plain(dataset.name)}**  \n{dataset.summary.replace('; ', ' · ')}", width="content")
    if name == EXAMPLE:
        return _example_split(row)
    data = {"data": source, "reading": picked_reading("data")}
    _queue_work(row, notes, data, dataset, name, fitting, f"{key}-{name}")
    if not list_jobs(["evaluate", "study"]):
        with st.container(border=True):
            st.markdown("The scores will appear here, with the images that the model gets wrong and its evidence.")
            show_examples(dataset)
    return None


def _as_scored(dataset: Dataset, config: ModelConfig) -> Dataset:
    """With the model's bags and its kind of label, as the job will read it. A model knows only its bags as seen."""

    def read() -> Dataset:
        return as_target(as_trained(dataset, config.bag_by, normal_class=config.normal_class), config.target)

    reading = dataset, config.bag_by, config.normal_class, config.target
    return memoize(st.session_state, "evaluate-scored", reading, read)


def _queue_work(
    row: Any,
    notes: Any,
    data: dict[str, Any],
    dataset: Dataset,
    name: str,
    fitting: list[str],
    key: str,
) -> None:
    """The rest of the form, for a stored model. `data` is the part of a job's parameters that names `dataset`."""
    known = name in fitting
    applicable = evaluation_options(load_model(name))
    with row:
        split = _choose_split(dataset, load_model(name), key) if known else _unseen_split(dataset)
        pressed = st.button("Evaluate" if known else "Train and evaluate", type="primary", icon=":material/play_arrow:")
        parts = _study_parts() if "study" in applicable and not (dataset.target or dataset.bag_by) else []
    with notes:
        if known:
            st.caption(plain(_plan(dataset, load_model(name), split)))
        else:
            nobody = f"{plain(name)} knows none of these classes" if fitting else "No model knows these classes yet"
            st.caption(f"{nobody}, so a new one is trained on this data first, with the default settings.")
        tile = tile_switch(load_model(name).config, "evaluate") if known else None
        level = _choose_level(dataset) if known and "level" in applicable else DEFAULT_LEVEL
        points = _true_points(dataset) if known and "points" in applicable else {}
    if pressed:
        name = name if known else queue_training(data, dataset, {})
        title = f"{name} on {dataset.name}" + f", {split}" * bool(split) + ", in tiles" * (tile == "auto")
        options = {"model": name, "split": split, "tile": tile, "level": level} | points
        start_job("evaluate", title + ", with SAM" * (level == SAM), data | options)
    elif parts:
        study = {"parts": parts} | _features_of(load_model(name))
        start_job("study", f"Retrained on {dataset.name}", data | study)


def _example_split(row: Any) -> str:
    return row.selectbox("Split", list(STORIES), width=125, help=_SPLIT_HELP, **kept("example-split"))


def _choose_level(dataset: Dataset) -> str:
    """Only true boxes or masks can show what SAM adds."""
    if not any(one.boxes or one.mask for one in dataset.samples):
        return DEFAULT_LEVEL
    return SAM if st.toggle("Outline with SAM", help=SAM_NOTE, **kept("evaluate-sam")) else DEFAULT_LEVEL


def _true_points(dataset: Dataset) -> dict[str, str]:
    """A set's own boxes score the points unasked."""
    if any(one.boxes for one in dataset.samples):
        return {}
    about = "Optional: a table with the columns file, x and y, to score the points against."
    text = st.text_input("Path of the true points", help=about, width=280, **kept("evaluate-points"))
    return {"points": typed_path(text)} if text.strip() else {}


def _plan(dataset: Dataset, model: Model, split: str | None) -> str:
    """What an evaluation would score, before it starts."""
    _, samples, notes = images_to_score(model, dataset, split)
    unseen = f"It was trained on none of these {len(samples):,} {dataset.kind}s." * bool(model.seen and not notes)
    return " ".join([describe_match(model.name, model.config, dataset), unseen, *notes])


def _study_parts() -> list[str]:
    """The parts of a study that has just been asked for, or none."""
    with st.popover("Retrain and compare", icon=":material/science:"):
        st.caption(
            "Trains a new head for each setting on this model's backbone, with the data's training split, and "
            "scores it on the validation images. The model itself is not changed."
        )
        parts = [part for part, title in PARTS.items() if st.checkbox(title, part == "ladder", **kept(f"study-{part}"))]
        return parts if st.button("Start the study", type="primary", disabled=not parts) else []


def _unseen_split(dataset: Dataset) -> str | None:
    """Where to score a model that is yet to be trained on this data."""
    return None if len(dataset.splits) > 1 else HELD_OUT


def _choose_split(dataset: Dataset, model: Model, key: str) -> str | None:
    """The default is never one that the model learned from, if there is a choice. None leaves such images out."""
    default, unseen, _ = images_to_score(model, dataset, None)
    held_out, splits = held_out_images(model, dataset), [default, *dataset.splits]
    if held_out and held_out != dataset.splits[default]:
        splits.insert(0 if held_out == unseen else 1, HELD_OUT)
    if unseen not in (held_out, dataset.splits[default]):
        splits.insert(0, _UNSEEN)
    split = st.selectbox("Split", list(dict.fromkeys(splits)), width=125, help=_SPLIT_HELP, **kept(key))
    return None if split == _UNSEEN else split


def _features_of(model: Model) -> dict[str, object]:
    """The parameters of a study that find this model's features in the cache."""
    encoder = model.encoders[model.config.default_scale]
    options = {"sizes": [encoder.size], "keep_aspect": encoder.keep_aspect, "layers": list(encoder.layers)}
    return {
        "options": {"backbone": encoder.backbone} | options,
        "encoder": {"zoom": encoder.zoom, "tile": encoder.tile, "imagenet_colours": encoder.imagenet_colours},
    }
