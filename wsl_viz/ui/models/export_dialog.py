"""A model to download as an ONNX file or as a web site."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import streamlit as st
from pathvalidate import sanitize_filename
from streamlit.typing import UploadedFile

from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import Entry
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.widgets import download_button


@st.dialog("Export to ONNX")
def export_dialog(entry: Entry) -> None:
    st.markdown(
        f"**{plain(entry.name)}** as one file that needs no PyTorch. It takes `image`, uint8 [H, W, 3] in RGB, and "
        "gives `scores`, `probabilities` and `maps`. The class names are in its metadata."
    )
    with showing_errors(), tempfile.TemporaryDirectory() as place:
        _export(entry, file := Path(place, f"{entry.name}.onnx"))
        _offer(file, "the file")


@st.dialog("Export as a web site")
def web_dialog(entry: Entry) -> None:
    st.markdown(
        f"**{plain(entry.name)}** as a folder for any static host. Visitors try it on their own photos, which never "
        "leave their devices. Whoever can open the site can also copy the model."
    )
    examples = st.file_uploader(
        "Examples to open on",
        accept_multiple_files=True,
        help="These are published with the site. Without any, it opens on the bundled photos.",
    )
    lessons = st.checkbox("Add the lessons and the presenter view")
    if not st.button("Make the site"):
        return
    with showing_errors(), tempfile.TemporaryDirectory() as place:
        options = [f"--example={_saved(one, Path(place, str(number)))}" for number, one in enumerate(examples)]
        _export(entry, site := Path(place, f"{entry.name}-site"), "--format=web", *options, *["--lessons"] * lessons)
        _offer(Path(shutil.make_archive(str(site), "zip", site)), "the site")
        st.caption("Unzip it and publish the folder. To try it first, run `python -m http.server` there.")


def _saved(upload: UploadedFile, folder: Path) -> Path:
    folder.mkdir()
    (file := folder / (sanitize_filename(upload.name).strip(".") or "image")).write_bytes(upload.getvalue())
    return file


def _export(entry: Entry, out: Path, *options: str) -> None:
    """In a process of its own: the exporter changes state that every tab's thread shares."""
    require_owner()
    command = [sys.executable, "-m", "wsl_viz", "export", str(entry.folder), "--out", str(out), *options]
    with st.spinner("Exporting, and checking the result against the model…", show_time=True):
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="backslashreplace")
    lines = done.stderr.splitlines()
    if done.returncode:
        raise WslVizError(lines[-1].removeprefix("wsl-viz: ") if lines else "The export was stopped.")
    for line in lines:
        if line.startswith("warning: "):
            st.warning(plain(line.removeprefix("warning: ")))


def _offer(file: Path, what: str) -> None:
    label = f"Download {what} ({file.stat().st_size / 2**20:,.1f} MB)"
    download_button(label, file.read_bytes(), file.name, type="primary")
