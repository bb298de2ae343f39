"""A finished evaluation: its figures, and a tab for each way to look at it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.inputs import AuditInputs
from wsl_viz.data.options import Reading
from wsl_viz.evaluation.cases import answer_names, class_table, worst_mistakes
from wsl_viz.evaluation.detection import detection_precisions
from wsl_viz.evaluation.localisation_metrics import MAX_BOX_IMAGES
from wsl_viz.evaluation.numbers import NumberReport
from wsl_viz.evaluation.report import Report, load_report
from wsl_viz.evaluation.titles import FIGURES
from wsl_viz.exports.audit_report import images_csv, report_html
from wsl_viz.jobs import Job
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL
from wsl_viz.metrics import average_precisions
from wsl_viz.progress import SILENT
from wsl_viz.ui.common.charts import show
from wsl_viz.ui.common.navigation import apply_button, open_in_audit
from wsl_viz.ui.common.page import page, plain
from wsl_viz.ui.common.scores import show_scores, written
from wsl_viz.ui.common.selection import Selection
from wsl_viz.ui.common.widgets import download_menu, kept, kept_tabs, show_notices
from wsl_viz.ui.evaluate import charts, galleries
from wsl_viz.ui.evaluate.alarms import caught_and_missed
from wsl_viz.ui.evaluate.example import STORIES
from wsl_viz.ui.evaluate.numbers import show_numbers

# The last tab has every metric.
_HEADLINES = ("map", "accuracy", "balanced_accuracy", "localization_map", "detection_map", "corloc", "miou")
_FINDING_HEADLINES = ("auroc", "caught", "false_alarms", "mask_iou", "object_f1", "count_error")
_ALPHAS = [step / 10 for step in range(16)]
_HEIGHT = 245
_DOWNLOADS: dict[str, tuple[str, Callable[[Audit], bytes | str]]] = {
    "HTML report": ("report.html", report_html),
    "CSV": ("images.csv", images_csv),
}

Curves = dict[str, dict[float, dict[str, float]]]


def show_evaluation(job: Job) -> None:
    if job.status == "done":
        report = _report(job.folder)
        with st.container():
            show_notices(galleries.model_notices(report))
        if isinstance(report, NumberReport):
            show_numbers(report, job.id)
        else:
            _show_report(report, job.id, partial(_next_steps, job, report))


def show_example(report: Report) -> None:
    with st.container(border=True):
        st.markdown(f"**An example.** {STORIES[report.split]}")
        audit = partial(st.page_link, page("Audit"), label="Correct it in Audit", icon=":material/fact_check:")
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
        st.metric(f"{report.unit.title()} right", f"{right:,} of {len(report.paths):,}", help=meaning, width="content")
        show_scores(headlines, report.figures.get("baseline_accuracy"))
        st.space("stretch")
        actions()
    # Each view is given the start of its widgets' keys, so that every report has its own place.
    views: dict[str, Callable[[Report, str], None]] = {"Images": galleries.answers}
    if report.roc:
        views["Caught and missed"] = partial(caught_and_missed, report.roc)
    views["Classes"] = _classes
    if len(answer_names(report)) > 1:
        views["Confusion"] = _confusion
    if len(report.overlaps):
        views["Points and boxes"] = _localisation
    if report.levels:
        views["Masks"] = _masks
    views |= {"Effect of h−": galleries.find_a_case, "Other k and α": _repooled, "All metrics": _figures}
    for tab, view in zip(kept_tabs(list(views), f"{key}-view"), views.values(), strict=True):
        if tab.open:
            with tab:
                view(report, key)


@st.cache_resource(max_entries=2, show_spinner=False)
def _report(folder: Path) -> Report | NumberReport:
    return load_report(folder)


def _next_steps(job: Job, report: Report) -> None:
    with st.container(horizontal=True, gap="xsmall", width="content"):
        can_audit = not galleries.model_notices(report) and report.unit != "slides"
        if can_audit and st.button(
            "Audit", icon=":material/fact_check:", help="See what it relies on, and correct it."
        ):
            open_in_audit(report.model, job.params["data"], job.params.get("reading"))
        apply_button(report.model)
        _downloads(job, report)


def _downloads(job: Job, report: Report) -> None:
    @cache
    def audit() -> Audit:
        dataset = Selection(report.model, job.params["data"], Reading(**job.params.get("reading", {}))).read(SILENT)
        return Audit.of(AuditInputs.of(dataset, report.model, report.split))

    note = "The report is an audit that opens offline. The CSV has a row for each image."
    note += " Both read each image whole, without tiles." * bool(report.tile)
    notices = galleries.model_notices(report)
    download_menu(report.model, {} if notices else _DOWNLOADS, audit, note=plain(notices[0]) if notices else note)


def _figures(report: Report, _key: str) -> None:
    grid = st.grid(3, min_column_width=360, gap="xsmall")
    for name, value in report.figures.items():
        grid.cell().markdown(f"**{written(name, value)}** {FIGURES[name]}")


def _classes(report: Report, key: str) -> None:
    precisions = average_precisions(report.scores, report.targets)
    bars, curves = st.columns([3, 2], gap="medium")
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
    matrix, table = st.columns(2, gap="medium")
    height = max(_HEIGHT, 120 + 20 * len(figure.data[0].x))
    with matrix:
        show(figure, "confusion", height)
    columns = {"class": list(map(plain, answer_names(report)))} | class_table(report)
    frame = pd.DataFrame(columns).rename(columns=str.capitalize).set_index("Class")
    with table.container(height=height if len(frame) > 6 else "content", border=False):
        st.table(frame.style.format("{:.1f}%", ["Precision", "Recall"], na_rep="–"), border="horizontal")
    if not report.one_answer:
        st.caption("An image may have several classes: a class that is wrongly named counts against each true one.")


def _localisation(report: Report, _key: str) -> None:
    scores, targets = report.scores[report.boxed], report.targets[report.boxed]
    points = {
        "Classification": average_precisions(scores, targets),
        "Point localisation": average_precisions(scores, targets, report.hits[report.boxed]),
    }
    labels, *overlaps = report.overlaps.T
    boxes = {
        title: {int(label): 100 * float(values[labels == label].mean()) for label in np.unique(labels)}
        for title, values in zip(("Box IoU", "Share inside a true box"), overlaps, strict=True)
    }
    if detected := detection_precisions(report.detections, report.owed):
        points["Detection"] = detected
    left, right = st.columns(2, gap="medium")
    with left:
        show(charts.class_bars(report.classes, points, "Average precision (%)"), "points", _HEIGHT)
    with right:
        show(charts.class_bars(report.classes, boxes, "Per cent"), "boxes", _HEIGHT)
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
