"""Applying a trained model to new bags."""

import time
from pathlib import Path

import pandas as pd
import streamlit as st

from wsl_viz.bags import BagModel, load_model
from wsl_viz.bags.job import BagsJobParams, model_path
from wsl_viz.bags.model import accuracy, applied_rows, saved_title
from wsl_viz.data.tables import csv_text
from wsl_viz.jobs import list_jobs
from wsl_viz.jobs.store import kept_models_folder
from wsl_viz.ui.bags.inspector import choose_bag, inspect_bag
from wsl_viz.ui.bags.upload import Upload, upload_bags
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.page import showing_errors
from wsl_viz.ui.common.widgets import download_button, show_warnings

_FROM_FILE = "A saved model file"


def apply_model() -> None:
    require_owner()
    settings, results = st.columns([1, 2], gap="medium")
    with settings, showing_errors():
        model = _choose_model()
        upload = model and upload_bags("New bags, with or without labels", "bags-apply", model)
        if model and upload:
            bag = choose_bag(upload.data, "bags-apply")
            with results, showing_errors():
                _show_predictions(model, upload, bag)


def _choose_model() -> BagModel | None:
    trained: dict[str, Path] = {}
    jobs = list_jobs(["bags"])
    for number, job in zip(range(len(jobs), 0, -1), jobs, strict=True):
        if job.status == "done":
            for index, recipe in enumerate(BagsJobParams.model_validate(job.params).recipes):
                trained[f"{number}. {job.title} · {recipe.title}"] = model_path(job.folder, index)
    kept = _kept_models()
    chosen = st.selectbox("Model", [*trained, *kept, _FROM_FILE])
    if chosen in kept:
        _offer(kept[chosen])
        return load_model(kept[chosen])
    if chosen in trained:
        return load_model(trained[chosen])
    file = st.file_uploader("Model file", "safetensors", help="From Your bags, or from wsl-viz bags --save.")
    return load_model(file.getvalue(), file.name) if file else None


def _kept_models() -> dict[str, Path]:
    """Those of deleted jobs, newest first."""
    kept: dict[str, Path] = {}
    for folder in sorted(kept_models_folder().glob("*"), reverse=True):
        for path in sorted(folder.glob("*.safetensors")):
            made = time.strftime("%d %b %H:%M:%S", time.localtime(path.stat().st_mtime))
            kept[f"{folder.name.partition(' ')[2]} · {saved_title(path)} · {made}"] = path
    return kept


def _offer(path: Path) -> None:
    with st.container(horizontal=True):
        download_button("Save the model", path.read_bytes, f"{saved_title(path)}.safetensors")
        with st.popover("Delete", icon=":material/delete:", key=f"bags-kept-{path.parent.name[:27]}-{path.stem}"):
            st.button("Delete this model", type="primary", on_click=path.unlink, kwargs={"missing_ok": True})


def _show_predictions(model: BagModel, upload: Upload, bag: int) -> None:
    data = upload.data
    predictions = model.predict(data)
    share, doubts = accuracy(model.description.classes, data, [one.label for one in predictions], upload.positive)
    header, *rows = applied_rows(data, predictions)
    with st.container(horizontal=True, vertical_alignment="center"):
        correct = "" if share is None else f": {share:.1f}% correct"
        st.subheader(f"{model.title} on {len(rows):,} bags{correct}", anchor=False)
        download_button("Predictions", csv_text([header, *rows]), "predictions.csv")
    show_warnings(doubts)
    st.dataframe(pd.DataFrame(rows, columns=header), hide_index=True, height=180)
    inspect_bag(data, bag, predictions[bag], "bags-apply")
