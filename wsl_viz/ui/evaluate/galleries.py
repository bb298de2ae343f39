"""A report's images: mistakes, cases of negative evidence, and masks. Each opens in Explore."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import streamlit as st
from PIL import Image, ImageOps

from wsl_viz.colours import paint_mask
from wsl_viz.data.files import some, storable
from wsl_viz.data.images import read_photo
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.cases import Case, closest_calls, fixed_and_broken, worst_mistakes
from wsl_viz.evaluation.report import Report
from wsl_viz.masks.levels import ALL_LEVELS
from wsl_viz.models.catalog import list_models
from wsl_viz.ui.evaluate.bookmark import set_bookmark
from wsl_viz.ui.evaluate.example import EXAMPLE, example_model
from wsl_viz.ui.explore.session import open_in_explore
from wsl_viz.ui.keeping import kept
from wsl_viz.ui.page import plain, showing_errors

_PAGE, _TILE = 12, (360, 270)
_WRONG = "Said", "Missed"


def mistakes(report: Report, key: str) -> None:
    wrong = worst_mistakes(report)
    failed = {case.image for case in wrong}
    close = [case for case in closest_calls(report) if case.image not in failed][:_PAGE]
    titles = {"wrong": f"Wrong: {len(wrong):,} of {len(report.paths):,}", "close": "Closest calls"}
    notes = {
        "wrong": "The most confident come first." if wrong else "Every answer is right.",
        "close": "The right answers that came nearest to being wrong." if close else "No answer is right.",
    }
    if choose_cases(titles, notes, "wrong" if wrong else "close", f"{key}-mistakes") == "wrong":
        show_cases(report, wrong, f"{key}-wrong", _wording(report, _WRONG))
    else:
        show_cases(report, close, f"{key}-close", _wording(report, ("Next came", "Least sure of")))


def find_a_case(report: Report, key: str) -> None:
    """The answers that negative evidence changed or, if there are none, those that it came nearest to changing."""
    found = dict(zip(("fixed", "broke"), fixed_and_broken(report), strict=True))
    if not any(found.values()):
        _near_cases(report, f"{key}-near")
        return
    titles = {kind: f"Negative evidence {kind} {len(cases):,}" for kind, cases in found.items() if cases}
    note = f"Answers that differ between α = {report.alpha:g} and α = 0. Open one, and drag α to 0."
    kind = choose_cases(titles, dict.fromkeys(found, note), next(iter(titles)), f"{key}-cases")
    condition = "without" if kind == "fixed" else "with"
    show_cases(report, found[kind], f"{key}-{kind}", _wording(report, _WRONG, f" {condition} h−"))


def _near_cases(report: Report, key: str) -> None:
    why = "Negative evidence changes no answer here" if report.alpha else "This model uses no negative evidence"
    st.caption(f"{why}. These are its closest calls, which another k or α may turn: open one, and try.")
    # With a single class and no threshold, no answer has a rival to be close to.
    cases = closest_calls(report) or [Case(image, 0) for image in range(len(report.paths))]
    wrong = {case.image for case in worst_mistakes(report)}

    def describe(case: Case) -> str:
        verb = "Least sure of" if report.thresholded else "Said" if case.image in wrong else "Next came"
        return f"{verb} **{plain(report.classes[case.label])}**"

    show_cases(report, cases[:_PAGE], key, describe)


def masks(report: Report, key: str) -> None:
    level = st.segmented_control(
        "Mask level",
        report.levels,
        format_func=lambda one: ALL_LEVELS.get(one, one),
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


def choose_cases(titles: Mapping[str, str], notes: Mapping[str, str], default: str, key: str) -> str:
    """Buttons for some kinds of case, with a note on the chosen one."""
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = st.segmented_control(
            "Cases",
            titles,
            format_func=titles.__getitem__,
            default=default,
            required=True,
            label_visibility="collapsed",
            **kept(key),
        )
        st.caption(notes[kind])
    return kind


def show_cases(report: Report, cases: Sequence[Case], key: str, describe: Callable[[Case], str]) -> None:
    """`describe` gives the Markdown of what the model said."""
    grid, pages = st.grid(6, min_column_width=160), -(-len(cases) // _PAGE)
    page = st.pagination(pages, **kept(f"{key}-page")) if pages > 1 else 1
    for case in cases[(page - 1) * _PAGE : page * _PAGE]:
        with grid.cell(), st.container(gap="xxsmall"), showing_errors():
            path, truth = report.paths[case.image], np.flatnonzero(report.targets[case.image] > 0)
            st.image(_tile(_photo(path)), width="stretch", alt=storable(Path(path).name))
            st.caption(f"{describe(case)}  \nTrue: {plain(_names(report, truth))}  \n{plain(Path(path).name)}")
            _open_button(report, case.image, report.classes[case.label], f"{key}-{case.image}")


def _wording(report: Report, verbs: tuple[str, str], condition: str = "") -> Callable[[Case], str]:
    """The first verb is for a class that the image lacks, and the second for one that it shows."""

    def describe(case: Case) -> str:
        verb = verbs[int(report.targets[case.image, case.label] > 0)]
        return f"{verb} **{plain(report.classes[case.label])}**{condition}"

    return describe


def _open_button(report: Report, image: int, class_name: str | None, key: str) -> None:
    if st.button("Open in Explore", icon=":material/center_focus_strong:", size="small", key=key):
        if report.model not in [EXAMPLE, *(entry.name for entry in list_models())]:
            raise WslVizError(f"The model {report.model} has since been renamed or deleted.")
        set_bookmark(key)
        model = example_model() if report.model == EXAMPLE else report.model
        open_in_explore(model, Path(report.paths[image]), class_name, report.tile)


def _names(report: Report, labels: np.ndarray) -> str:
    return some((report.classes[label] for label in labels), 3) or report.normal_class or "nothing"


def _tile(image: Image.Image) -> Image.Image:
    """The whole image, so that nothing that the model saw is cut off."""
    return ImageOps.pad(image, _TILE, color="#59616b")


@st.cache_resource(max_entries=48, ttl=600, show_spinner=False, hash_funcs={str: os.fsencode})  # any file name
def _photo(path: str) -> Image.Image:
    return read_photo(path, Path(path).name).within(max(_TILE))
