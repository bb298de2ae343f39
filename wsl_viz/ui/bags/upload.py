"""Uploading a file of bags, and saying how to read it."""

from dataclasses import dataclass

import streamlit as st

from wsl_viz.bags import BagSet, Columns, read_bags
from wsl_viz.bags.reading import BAG_SUFFIXES
from wsl_viz.limits import MAX_TABLE_BYTES
from wsl_viz.ui.page import plain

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


def upload_bags(label: str, key: str, n_features: int | None = None) -> Upload | None:
    """The file is read again only when it or a choice changes. `n_features` is that of a model to be applied."""
    suffixes = sorted(BAG_SUFFIXES)
    file = st.file_uploader(label, suffixes, key=f"{key}-file", help=_FORMATS, max_upload_size=MAX_TABLE_BYTES // 2**20)
    if not file:
        st.session_state.pop(key, None)
        return None
    with st.expander("Choose the columns", type="compact"), st.container(horizontal=True):
        hint = "A title, or a number from 1. Left empty, it is found from the table."
        bag = st.text_input("Bag column", key=f"{key}-bag", help=hint)
        target = st.text_input("Label column", key=f"{key}-label", help=hint)
        ignore = st.text_input("Columns to ignore", key=f"{key}-ignore", help="Titles or numbers, between commas.")
        hint = "LSVM, mi-SVM and MI-SVM treat the two classes differently."
        positive = None if n_features else st.text_input("Positive label", key=f"{key}-positive", help=hint).strip()
    columns = Columns(bag.strip(), target.strip(), [column for column in ignore.split(",") if column.strip()])
    choices = file.file_id, columns, positive, n_features
    if st.session_state.get(key, [None])[0] != choices:
        with st.spinner("Reading"):
            data = read_bags(file.getvalue(), file.name, columns, positive, n_features)
        st.session_state[key] = choices, Upload(file.getvalue(), columns, positive, data)
    upload: Upload = st.session_state[key][1]
    st.caption(plain(upload.data.summary()))
    return upload
