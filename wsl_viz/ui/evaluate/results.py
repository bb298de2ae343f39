"""A finished evaluation: its figures, and a tab for each way to look at it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import streamlit as st

from wsl_viz.evaluation.cases import worst_mistakes
from wsl_viz.evaluation.detection import detection_precisions
from wsl_viz.evaluation.places import MAX_BOX_IMAGES
from wsl_viz.evaluation.report import Report, load_report
from wsl_viz.evaluation.titles import FIGURES
from wsl_viz.jobs import Job
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL
from wsl_viz.metrics import average_precisions
from wsl_viz.models.catalog import list_models
from wsl_viz.ui.audit.downloads import report_downloads
from wsl_viz.ui.charts import show
from wsl_viz.ui.evaluate import charts, galleries
from wsl_viz.ui.evaluate.alarms import caught_and_missed
from wsl_viz.ui.evaluate.example import STORIES
from wsl_viz.ui.keeping import kept, kept_tabs
from wsl_viz.ui.page import page, plain
from wsl_viz.ui.scores import show_scores, written

# The last tab has every metric.
_HEADLINES = ("map", "accuracy", "balanced_accuracy", "localization_map", "detection_map", "corloc", "miou")
_FINDING_HEADLINES = ("auroc", "caught", "false_alarms", "map", "pixel_auroc", "mask_iou", "object_f1", "count_error")
_ALPHAS = [step / 10 for step in range(16)]
_HEIGHT = 245

Curves = dict[str, dict[float, dict[str, float]]]


def show_evaluation(job: Job) -> None:
    if job.status == "done":
        report = _report(job.folder)
        _show_report(report, job.id, partial(_downloads, job, report))


def show_example(report: Report) -> None:
    with st.container(border=True):
        st.markdown(f"**The example on beetles, {report.split}.** {STORIES[report.split]}")
        audit = partial(st.page_link, page("Audit"), label="See what it learned", icon=":material/fact_check:")
        _show_report(report, f"example-{report.split}", audit)


def _show_report(report: Report, key: str, actions: Callable[[], object]) -> None:
    """`actions` draws what stands at the end of the row of scores."""
    headlines = {
        name: report.figures[name]
        for name in (_FINDING_HEADLINES if report.roc else _HEADLINES)
        if name in report.figures
    }
    with st.container(horizontal=True, gap="medium"):
        right = len(report.paths) - len(worst_mistakes(report))
        meaning = "The images on which the model names the true classes, and no others."
        st.metric("Images right", f"{right:,} of {len(report.paths):,}", help=meaning, width="content")
        show_scores(headlines, report.figures.get("baseline_accuracy"))
        st.space("stretch")
        actions()
    # Each view is given the start of its widgets' keys, so that every report has its own place.
    views: dict[str, Callable[[Report, str], None]] = {}
    if report.roc:
        views["Caught and missed"] = partial(caught_and_missed, report.roc)
    views["Classes"] = _classes
    if len(report.classes) > 1:
        views["Confusion"] = _confusion
    if len(report.overlaps):
        views["Points and boxes"] = _localisation
    if report.levels:
        views["Masks"] = _masks
    views |= {"Worst mistakes": galleries.mistakes, "Find me a case": galleries.find_a_case}
    views["Re-pooled"] = _repooled
    views["All metrics"] = _figures
    for tab, view in zip(kept_tabs(list(views), f"{key}-view"), views.values(), strict=True):
        if tab.open:
            with tab:
                view(report, key)


@st.cache_resource(max_entries=2, show_spinner=False)
def _report(folder: Path) -> Report:
    return load_report(folder)


def _downloads(job: Job, report: Report) -> None:
    with st.popover("Download", icon=":material/download:"), st.container(width=300):
        if report.model not in [entry.name for entry in list_models()]:
            st.caption(f"The model {plain(report.model)} has since been renamed or deleted.")
            return
        whole = " Both read each image whole, without tiles." * bool(report.tile)
        st.caption(f"An audit that opens offline, and a table with a row an image. Each is made on the click.{whole}")
        report_downloads(report.model, job.params["data"], job.params.get("reading", {}), report.split, job.id)


def _figures(report: Report, _key: str) -> None:
    grid = st.grid(3, min_column_width=360, gap="xsmall")
    for name, value in report.figures.items():
        grid.cell().markdown(f"**{written(name, value)}** {FIGURES[name]}")


def _classes(report: Report, key: str) -> None:
    precisions, (bars, curves) = average_precisions(report.scores, report.targets), st.columns([3, 2], gap="medium")
    with bars:
        show(charts.class_bars(report.classes, {"AP": precisions}, "Average precision (%)"), "ap", _HEIGHT)
        st.caption("A class reaches 100% if every image that shows it scores above every image that does not.")
    with curves:
        weakest = sorted(precisions, key=precisions.__getitem__)[:4]
        chart = st.container()
        labels = st.multiselect(
            "Precision and recall of", precisions, weakest, report.classes.__getitem__, **kept(f"{key}-curves")
        )
        with chart:
            show(charts.precision_curves(report, labels), "precision-recall", _HEIGHT - 30)


def _confusion(report: Report, _key: str) -> None:
    figure = charts.confusion_matrix(report)
    with st.container(width=min(1100, 320 + 70 * len(figure.data[0].x))):
        show(figure, "confusion", max(_HEIGHT, 120 + 20 * len(figure.data[0].x)))
    if report.multi_label:
        st.caption("An image may have several classes: a class that is wrongly named counts against each true one.")


def _localisation(report: Report, _key: str) -> None:
    scores, targets = report.scores[report.boxed], report.targets[report.boxed]
    points = {
        "Found": average_precisions(scores, targets),
        "Found and pointed at": average_precisions(scores, targets, report.hits[report.boxed]),
    }
    labels, *overlaps = report.overlaps.T
    boxes = {
        title: {int(label): 100 * float(values[labels == label].mean()) for label in np.unique(labels)}
        for title, values in zip(("IoU with a true box", "Share inside a true box"), overlaps, strict=True)
    }
    if detected := detection_precisions(report.detections, report.owed):
        points["Each object boxed"] = detected
    left, right = st.columns(2, gap="medium")
    with left:
        show(charts.class_bars(report.classes, points, "Average precision (%)"), "points", _HEIGHT)
    with right:
        show(charts.class_bars(report.classes, boxes, "Box overlap (%)"), "boxes", _HEIGHT)
    st.caption(
        f"{report.figures['box_hits']:.1f}% of {len(labels):,} boxes reach 0.5 IoU. There is one for each true class "
        f"of up to {MAX_BOX_IMAGES} images, and a class that the model missed counts as 0."
        + f" The boxes are those of the level {ALL_LEVELS[report.level]}."
        * (report.level != DEFAULT_LEVEL)
    )


def _masks(report: Report, key: str) -> None:
    series = {
        f"{ALL_LEVELS.get(level, level)}: {report.figures[f'miou_{level}']:.1f} mIoU": report.ious(level)
        for level in report.levels
    }
    show(charts.class_bars(["background", *report.classes], series, "IoU (%)"), "ious", _HEIGHT)
    galleries.masks(report, key)


def _repooled(report: Report, key: str) -> None:
    sweeps = _sweeps(report, key)
    names = list(report.score(report.scores))
    with st.container(horizontal=True, vertical_alignment="center"):
        name = st.segmented_control(
            "Metric",
            names,
            format_func=FIGURES.__getitem__,
            default=names[0],
            required=True,
            label_visibility="collapsed",
            **kept(f"{key}-figure"),
        )
        st.caption(
            "The same weights, pooled another way. For weights trained at each setting, use Retrain and compare."
        )
    for column, (symbol, curves) in zip(st.columns(2, gap="medium"), sweeps.items(), strict=False):
        lines = {title: {x: figures[name] for x, figures in points.items()} for title, points in curves.items()}
        with column:
            own = report.alpha if symbol == "α" else None
            show(charts.sweep(lines, symbol, f"{FIGURES[name]} (%)", own), f"repooled-{symbol}", _HEIGHT)


@st.cache_resource(max_entries=2, show_spinner="Pooling again", hash_funcs={Report: lambda report: report.model})
def _sweeps(report: Report, key: str) -> dict[str, Curves]:
    """`key` is part of the cache's key."""
    counts: dict[str, int | None] = {"The model's k": None} | ({"k = 1": 1} if report.counts else {})
    by_alpha = {title: {a: report.score(report.repooled(k, a)) for a in _ALPHAS} for title, k in counts.items()}
    by_count: Curves = {
        f"α = {alpha:g}": {k: report.score(report.repooled(k, alpha)) for k in report.counts}
        for alpha in (report.alpha or 1, 0)
    }
    return {"α": by_alpha} | ({"k": by_count} if report.counts else {})
