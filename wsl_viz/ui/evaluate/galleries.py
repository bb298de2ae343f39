"""A report's images: mistakes, cases of negative evidence, and masks. Each opens in Explore."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import streamlit as st
from PIL import Image, ImageOps

from wsl_viz.colours import paint_mask
from wsl_viz.data.files import some
from wsl_viz.data.images import read_photo
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.cases import Case, fixed_and_broken, worst_mistakes
from wsl_viz.evaluation.report import Report
from wsl_viz.masks.levels import LEVELS
from wsl_viz.models.catalog import list_models
from wsl_viz.ui.evaluate.bookmark import return_here, set_bookmark
from wsl_viz.ui.explore.session import open_in_explore
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.page import plain, showing_errors

_PAGE, _TILE = 12, (360, 270)


def mistakes(report: Report, key: str) -> None:
    cases = worst_mistakes(report)
    order = " The most confident come first." if len(cases) > 1 else ""
    st.caption(f"Images with a wrong answer: {len(cases):,} of {len(report.paths):,}.{order}")
    _cases(report, cases, f"{key}-mistakes", "")


def find_a_case(report: Report, key: str) -> None:
    if not report.alpha:
        st.caption("This model uses no negative evidence, so there is nothing to compare.")
        return
    found = dict(zip(("fixed", "broke"), fixed_and_broken(report), strict=True))
    if not any(found.values()):
        st.caption(f"Negative evidence changes no answer here: α = {report.alpha:g} and α = 0 agree on every image.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = st.segmented_control(
            "Cases",
            found,
            format_func=lambda kind: f"Negative evidence {kind} {len(found[kind]):,}",
            default="fixed" if found["fixed"] else "broke",
            required=True,
            label_visibility="collapsed",
            **kept(f"{key}-cases"),
        )
        st.caption(f"Answers that differ between α = {report.alpha:g} and α = 0. Open one, and drag α to 0.")
    _cases(report, found[kind], f"{key}-{kind}", " without h−" if kind == "fixed" else " with h−")


def masks(report: Report, key: str) -> None:
    level = st.segmented_control(
        "Mask level",
        report.levels,
        format_func=lambda one: LEVELS.get(one, one),
        default=report.levels[-1],
        required=True,
        **kept(f"{key}-level"),
    )
    grid = st.grid(2, min_column_width=420, gap="medium")
    for image, (truth, *predicted) in zip(report.shown.tolist(), report.shown_masks, strict=True):
        with grid.cell(), showing_errors():
            photo, mask = _photo(report.paths[image]), predicted[report.levels.index(level)]
            tiles = [
                (photo, "Photo"),
                (paint_mask(photo, mask), f"Predicted: {_names(report, np.unique(mask[mask > 0]) - 1)}"),
                (paint_mask(photo, truth), f"True: {_names(report, np.unique(truth[truth > 0]) - 1)}"),
            ]
            for column, (tile, caption) in zip(st.columns(3, gap="xsmall", wrap=False), tiles, strict=True):
                column.image(_tile(tile), plain(caption), width="stretch", alt=caption)
            _open_button(report, image, None, f"{key}-masks-{image}")


def _cases(report: Report, cases: Sequence[Case], key: str, condition: str) -> None:
    grid, pages = st.grid(6, min_column_width=160), -(-len(cases) // _PAGE)
    page = st.pagination(pages, **kept(f"{key}-page")) if pages > 1 else 1
    for case in cases[(page - 1) * _PAGE : page * _PAGE]:
        with grid.cell(), st.container(gap="xxsmall"), showing_errors():
            path, name, truth = report.paths[case.image], report.classes[case.label], report.targets[case.image] > 0
            st.image(_tile(_photo(path)), width="stretch", alt=Path(path).name)
            verb = "Missed" if truth[case.label] else "Said"
            st.caption(f"{verb} **{plain(name)}**{condition}  \nTrue: {plain(_names(report, np.flatnonzero(truth)))}")
            _open_button(report, case.image, name, f"{key}-{case.image}")


def _open_button(report: Report, image: int, class_name: str | None, key: str) -> None:
    if st.button("Open in Explore", icon=":material/center_focus_strong:", size="small", key=key):
        if report.model not in [entry.name for entry in list_models()]:
            raise WslVizError(f"The model {report.model} has since been renamed or deleted.")
        set_bookmark(key)
        open_in_explore(report.model, Path(report.paths[image]), class_name)
    return_here(key)


def _names(report: Report, labels: np.ndarray) -> str:
    return some((report.classes[label] for label in labels), 3) or "nothing"


def _tile(image: Image.Image) -> Image.Image:
    """The whole image, so that nothing that the model saw is cut off."""
    return ImageOps.pad(image, _TILE, color="#59616b")


@st.cache_resource(max_entries=48, ttl=600, show_spinner=False)
def _photo(path: str) -> Image.Image:
    return read_photo(path, Path(path).name).within(max(_TILE))
