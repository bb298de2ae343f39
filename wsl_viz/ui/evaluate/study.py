"""A study's charts, which fill in as its heads are trained."""

from collections.abc import Sequence

import streamlit as st

from wsl_viz.evaluation.study import PARTS, SYMBOLS, Variant, load_study
from wsl_viz.evaluation.titles import FIGURES
from wsl_viz.jobs import Job
from wsl_viz.ui.common.charts import show
from wsl_viz.ui.common.page import plain
from wsl_viz.ui.common.widgets import kept_tabs
from wsl_viz.ui.evaluate import charts

_CORRELATION = "map_correlation"
_SOURCES = {
    "ladder": "After Tables 5.2, 6.2 and 6.4 of the thesis.",
    "k": "After Figure 6.8 of the thesis.",
    "alpha": "After Figure 6.5 of the thesis.",
    "maps": "After Table 6.3 of the thesis. A correlation near 1 means that a class's M maps have learned one thing.",
}


def show_study(job: Job) -> None:
    if not (study := load_study(job.folder)):
        return
    st.caption(f"**Retrained** for each setting, with one seed: {plain(study.description)}.")
    parts = list(dict.fromkeys(variant.part for variant in study.variants))
    for tab, part in zip(kept_tabs([PARTS[part] for part in parts], f"{job.id}-part"), parts, strict=True):
        with tab:
            if not (variants := study.finished(part)):
                st.caption("No head of this part is trained yet.")
                continue
            (_ladder if part == "ladder" else _sweep)(variants)
            st.caption(_SOURCES[part])


def _ladder(variants: Sequence[Variant]) -> None:
    series = {FIGURES[name]: [variant.figures[name] for variant in variants] for name in variants[0].figures}
    figure = charts.ladder([variant.title for variant in variants], series)
    show(figure, "study-ladder", 80 + (12 + 11 * len(series)) * len(variants))


def _sweep(variants: Sequence[Variant]) -> None:
    part, names = variants[0].part, dict.fromkeys(name for variant in variants for name in variant.figures)
    for column, name in zip(st.columns(len(names), gap="medium"), names, strict=True):
        curves: dict[str, dict[float, float]] = {}
        for variant in variants:
            if name in variant.figures and variant.value is not None:
                curves.setdefault(variant.title, {})[variant.value] = variant.figures[name]
        figure = charts.sweep(curves, SYMBOLS[part], FIGURES[name] + ("" if name == _CORRELATION else " (%)"))
        with column:
            show(figure.update_yaxes(range=[0, 1.05] if name == _CORRELATION else None), f"study-{part}-{name}", 290)
