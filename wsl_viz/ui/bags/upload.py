"""Uploading a file of bags, and saying how to read it."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from wsl_viz.bags import BagModel, BagSet, Columns, read_bags
from wsl_viz.bags.readers import BAG_SUFFIXES
from wsl_viz.limits import MAX_TABLE_BYTES
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.common.page import plain
from wsl_viz.ui.common.widgets import show_warnings

_FORMATS = (
    "A CSV or spreadsheet with a row for each instance: its bag, the bag's label, and its features. "
    "C4.5 (.data) and MATLAB (.mat) files are read too."
)


@dataclass(frozen=True, eq=False)
class Upload:
    content: bytes
    columns: Columns
    positive: str | None
    data: BagSet


def upload_bags(label: str, key: str, model: BagModel | None = None) -> Upload | None:
    """Bags to train on, or to apply `model` to. The file is read again only when it or a choice changes."""
    suffixes = sorted(BAG_SUFFIXES | {".arff"})  # so that the reader can say what to do with one
    file = st.file_uploader(label, suffixes, key=f"{key}-file", help=_FORMATS, max_upload_size=MAX_TABLE_BYTES // 2**20)
    if not file:
        st.session_state.pop(key, None)
        return None
    with st.expander("Choose the columns", type="compact"), st.container(horizontal=True):
        hint = "A title, or a number from 1. Left empty, it is found from the table."
        bag = st.text_input("Bag column", key=f"{key}-bag", help=hint)
        target = st.text_input("Label column", key=f"{key}-label", help=hint)
        ignore = st.text_input("Columns to ignore", key=f"{key}-ignore", help="Titles or numbers, between commas.")
    columns = Columns(bag.strip(), target.strip(), [column for column in ignore.split(",") if column.strip()])
    readings = st.session_state.setdefault(key, {})
    upload = _read(readings, "as found", file, columns, None, model)
    summary = st.container()
    keep, positive = _choices(upload.data, model, f"{key}-{file.file_id}")
    if keep or positive:
        upload = _read(readings, "as chosen", file, replace(columns, keep=keep), positive, model)
    with summary:
        st.caption(plain(upload.data.summary()))
        show_warnings(upload.data.warnings)
    return upload


def _choices(found: BagSet, model: BagModel | None, key: str) -> tuple[list[str], str | None]:
    """The columns to put back, and the positive label if it is chosen."""
    keep, positive = [], None
    with st.container(horizontal=True):
        if found.left_out and not model:
            names = {str(column.number): str(column) for column in found.left_out}
            keep = st.multiselect(
                "Put back", names, format_func=names.__getitem__, placeholder="None", key=f"{key}-keep"
            )
        if not model and len(found.classes) == 2:
            hint = "LSVM, mi-SVM and MI-SVM treat the two classes differently."
            positive = st.selectbox("Positive label", found.classes, 1, key=f"{key}-positive", help=hint)
            return keep, None if positive == found.classes[1] else positive
        if model and len(model.description.classes) == 2 and 1 <= len(found.classes) <= 2:
            question = f"Label for the model's {plain(model.description.classes[1])}"
            positive = st.selectbox(question, found.classes, None, placeholder="As found", key=f"{key}-positive")
    return keep, positive


def _read(
    readings: dict[str, Any],
    slot: str,
    file: UploadedFile,
    columns: Columns,
    positive: str | None,
    model: BagModel | None,
) -> Upload:
    def read() -> Upload:
        content = file.getvalue()
        with st.spinner("Reading"):
            data = (model.read if model else read_bags)(content, file.name, columns, positive)
        return Upload(content, columns, positive, data)

    choices = file.file_id, columns, positive, model and (model.description, model.n_features)
    return memoize(readings, slot, choices, read)
