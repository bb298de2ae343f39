"""The Evaluate page's charts."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import plotly.graph_objects as go

from wsl_viz.colours import DISTINCT
from wsl_viz.evaluation.cases import answer_names, class_table, confusion
from wsl_viz.evaluation.report import Report, Roc
from wsl_viz.metrics import precision_recall
from wsl_viz.ui.common.charts import ACCENT, NEUTRAL, bar_gap, chart_text

MAX_CLASSES = 40
_COLOURS = (ACCENT, *(colour for colour in DISTINCT if colour not in ("#009e73", "#f0e442")))
_PER_CENT = {"range": [0, 102]}


def class_bars(names: Sequence[str], series: Mapping[str, Mapping[int, float]], title: str) -> go.Figure:
    """A group of bars for each class. Of very many classes, those that the first series scores lowest."""
    first = next(iter(series.values()))
    labels = sorted(sorted(first, key=first.__getitem__)[:MAX_CLASSES])
    figure, x = go.Figure(), [chart_text(names[label]) for label in labels]
    for (name, values), colour in zip(series.items(), cycle(_COLOURS)):
        figure.add_bar(x=x, y=[values.get(one) for one in labels], name=name, marker_color=colour, yhoverformat=".1f")
    among = f"The weakest {len(labels)} of {len(first):,} classes" if len(labels) < len(first) else None
    return figure.update_layout(
        xaxis={"type": "category", "dtick": 1, "title": among},
        yaxis={"title": title} | _PER_CENT,
        hovermode="x unified",
        showlegend=len(series) > 1,
        bargap=bar_gap(len(labels) * len(series)),
    )


def precision_curves(report: Report, labels: Sequence[int]) -> go.Figure:
    figure = go.Figure()
    for label, colour in zip(labels, cycle(_COLOURS)):
        precision, recall = precision_recall(report.scores[:, label], report.targets[:, label])
        steps = np.flatnonzero(np.diff(recall, prepend=0))  # so that the area under the curve is the AP
        x, y = 100 * np.r_[0, recall[steps]], 100 * np.r_[precision[steps[0]], precision[steps]]
        line = {"color": colour, "shape": "vh"}
        figure.add_scatter(x=x, y=y, mode="lines", line=line, name=chart_text(report.classes[label]))
    return figure.update_layout(
        xaxis={"title": "Recall (%)", "hoverformat": ".1f"} | _PER_CENT,
        yaxis={"title": "Precision (%)", "hoverformat": ".1f"} | _PER_CENT,
        showlegend=True,
    )


def roc_curve(roc: Roc) -> go.Figure:
    figure, rates = go.Figure(), "Catches %{y:.1f}%, with %{x:.1f}% false alarms<extra></extra>"
    figure.add_shape(type="line", x0=0, y0=0, x1=100, y1=100, line={"color": NEUTRAL, "width": 1, "dash": "dot"})
    figure.add_scatter(x=roc.false_alarms, y=roc.caught, mode="lines", name="Every threshold", line_color=ACCENT)
    marker = {"size": 12, "color": _COLOURS[1]}
    figure.add_scatter(x=roc.point[:1], y=roc.point[1:], mode="markers", name="The model's own", marker=marker)
    axis = {"range": [-4, 104], "dtick": 25}
    return figure.update_traces(hovertemplate=rates).update_layout(
        xaxis=axis | {"title": "False alarms (%)"}, yaxis=axis | {"title": "Caught (%)"}
    )


def confusion_matrix(report: Report) -> go.Figure:
    """Coloured by the share of each true class's images. Of very many classes, the most confused."""
    counts, totals, answers = confusion(report), class_table(report)["images"], answer_names(report)
    involved = np.flatnonzero(totals + counts.sum(axis=0))
    errors = (counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal())[involved]
    labels = np.sort(involved[np.argsort(-errors, kind="stable")[:MAX_CLASSES]])
    counts, names = counts[np.ix_(labels, labels)], [chart_text(answers[label]) for label in labels]
    heatmap = go.Heatmap(
        x=names,
        y=names,
        z=np.sqrt(counts / totals[labels, None].clip(1)),  # the root keeps a rare confusion visible
        text=np.where(counts, counts.astype(str), ""),
        texttemplate="%{text}",
        customdata=counts,
        hovertemplate="%{y}, predicted %{x}: %{customdata}<extra></extra>",
        colorscale=[(0, "rgba(23,134,142,0.06)"), (1, ACCENT)],
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=1,
        ygap=1,
    )
    axis = {"type": "category", "dtick": 1, "showgrid": False}
    among = f" (the {len(labels)} most confused)" if len(labels) < len(involved) else ""
    return go.Figure(heatmap).update_layout(
        xaxis=axis | {"title": f"Predicted{among}"}, yaxis=axis | {"title": "True", "autorange": "reversed"}
    )


def sweep(curves: Mapping[str, Mapping[float, float]], symbol: str, title: str, own: float | None = None) -> go.Figure:
    """A figure against one setting, a line for each curve. `own` marks the model's own value."""
    figure = go.Figure()
    for (name, points), colour, dash in zip(curves.items(), cycle(_COLOURS), cycle(("solid", "dash"))):
        line = {"color": colour, "dash": dash}
        figure.add_scatter(x=list(points), y=list(points.values()), name=name, mode="lines+markers", line=line)
    if own is not None:
        figure.add_vline(own, line={"color": NEUTRAL, "width": 1, "dash": "dot"})
    values = sorted({value for points in curves.values() for value in points})
    spaced = [value for value in values if value == values[-1] or value < 0.8 * values[-1]]
    ticks = {"tickvals": spaced} if symbol != "α" else {}
    return figure.update_traces(cliponaxis=False).update_layout(
        xaxis={"title": symbol, "type": "log" if symbol == "k" else "linear"} | ticks,
        yaxis={"title": title, "hoverformat": ".5~g", "autorangeoptions": {"clipmax": 100}},
        hovermode="x unified",
        showlegend=True,
    )


def ladder(titles: Sequence[str], series: Mapping[str, Sequence[float]]) -> go.Figure:
    figure = go.Figure()
    for (name, values), colour in zip(series.items(), cycle(_COLOURS)):
        figure.add_bar(y=list(titles), x=list(values), name=name, orientation="h", marker_color=colour)
    figure.update_traces(texttemplate="%{x:.1f}", textposition="outside", constraintext="none", hoverinfo="skip")
    return figure.update_layout(
        xaxis={"title": "Per cent", "range": [0, 106]}, yaxis={"autorange": "reversed"}, showlegend=True
    )
