"""A finished evaluation of numbers: its figures, and predicted against true."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from wsl_viz.data.files import storable
from wsl_viz.data.tables import csv_text
from wsl_viz.evaluation.cases import Case
from wsl_viz.evaluation.numbers import NumberReport
from wsl_viz.ui.common.charts import ACCENT, NEUTRAL, chart_text, show
from wsl_viz.ui.common.navigation import apply_button
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.scores import show_scores
from wsl_viz.ui.common.widgets import download_button, kept
from wsl_viz.ui.evaluate.galleries import case_card, open_case

_WORST = 3
_JITTER = 0.3  # of the step between grades, whose points would hide one another


def show_numbers(report: NumberReport, key: str) -> None:
    names, label = report.classes, 0
    if len(names) > 1:
        label = st.selectbox(
            "Target", range(len(names)), format_func=names.__getitem__, width=240, **kept(f"{key}-target")
        )
    parts = ((*name.partition(":")[::2], value) for name, value in report.figures.items())
    with st.container(horizontal=True, gap="medium"):
        show_scores({figure: value for figure, target, value in parts if target in ("", names[label])})
        st.space("stretch")
        apply_button(report.model)
        download_button("CSV", lambda: _table(report), f"{report.model}-images.csv")
    known = np.flatnonzero(~np.isnan(report.targets[:, label]))
    errors = np.abs(report.estimates[known, label, 0] - report.targets[known, label])
    plot, worst = st.columns(2, gap="medium")
    with plot:
        clicked = show(_scatter(report, label, known), f"{key}-{label}-scatter", 310, selectable=True)
        st.caption("Each point is an image. Click one to open it in Explore.")
    with worst, st.container(gap="xsmall"):
        st.markdown("**Largest errors**")
        grid = st.grid(_WORST, min_column_width=140, gap="xsmall")
        for image in known[np.argsort(-errors, kind="stable")[:_WORST]].tolist():
            with grid.cell(), showing_errors():
                case_card(report, Case(image, label), key, plain(_described(report, image, label)))
    for point in clicked[:1]:
        with showing_errors():
            open_case(report, int(point["customdata"][0]), names[label], f"chart-{key}-{label}-scatter")


def _described(report: NumberReport, image: int, label: int) -> str:
    digits = report.regression["quantities"][label]["digits"]
    value, low, high = (f"{one:,.{digits}f}" for one in report.estimates[image, label])
    return f"True {report.targets[image, label]:g}, predicted {value} ({low} to {high})"


def _scatter(report: NumberReport, label: int, images: np.ndarray) -> go.Figure:
    quantity, truth = report.regression["quantities"][label], report.targets[images, label]
    values, low, high = report.estimates[images, label].T
    places, levels = np.stack([truth, values]), quantity["levels"]
    if levels:
        places = places + _JITTER * np.diff(levels).min() * np.random.default_rng(0).uniform(-1, 1, places.shape)
    figure, inside = go.Figure(), (low <= truth) & (truth <= high)
    ends = {"x0": places.min(), "y0": places.min(), "x1": places.max(), "y1": places.max()}
    figure.add_shape(type="line", line={"color": NEUTRAL, "width": 1, "dash": "dot"}, layer="below", **ends)
    for name, some, marker in [
        ("Inside its interval", inside, {"color": ACCENT}),
        ("Outside", ~inside, {"color": "#d55e00", "symbol": "diamond"}),
    ]:
        figure.add_scatter(
            x=places[0, some],
            y=places[1, some],
            customdata=[[image] for image in images[some].tolist()],
            hovertext=[
                chart_text(f"{storable(Path(report.paths[image]).name)}. {_described(report, image, label)}")
                for image in images[some]
            ],
            hoverinfo="text",
            name=name,
            mode="markers",
            marker=marker | {"size": 9, "opacity": 0.8},
        )
    title = chart_text(report.classes[label] + f" ({quantity['unit']})" * bool(quantity["unit"]))
    ticks = {"tickvals": levels} if levels else {}
    return figure.update_layout(
        xaxis={"title": f"True {title}"} | ticks, yaxis={"title": f"Predicted {title}"} | ticks, showlegend=True
    )


def _table(report: NumberReport) -> bytes:
    rows = [
        [storable(path), name, *("" if np.isnan(one) else float(f"{one:.6g}") for one in (truth, *estimate))]
        for path, truths, estimates in zip(report.paths, report.targets, report.estimates, strict=True)
        for name, truth, estimate in zip(report.classes, truths, estimates, strict=True)
    ]
    return csv_text([["file", "target", "label", "value", "low", "high"], *rows]).encode("utf-8-sig")
