"""Images that show something against those that show nothing: the ROC curve, and what the model catches and misses."""

import numpy as np
import streamlit as st
from scipy.special import expit

from wsl_viz.evaluation.cases import Case
from wsl_viz.evaluation.report import Report, Roc
from wsl_viz.ui.common.charts import show
from wsl_viz.ui.common.page import plain
from wsl_viz.ui.evaluate import charts
from wsl_viz.ui.evaluate.galleries import choose_cases, show_cases

_KINDS = {
    "Missed": ("The lowest scores come first.", "Nothing is missed."),
    "False alarms": ("The most confident come first.", "There is no false alarm."),
    "Caught": ("The most confident come first.", "Nothing is caught."),
}


def caught_and_missed(roc: Roc, report: Report, key: str) -> None:
    curve, gallery = st.columns([1, 2], gap="medium")
    showing = len(roc.hits) + len(roc.misses)
    with curve:
        show(charts.roc_curve(roc), "roc", 230)
        st.caption(
            f"The model says yes above a probability of {expit(report.threshold):.1%}. That catches {len(roc.hits):,} "
            f"of {showing:,}, with a false alarm on {len(roc.alarms):,} of {len(report.paths) - showing:,}."
        )

    def describe(case: Case) -> str:
        score, name = report.scores[case.image, case.label], plain(report.classes[case.label])
        return f"{'Said' if score > report.threshold else 'Missed'} **{name}** at {expit(score):.1%}"

    with gallery:
        images = dict(zip(_KINDS, (roc.misses, roc.alarms, roc.hits), strict=True))
        kind = choose_cases(
            {kind: f"{kind}: {len(some):,}" for kind, some in images.items()},
            {kind: _KINDS[kind][not len(some)] for kind, some in images.items()},
            next(kind for kind, some in images.items() if len(some)),
            f"{key}-alarms",
        )
        # A miss is of a class that is there. An alarm, true or false, is for the class that scores highest.
        scores = np.where(report.targets > 0, report.scores, -np.inf) if kind == "Missed" else report.scores
        cases = [Case(image, int(scores[image].argmax())) for image in images[kind].tolist()]
        show_cases(report, cases, f"{key}-{list(_KINDS).index(kind)}-alarms", describe)
