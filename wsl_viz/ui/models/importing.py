"""Adding a model from an uploaded file."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from wsl_viz.limits import MAX_MAPS, MAX_SIZE, MIN_SIZE
from wsl_viz.models.importing import import_model
from wsl_viz.pooling.settings import MAX_ALPHA
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.models.names import check_not_promised, free_name
from wsl_viz.ui.page import plain, showing_errors


def import_form() -> None:
    require_owner()
    upload, checkpoint = st.columns(2, gap="large")
    with checkpoint:
        st.caption("For a checkpoint. What you leave empty suits its kind of network; a wsl-viz zip ignores them all.")
        classes = st.text_area(
            "Class names, one a line", placeholder="Default: ImageNet's names, or numbers", **kept("import-classes")
        )
        settings = _settings()
    with upload:
        st.caption("Only weights are read: nothing in the file is run.")
        file = st.file_uploader("A wsl-viz zip, a wildcat.pytorch checkpoint, or a timm or torchvision ResNet")
        stem = free_name(PurePath(file.name).name.split(".")[0]) if file else ""
        name = st.text_input("Name for the model", placeholder=stem, **kept("import-name")).strip() or stem
        if st.button("Import the model", type="primary", icon=":material/upload:", disabled=not file) and file:
            with showing_errors(), st.spinner("Importing"):
                check_not_promised(name)
                model = import_model(file.getvalue(), name, classes=classes.splitlines(), source=file.name, **settings)
                st.success(plain(f"Imported {model.name}: {model.config.method}, {len(model.classes):,} classes."))


def _settings() -> dict[str, Any]:
    """Only those that the user has given, so that a classifier opens on its own pooling and size."""

    def field(name: str) -> dict[str, Any]:
        return {"placeholder": "Its own", **kept(f"import-{name}")}

    first, second = st.columns(3), st.columns(3)
    given = {
        "k_plus": first[0].text_input("k+", help="A count, or a share such as 20%.", **field("k-plus")) or None,
        "k_minus": first[1].text_input("k−", **field("k-minus")) or None,
        "alpha": first[2].number_input("α", 0.0, float(MAX_ALPHA), None, 0.1, **field("alpha")),
        "maps": second[0].number_input("M", 1, MAX_MAPS, None, **field("maps")),
        "size": second[1].number_input("Image size in pixels", MIN_SIZE, MAX_SIZE, None, 32, **field("size")),
    }
    return {name: value for name, value in given.items() if value is not None}
