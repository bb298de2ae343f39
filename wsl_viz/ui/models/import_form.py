"""Adding a model from an uploaded file."""

from collections.abc import Collection
from pathlib import PurePath
from typing import Any

import streamlit as st

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_MAPS, MAX_SIZE, MIN_SIZE
from wsl_viz.models.catalog import check_new_name, free_name, list_models
from wsl_viz.models.importer import import_model
from wsl_viz.models.model import Model
from wsl_viz.pooling.settings import MAX_ALPHA
from wsl_viz.ui.common.access import require_owner
from wsl_viz.ui.common.executor import ProgressFuture
from wsl_viz.ui.common.navigation import explore_button, open_in_explore
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.widgets import kept, show_warnings


def import_form() -> None:
    require_owner()
    st.markdown("Bring a classifier that was trained elsewhere, and see where it looks. Nothing is retrained.")
    st.caption("Only weights are read: nothing in the file is run.")
    upload, checkpoint = st.columns(2, gap="large")
    with checkpoint:
        classes = st.text_area(
            "Class names, one a line",
            placeholder="Default: the model's own, ImageNet's, or numbers",
            **kept("import-classes"),
        )
        with st.expander("Advanced", icon=":material/tune:"):
            st.caption("What you leave empty suits the kind of network. A wsl-viz zip ignores all of this.")
            settings = _settings()
    with upload:
        file = st.file_uploader("A classifier's checkpoint, a wildcat.pytorch checkpoint, or a wsl-viz zip")
        place = st.text_input(
            "Or a classifier's hub name or folder",
            placeholder="microsoft/resnet-50",
            disabled=file is not None,
            **kept("import-place"),
        ).strip()
        source = file.name if file else PurePath(place).name
        stem = free_name(source.split(".")[0]) if source else ""
        name = st.text_input("Name for the model", placeholder=stem, **kept("import-name")).strip() or stem
    if st.button("Import the model", type="primary", icon=":material/upload:", disabled=not source):
        check_new_name(name)
        running = {other: future for other, future in _imports().items() if not future.done()}
        if name in running:
            raise WslVizError(f"{name} is being imported already.")
        given = {"classes": classes.splitlines(), "source": source, **settings}
        content = file.getvalue() if file else place
        future = ProgressFuture(lambda progress: import_model(content, name, progress=progress, **given), "imports")
        st.session_state["imports"] = running | {name: future}


def show_imports(listed: Collection[str]) -> None:
    """How each import ended. One that is under way goes on, whatever the user opens meanwhile."""
    for name, future in _imports().items():
        with showing_errors():
            config = future.wait(f"Importing {name}…").config
            if name in listed:
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.success(plain(f"Imported {name}: {config.method}, {len(config.classes):,} classes."))
                    if explore_button(f"imported-{name}", type="primary"):
                        open_in_explore(name)
                show_warnings(config.cautions)
            elif name in [entry.name for entry in list_models()]:  # it ended after the cards were drawn
                st.rerun()


def _imports() -> dict[str, ProgressFuture[Model]]:
    return st.session_state.setdefault("imports", {})


def _settings() -> dict[str, Any]:
    """Only those that the user has given, so that a classifier opens on its own pooling and size."""

    def field(name: str) -> dict[str, Any]:
        return {"placeholder": "Its own", **kept(f"import-{name}")}

    first, second, third = st.columns(3), st.columns(3), st.columns(2, vertical_alignment="bottom")
    advice = "A name of timm's or torchvision's, or the hub name that it was tuned from. The usual ones are recognised."
    architecture = third[0].text_input("Architecture", help=advice, **field("architecture"))
    given = {
        "k_plus": first[0].text_input("k+", help="A count, or a share such as 20%.", **field("k-plus")) or None,
        "k_minus": first[1].text_input("k−", **field("k-minus")) or None,
        "alpha": first[2].number_input("α", 0.0, float(MAX_ALPHA), None, 0.1, **field("alpha")),
        "maps": second[0].number_input("M", 1, MAX_MAPS, None, **field("maps")),
        "size": second[1].number_input("Image size in pixels", MIN_SIZE, MAX_SIZE, None, 32, **field("size")),
        "resize": second[2].number_input(
            "Resize, then crop",
            MIN_SIZE,
            2 * MAX_SIZE,
            None,
            help="The shorter side before the centre is cropped to the image size, as in Resize(256), CenterCrop(224).",
            placeholder="No crop",
            **kept("import-resize"),
        ),
        "architecture": architecture.strip() or None,
        "multi_label": third[1].checkbox("Several classes to an image", **kept("import-multi-label")) or None,
    }
    return {name: value for name, value in given.items() if value is not None}
