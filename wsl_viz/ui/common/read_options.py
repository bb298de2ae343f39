"""The fields that overrule how a data set is read."""

from typing import Any

import streamlit as st

from wsl_viz.data.options import LAYOUTS, TARGETS, UNLABELLED

_AUTOMATIC = "Automatic"
_CHOICES: dict[str, tuple[str, dict[Any, str]]] = {
    "layout": ("Read as", LAYOUTS),
    "target": ("Labels are", TARGETS),
    "multi_label": ("An image has", {False: "one label", True: "any number of labels"}),
    "unlabelled": ("Unlabelled images", UNLABELLED),
}
_TEXTS = {
    "file_column": ("Column of files", "A title, or a number from 1."),
    "label_columns": ("Columns of labels", "Titles or numbers, with commas between."),
    "bag_by": ("Bags by", "If many images share one label: “folder”, or the column of a patient or a sequence."),
    "separator": ("Between labels", "What separates the labels in a cell: a sign such as ; or /, “space” or “none”."),
    "encoding": ("Encoding of text", "Such as cp1252, cp1251, gbk or utf-16."),
    "name_encoding": ("Encoding of names", "For a zip made on Windows: cp850, cp866, gbk or cp932, by its language."),
}


def reading_fields(key: str, source: str) -> dict[str, Any]:
    """The fields of `Reading` that the user has set. They belong to `source`, so other data starts afresh."""
    values: dict[str, Any] = {}
    with st.expander("Read it differently", type="compact"), st.container(horizontal=True):
        for name, (label, choices) in _CHOICES.items():
            values[name] = st.selectbox(
                label,
                choices,
                index=None,
                format_func=choices.__getitem__,
                placeholder=_AUTOMATIC,
                key=f"{key}-{name}-{source}",
                persist_state="session",
                width=180,
            )
        for name, (label, about) in _TEXTS.items():
            text = st.text_input(
                label,
                placeholder=_AUTOMATIC,
                help=about,
                key=f"{key}-{name}-{source}",
                persist_state="session",
                width=180,
            )
            values[name] = text.strip() or ("space" if text and name == "separator" else None)
    values["group_by"] = st.session_state.get(group_by_key(key, source), "").strip() or None
    return {name: value for name, value in values.items() if value is not None}


def group_by_key(key: str, source: str) -> str:
    """Of Train's field Group by. A column that it names is not read as labels."""
    return f"{key}-group_by-{source}"


def fill_reading_fields(key: str, source: str, reading: dict[str, Any]) -> None:
    """Set the fields to what `reading_fields` once returned."""
    for name, value in reading.items():
        st.session_state[f"{key}-{name}-{source}"] = ", ".join(value) if isinstance(value, list | tuple) else value
