"""Choosing a model and a split, and queueing an evaluation or a study."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from wsl_viz.data.beetles import BEETLES
from wsl_viz.data.dataset import Dataset
from wsl_viz.data.reading import EMBEDDED
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.held_out import HELD_OUT, held_out_images, images_to_score
from wsl_viz.evaluation.study import PARTS
from wsl_viz.jobs import list_jobs
from wsl_viz.masks.levels import DEFAULT_LEVEL, SAM, SAM_NOTE
from wsl_viz.models.catalog import list_models
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.ui.data_picker import drop_unusable_choice, pick_dataset, picked_reading, preselect, preview_dataset
from wsl_viz.ui.evaluate.example import EXAMPLE, STORIES, example_model
from wsl_viz.ui.jobs_panel import start_job
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.models.picking import pick_model
from wsl_viz.ui.page import arriving, plain
from wsl_viz.ui.tiling import tile_switch
from wsl_viz.ui.train.normal import suggested_normal
from wsl_viz.ui.train.queueing import queue_training

_UNSEEN = "unseen"
_SPLIT_HELP = "Which part of the data to score. Only images that the model did not learn from give a fair score."


def open_on_trained_data(key: str) -> None:
    """Have the data picker open on what the user last trained or evaluated a model on."""
    names = {entry.name for entry in list_models()}
    for job in list_jobs(["train", "evaluate"]):
        source, model = job.params["data"], job.params.get("model") or (job.result or {}).get("model")
        if (job.active or model in names) and (source in EMBEDDED or Path(source).exists()):
            preselect(key, source, job.params.get("reading", {}))
            return


def evaluation_form() -> str | None:
    """Returns the split to show the example on, if that is the chosen model. Any other is evaluated by a job."""
    if arriving():
        drop_unusable_choice("data")
    open_on_trained_data("data")
    row, notes = (st.container(horizontal=True, vertical_alignment=edge) for edge in ("bottom", "center"))
    with row.popover("Choose data", icon=":material/folder_open:", key="evaluate-data"), st.container(width=600):
        picked = pick_dataset("data", example=BEETLES)  # the key that Train uses, so that a choice holds on both pages
    if not picked:
        row.caption("There is no data to score a model on yet.")
        return None
    source, dataset = picked
    configs = best_first(dataset)
    fitting = [name for name, config in configs.items() if classes_known(config, dataset)]
    if source == BEETLES:  # after the user's own models of it, and before those that know no beetle
        configs = {name: configs[name] for name in fitting} | {EXAMPLE: example_model().config} | configs
    if not configs:
        raise WslVizError("There is no model to evaluate: train or import one.")
    # A model that suits the data better than any before it takes the place of the last choice.
    key = f"evaluate-model-{dataset.name}-{fitting[:1]}"
    row.caption(f"**{plain(dataset.name)}**  \n{dataset.summary.replace('; ', ' · ')}", width="content")
    with row:
        name = pick_model("Model", configs, **kept(key))
    if name == EXAMPLE:
        return _example_split(row, notes)
    data = {"data": source, "reading": picked_reading("data")}
    _queue_work(row, notes, data, dataset, name, fitting, f"{key}-{name}")
    if not list_jobs(["evaluate", "study"]):
        with st.container(border=True, width=690):
            preview_dataset(dataset)
    return None


def _queue_work(
    row: DeltaGenerator,
    notes: DeltaGenerator,
    data: dict[str, Any],
    dataset: Dataset,
    name: str,
    fitting: list[str],
    key: str,
) -> None:
    """The rest of the form, for a stored model. `data` is the part of a job's parameters that names `dataset`."""
    known = name in fitting
    with row:
        split = _choose_split(dataset, load_model(name), key) if known else _unseen_split(dataset)
        pressed = st.button("Evaluate" if known else "Train and evaluate", type="primary", icon=":material/play_arrow:")
        parts = _study_parts()
    with notes:
        if known:
            st.caption(plain(_plan(dataset, load_model(name), split)))
        else:
            nobody = f"{plain(name)} knows none of these classes" if fitting else "No model knows these classes yet"
            st.caption(f"{nobody}, so a new one is trained on this data first, with the default settings.")
        tile = tile_switch(load_model(name).config, "evaluate") if known else None
        level = _choose_level(dataset) if known else DEFAULT_LEVEL
    if pressed:
        name = name if known else queue_training(data, dataset, {"normal_class": suggested_normal(dataset)})
        title = f"{name} on {dataset.name}" + f", {split}" * bool(split) + ", in tiles" * (tile == "auto")
        options = {"model": name, "split": split, "tile": tile, "level": level}
        start_job("evaluate", title + ", with SAM" * (level == SAM), data | options)
    elif parts:
        study = {"parts": parts} | _features_of(load_model(name))
        start_job("study", f"Retrained on {dataset.name}", data | study)


def _example_split(row: DeltaGenerator, notes: DeltaGenerator) -> str:
    """The split that was last evaluated, which at first is the one on offer."""
    split = row.selectbox("Split", list(STORIES), width=125, help=_SPLIT_HELP, **kept("example-split"))
    if row.button("Evaluate", type="primary", icon=":material/play_arrow:"):
        st.session_state["example-evaluated"] = split
    notes.caption("A small model that is fitted on the spot, to show the page. Train your own, or choose other data.")
    return st.session_state.setdefault("example-evaluated", split)


def _choose_level(dataset: Dataset) -> str:
    """Only true boxes or masks can show what SAM adds."""
    if not any(one.boxes or one.mask for samples in dataset.splits.values() for one in samples):
        return DEFAULT_LEVEL
    return SAM if st.toggle("Outline with SAM", help=SAM_NOTE, **kept("evaluate-sam")) else DEFAULT_LEVEL


def _plan(dataset: Dataset, model: Model, split: str | None) -> str:
    """What an evaluation would score, before it starts."""
    _, samples, notes = images_to_score(model, dataset, split)
    known = classes_known(model.config, dataset)
    knows = f"{model.name} knows {known:,} of the data's {len(dataset.classes):,} classes."
    if model.config.finding and model.config.finding.one_class:
        knows = f"{model.name} tells {model.config.normal_class} from anything else."
    unseen = f"It was trained on none of these {len(samples):,} images." * bool(model.seen and not notes)
    return " ".join([knows, unseen, *notes])


def _study_parts() -> list[str]:
    """The parts of a study that has just been asked for, or none."""
    with st.popover("Retrain and compare", icon=":material/science:"):
        st.caption(
            "Trains a new head for each setting on this model's backbone, with the data's training split, and "
            "scores it on the validation images. The model itself is not changed."
        )
        parts = [part for part, title in PARTS.items() if st.checkbox(title, part == "ladder", **kept(f"study-{part}"))]
        return parts if st.button("Start the study", type="primary", disabled=not parts) else []


def best_first(dataset: Dataset) -> dict[str, ModelConfig]:
    """The models, starting with those that know the most of the data's classes: the user's newest, then ours."""
    entries = sorted(list_models(), key=lambda entry: 0 if entry.shipped else -entry.folder.stat().st_mtime)
    configs = [(entry.name, entry.config) for entry in entries if entry.config]
    return dict(sorted(configs, key=lambda one: -classes_known(one[1], dataset)))


def _unseen_split(dataset: Dataset) -> str | None:
    """Where to score a model that is yet to be trained on this data."""
    return None if len(dataset.splits) > 1 else HELD_OUT


def classes_known(config: ModelConfig, dataset: Dataset) -> int:
    """A normal class counts beside another, or for a one-class model: many sets have one called "good"."""
    names = {name.casefold() for name in dataset.classes}
    known = len(names & {name.casefold() for name in config.classes})
    counts = bool(known or (config.finding and config.finding.one_class))
    return known + (counts and config.normal_class.casefold() in names)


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
