"""A model as an ONNX file to download."""

import subprocess
import sys
import tempfile
from pathlib import Path

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import Entry
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.page import plain, showing_errors


@st.dialog("Export to ONNX")
def export_dialog(entry: Entry) -> None:
    st.markdown(
        f"**{plain(entry.name)}** as one file that needs no PyTorch. It takes `image`, uint8 [H, W, 3] in RGB, and "
        "gives `scores`, `probabilities` and `maps`. The class names are in its metadata."
    )
    with showing_errors():
        require_owner()
        with st.spinner("Exporting, and checking the file against the model…", show_time=True):
            content, remarks = _exported(entry.folder)
        for remark in remarks:
            st.warning(plain(remark))
        label = f"Download the file ({len(content) / 2**20:,.1f} MB)"
        st.download_button(label, content, f"{entry.name}.onnx", on_click="ignore", type="primary")


def _exported(folder: Path) -> tuple[bytes, list[str]]:
    """In a process of its own: the exporter changes state that every tab's thread shares."""
    with tempfile.TemporaryDirectory() as place:
        file = Path(place, "model.onnx")
        command = [sys.executable, "-m", "wsl_viz", "export", str(folder), "--out", str(file)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="backslashreplace")
        lines = done.stderr.splitlines()
        if done.returncode:
            raise WslVizError(lines[-1].removeprefix("wsl-viz: ") if lines else "The export was stopped.")
        return file.read_bytes(), [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]
