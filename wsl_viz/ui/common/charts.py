"""What every Plotly chart shares."""

import html
from typing import Any

import plotly.graph_objects as go
import streamlit as st

NEUTRAL, ACCENT = "#8a94a0", "#17868e"


def show(figure: go.Figure, key: str, height: int, selectable: bool = False) -> list[Any]:
    """Gives the points that were clicked, if it is `selectable`."""
    figure.update_layout(
        height=height,
        margin={"l": 0, "r": 4, "t": 4, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        dragmode=False,
    )
    options: dict[str, Any] = {"on_select": "rerun", "selection_mode": "points"} if selectable else {}
    event = st.plotly_chart(figure, key=f"chart-{key}", config={"displayModeBar": False}, **options)
    return list(event.selection.points) if selectable else []


def bar_gap(count: int) -> float:
    """Plotly's `bargap`, so that a few bars do not become slabs."""
    return max(0.2, 1 - count / 8)


def chart_text(text: str) -> str:
    """Escape a user's text for Plotly, which reads some HTML, TeX between dollars, and %{...} in hover texts."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")
