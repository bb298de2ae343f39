"""The Bags page's charts. None of them holds text from a user's file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from wsl_viz.bags.model import BagPrediction
from wsl_viz.bags.toy import SEPARATIONS, Round
from wsl_viz.colours import AGAINST, FOR
from wsl_viz.ui.common.charts import ACCENT, NEUTRAL

_METHOD_LINES = {"SyMIL": (ACCENT, "solid", "circle"), "LSVM": (NEUTRAL, "dash", "square")}
_CLASSES = ((1, "Positive", FOR, "triangle-up"), (-1, "Negative", AGAINST, "circle"))
_BAGS_DRAWN, _CLOUD_BAGS, _SPAN = 160, 60, 4.5
_MAX_BARS = 200


def boundary_chart(bags: np.ndarray, signs: np.ndarray, state: Round) -> go.Figure:
    """A sample of the instances, the ones selected in training, and the lines where an instance scores 0 and ±1."""
    figure = go.Figure()
    for sign, _, colour, symbol in _CLASSES:
        x, y = bags[:_CLOUD_BAGS][signs[:_CLOUD_BAGS] == sign].reshape(-1, 2).T.round(2)
        marker = {"color": colour, "symbol": symbol, "size": 4, "opacity": 0.3}
        figure.add_scatter(x=x, y=y, mode="markers", marker=marker, showlegend=False, hoverinfo="skip")
    for sign, name, colour, symbol in reversed(_CLASSES):
        x, y = state.selected[:_BAGS_DRAWN][signs[:_BAGS_DRAWN] == sign].T.round(2)
        marker = {"color": colour, "symbol": symbol, "size": 8, "line": {"color": "white", "width": 0.7}}
        figure.add_scatter(x=x, y=y, mode="markers", marker=marker, name=name, hoverinfo="skip")
    if length := np.linalg.norm(state.coef):
        normal = state.coef / length
        for score in (0, 1, -1):
            x, y = ((score - state.intercept) / length * normal + np.outer([-20, 20], [-normal[1], normal[0]])).T
            line = {"color": ACCENT, "width": 1.5, "dash": "dot"} if score else {"color": ACCENT, "width": 3}
            legend = {"name": "±1" if score else "Score 0", "showlegend": score >= 0}
            figure.add_scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip", **legend)
    axis = {"range": [-_SPAN, _SPAN], "zeroline": False, "showgrid": False, "constrain": "domain", "dtick": 2}
    return figure.update_layout(xaxis=axis, yaxis=axis | {"scaleanchor": "x"})


def accuracy_curve(curves: Mapping[str, Sequence[float]], separation: float) -> go.Figure:
    figure = go.Figure()
    for method, accuracies in curves.items():
        colour, dash, symbol = _METHOD_LINES[method]
        line, marker = {"color": colour, "dash": dash}, {"symbol": symbol, "size": 7}
        figure.add_scatter(x=SEPARATIONS, y=accuracies, name=method, line=line, marker=marker, yhoverformat=".1f")
    figure.add_vline(separation, line={"color": NEUTRAL, "width": 1, "dash": "dot"})
    return figure.update_layout(
        xaxis={"title": "Separation", "range": [0.05, 1.05]},
        yaxis={"title": "Accuracy (%)", "range": [50, 102]},
        hovermode="x unified",
    )


def folds_chart(titles: Sequence[str], figures: Sequence[Mapping[str, Any]]) -> go.Figure:
    """Each method's mean and standard deviation, over its folds' accuracies."""
    figure = go.Figure()
    for title, one in zip(titles, figures, strict=True):
        folds, faint = one["fold_accuracies"], {"color": NEUTRAL, "opacity": 0.4, "size": 7}
        figure.add_scatter(x=folds, y=[title] * len(folds), mode="markers", marker=faint, hoverinfo="skip")
    figure.add_scatter(
        x=[one["accuracy"] for one in figures],
        y=list(titles),
        error_x={"array": [one["std"] for one in figures], "color": ACCENT},
        mode="markers",
        marker={"color": ACCENT, "symbol": "diamond", "size": 12},
        hovertemplate="%{x:.1f}%<extra></extra>",
    )
    rows = {"range": [len(titles) - 0.5, -0.5], "showgrid": False}
    return figure.update_layout(
        showlegend=False, xaxis={"title": "Accuracy of each fold (%)", "showgrid": True}, yaxis=rows
    )


def instances_chart(prediction: BagPrediction) -> go.Figure:
    """A bar for each instance. Of a very large bag, only the highest and the lowest are drawn."""
    scores = prediction.instance_scores
    order = np.argsort(scores)
    shown = np.union1d(order[: _MAX_BARS // 2], order[-_MAX_BARS // 2 :])
    figure = go.Figure()
    hover = "Instance %{x}: %{y:.2f}<extra></extra>"
    figure.add_bar(x=shown + 1, y=scores[shown], marker_color=NEUTRAL, showlegend=False, hovertemplate=hover)
    for name, at, colour, symbol in (
        ("h+, the highest", prediction.h_plus, FOR, "triangle-up"),
        ("h−, the lowest", prediction.h_minus, AGAINST, "circle"),
    ):
        marker = {"color": colour, "symbol": symbol, "size": 15}
        figure.add_scatter(x=[at + 1], y=[scores[at]], mode="markers", marker=marker, name=name, hovertemplate=hover)
    ticks = {"dtick": 1} if len(scores) <= 20 else {}
    return figure.update_layout(xaxis={"title": "Instance"} | ticks, yaxis_title="Score")
