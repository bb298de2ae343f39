"""Applying a trained model to new bags."""

from pathlib import Path

import pandas as pd
import streamlit as st

from wsl_viz.bags import BagModel, BagSet, load_model
from wsl_viz.bags.job import Request, model_path
from wsl_viz.bags.model import accuracy, applied_rows
from wsl_viz.data.tables import csv_text
from wsl_viz.jobs import list_jobs
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.bags.inspector import choose_bag, inspect_bag
from wsl_viz.ui.bags.upload import upload_bags
from wsl_viz.ui.page import showing_errors

_FROM_FILE = "A saved model file"


def apply_model() -> None:
    require_owner()
    settings, results = st.columns([1, 2], gap="medium")
    with settings, showing_errors():
        model = _choose_model()
        upload = model and upload_bags("New bags, with or without labels", "bags-apply", model.n_features)
        if model and upload:
            bag = choose_bag(upload.data, "bags-apply")
            with results, showing_errors():
                _show_predictions(model, upload.data, bag)


def _choose_model() -> BagModel | None:
    trained: dict[str, Path] = {}
    jobs = list_jobs(["bags"])
    for number, job in zip(range(len(jobs), 0, -1), jobs, strict=True):
        if job.status == "done":
            for index, recipe in enumerate(Request.model_validate(job.params).recipes):
                trained[f"{number}. {job.title} · {recipe.title}"] = model_path(job.folder, index)
    chosen = st.selectbox("Model", [*trained, _FROM_FILE])
    if chosen in trained:
        return load_model(trained[chosen])
    file = st.file_uploader("Model file", "safetensors", help="From Your bags, or from wsl-viz bags --save.")
    return load_model(file.getvalue(), file.name) if file else None


def _show_predictions(model: BagModel, data: BagSet, bag: int) -> None:
    predictions = model.predict(data)
    header, *rows = applied_rows(data, predictions)
    with st.container(horizontal=True, vertical_alignment="center"):
        correct = f": {accuracy(data, predictions):.1f}% correct" if data.classes else ""
        st.subheader(f"{model.title} on {len(rows):,} bags{correct}", anchor=False)
        text = csv_text([header, *rows])
        st.download_button("Predictions", text, "predictions.csv", icon=":material/download:", on_click="ignore")
    st.dataframe(pd.DataFrame(rows, columns=header), hide_index=True, height=180)
    inspect_bag(data, bag, predictions[bag], "bags-apply")
