"""Adding a model from an uploaded file."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from wsl_viz.limits import MAX_MAPS, MAX_SIZE, MIN_SIZE
from wsl_viz.models.importing import import_model
from wsl_viz.pooling.settings import MAX_ALPHA
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.models.names import check_not_promised, free_name
from wsl_viz.ui.page import plain, showing_errors


def import_form() -> None:
    require_owner()
    upload, checkpoint = st.columns(2, gap="large")
    with checkpoint:
        st.caption("A checkpoint does not store these. A wsl-viz zip does, and ignores them.")
        classes = st.text_area("Class names, one a line", placeholder="Default: ImageNet's names, or numbers")
        first, second = st.columns(3), st.columns(3)
        k_plus = first[0].text_input("k+", placeholder="20%", help="A plain classifier averages all regions.")
        k_minus = first[1].text_input("k−", placeholder="As k+")
        alpha = first[2].number_input("α", 0.0, float(MAX_ALPHA), None, 0.1, placeholder="0.7")
        maps = second[0].number_input("M", 1, MAX_MAPS, None, placeholder="From the names")
        size = second[1].number_input("Image size in pixels", MIN_SIZE, MAX_SIZE, 448, 32)
    with upload:
        st.caption("Only weights are read: nothing in the file is run.")
        file = st.file_uploader("A wsl-viz zip, a wildcat.pytorch checkpoint, or a timm or torchvision ResNet")
        stem = free_name(PurePath(file.name).name.split(".")[0]) if file else ""
        name = st.text_input("Name for the model", placeholder=stem, key="import-name").strip() or stem
        if st.button("Import the model", type="primary", icon=":material/upload:", disabled=not file) and file:
            settings: dict[str, Any] = {"k_plus": k_plus or None, "k_minus": k_minus or None, "alpha": alpha}
            with showing_errors(), st.spinner("Importing"):
                check_not_promised(name)
                model = import_model(
                    file.getvalue(),
                    name,
                    classes=classes.splitlines(),
                    maps=maps,
                    size=size,
                    source=file.name,
                    **settings,
                )
                st.success(plain(f"Imported {model.name}: {model.config.method}, {len(model.classes):,} classes."))
