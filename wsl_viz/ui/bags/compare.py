"""Cross-validating methods on the user's bags, and the results."""

import hashlib
import uuid

import pandas as pd
import streamlit as st

from wsl_viz.bags import METHODS, BagSet, Recipe, load_model
from wsl_viz.bags.job import FORMAT, PREDICTIONS, BagsJobParams, job_bags, model_path, stage_upload
from wsl_viz.bags.model import BagPrediction
from wsl_viz.bags.toy import toy_bags
from wsl_viz.bags.validation import MAX_REPEATS, USUAL_FOLDS, chosen_kernels, make_folds
from wsl_viz.data.tables import csv_text
from wsl_viz.errors import WslVizError
from wsl_viz.jobs import Job, list_jobs, load_job
from wsl_viz.ui.bags.charts import folds_chart
from wsl_viz.ui.bags.inspector import choose_bag, inspect_bag
from wsl_viz.ui.bags.upload import Upload, upload_bags
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.charts import show
from wsl_viz.ui.common.jobs_panel import jobs_panel, start_job
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.widgets import download_button

_KERNELS = {"auto": "Auto", "linear": "Linear", "rbf": "RBF", "multi-rbf": "Multi-RBF"}
_KERNEL_HELP = (
    "With Auto, SyMIL chooses linear or multi-RBF from each fold's training bags, and the other methods are linear. "
    "Name a kernel to compare methods on equal terms."
)
_LAYOUT = """\
bag,label,f1,f2
a,active,0.4,1.2
a,active,2.1,0.3
b,inactive,0.7,0.9"""


def compare_methods() -> None:
    require_owner()
    settings, results = st.columns([1, 2], gap="medium")
    with settings, showing_errors():
        if upload := upload_bags("A file of labelled bags", "bags-train"):
            _start(upload)
        else:
            st.caption("A row for each instance: its bag, the bag's label, then its features.")
            st.container(border=True).text(_LAYOUT)
            st.download_button("An example file", _example, "toy-bags.csv", "text/csv", icon=":material/download:")
    with results:
        if not list_jobs(["bags"]):
            st.info(
                "Upload bags and cross-validate several methods on the same folds. Their accuracies appear here, with "
                "each bag's h+ and h−, the predictions and the trained models.",
                icon=":material/info:",
            )
        jobs_panel(["bags"], _results)


def _example() -> str:
    bags, signs = toy_bags(0.4, bags_a_class=50)
    rows = [[at + 1, int(signs[at]), *point] for at, bag in enumerate(bags.round(3).tolist()) for point in bag]
    return csv_text([["bag", "label", "f1", "f2"], *rows])


def _start(upload: Upload) -> None:
    methods = st.multiselect("Methods", METHODS, ["symil", "mantra", "lsvm"], lambda name: METHODS[name].title)
    kernel = st.segmented_control(
        "Kernel", _KERNELS, default="auto", required=True, format_func=_KERNELS.__getitem__, help=_KERNEL_HELP
    )
    folds_column, repeats_column = st.columns(2)
    folds = folds_column.number_input("Folds", 2, value=USUAL_FOLDS)
    repeats = repeats_column.number_input("Repeats", 1, MAX_REPEATS, 1)
    if st.button("Cross-validate", type="primary", icon=":material/play_arrow:", disabled=not methods):
        recipes = [Recipe(method, kernel) for method in methods]
        make_folds(upload.data, recipes, folds, repeats, seed=0)  # refuses here what the job would fail on
        request = BagsJobParams(
            upload=uuid.UUID(int=0),
            screened=True,
            name=upload.data.name,
            columns=upload.columns,
            positive=upload.positive,
            recipes=recipes,
            folds=folds,
            repeats=repeats,
        )
        params = request.model_dump(mode="json", exclude={"upload"})
        params["digest"] = hashlib.sha256(upload.content).hexdigest()  # which tells a second click from another file
        start_job("bags", upload.data.name, params, lambda: {"upload": str(stage_upload(upload.content))})


def _results(job: Job) -> None:
    if not job.result:
        return
    if job.result.get("format") != FORMAT:
        raise WslVizError(f"These results are not in format {FORMAT}, which this version reads.")
    request, figures = BagsJobParams.model_validate(job.params), job.result["methods"]
    titles = [recipe.title for recipe in request.recipes]
    accuracy, bags = st.tabs(["Accuracy", "Models and their instances"], key="bags-results", on_change="rerun")
    if not bags.open:
        with accuracy:
            table, chart = st.columns([2, 3], gap="medium")
            spreads = [f"{one['accuracy']:.1f} ± {one['std']:.1f}" for one in figures]
            table.table(pd.DataFrame({"Accuracy (%)": spreads}, index=pd.Index(titles, name="Method")))
            with chart:
                show(folds_chart(titles, figures), "bags-folds", 90 + 40 * len(titles))
            st.caption(
                f"Mean ± standard deviation over {figures[0]['repeats']} × {figures[0]['folds']} folds, the same for "
                f"every method. Each model saw only its own training bags. {''.join(map(chosen_kernels, figures))} "
                f"{plain(job.result['summary'])}"
            )
            download_button("Held-out predictions", (job.folder / PREDICTIONS).read_bytes, PREDICTIONS)
            st.caption("To label new bags with one of these models, open the tab **Apply a model**.")
        return
    with bags:
        data = _bags(job.id)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            index = st.selectbox("Method", range(len(titles)), format_func=titles.__getitem__, key=f"{job.id}-method")
            bag = choose_bag(data, job.id)
            download_button("Save the model", model_path(job.folder, index).read_bytes, f"{titles[index]}.safetensors")
        inspect_bag(data, bag, _predictions(job.id, index)[bag], "bags-job")
        st.caption("This model was trained on all the bags, this one among them.")


@st.cache_resource(max_entries=1, show_spinner="Reading the bags")
def _bags(job_id: str) -> BagSet:
    job = load_job(job_id)
    return job_bags(BagsJobParams.model_validate(job.params), job.folder)


@st.cache_resource(max_entries=8, show_spinner="Scoring the instances")
def _predictions(job_id: str, index: int) -> list[BagPrediction]:
    return load_model(model_path(load_job(job_id).folder, index)).predict(_bags(job_id))
