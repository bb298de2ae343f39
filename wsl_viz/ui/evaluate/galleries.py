"""A report's images: mistakes, cases of negative evidence, and masks. Each opens in Explore."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import streamlit as st
from PIL import Image
from scipy import ndimage

from wsl_viz.colours import paint_mask
from wsl_viz.data.files import some, storable
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.cases import Case, closest_calls, fixed_and_broken, worst_mistakes
from wsl_viz.evaluation.numbers import NumberReport
from wsl_viz.evaluation.report import Report
from wsl_viz.masks.levels import ALL_LEVELS
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.navigation import explore_button, open_in_explore
from wsl_viz.ui.common.page import plain, showing_errors
from wsl_viz.ui.common.pictures import bare_photo, evidence_tile, image_card, show_tile
from wsl_viz.ui.common.widgets import kept, run_script
from wsl_viz.ui.evaluate.example import EXAMPLE, example_evidence, example_model

_PAGE = 12
_SMALL_MASK = 0.005  # of its image
_KEY = "Orange is evidence for the class in bold, and blue is evidence against it."
_WRONG = "Said", "Missed"


def answers(report: Report, key: str) -> None:
    """The wrong answers and the right ones, each under its evidence."""
    wrong = worst_mistakes(report)
    failed = {case.image for case in wrong}
    order = dict.fromkeys([*(case.image for case in closest_calls(report)), *range(len(report.paths))])
    right = [Case(image, int(report.scores[image].argmax())) for image in order if image not in failed]
    titles = {"wrong": f"Wrong: {len(wrong):,}", "right": f"Right: {len(right):,}"}
    notes = {
        "wrong": f"The most confident come first. {_KEY}" if wrong else "Every answer is right.",
        "right": f"The least confident come first. {_KEY}" if right else "No answer is right.",
    }
    if choose_cases(titles, notes, "wrong" if wrong else "right", f"{key}-mistakes") == "wrong":
        show_cases(report, wrong, f"{key}-wrong", _wording(report, _WRONG))
    else:
        show_cases(report, right, f"{key}-right", _wording(report, ("Did not say", "Said")))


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
        absent_verb = "Said" if case.image in wrong else "Next came"
        verb = "Least sure of" if report.targets[case.image, case.label] > 0 else absent_verb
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
    shown = zip(report.shown.tolist(), report.shown_masks, strict=True)
    for image, (truth, *predicted) in sorted(shown, key=lambda one: not one[1].any()):  # empty masks come last
        with grid.cell(), showing_errors():
            photo, mask = bare_photo(report.model, Path(report.paths[image])), predicted[report.levels.index(level)]
            tiles = [
                (photo, "Photo"),
                (paint_mask(photo, _framed(mask)), f"Predicted: {_names(report, np.unique(mask[mask > 0]) - 1)}"),
                (paint_mask(photo, _framed(truth)), f"True: {_names(report, np.unique(truth[truth > 0]) - 1)}"),
            ]
            row = st.grid(3, min_column_width=80, gap="xsmall")
            for tile, caption in tiles:
                with row.cell():
                    show_tile(tile, f"{key}-{image}-{caption[:3]}", caption, plain(caption))
            if explore_button(button := f"{key}-masks-{image}", size="small"):
                open_case(report, image, None, button)


def _framed(mask: np.ndarray) -> np.ndarray:
    """A mask too small to see in a thumbnail, with a frame round each piece."""
    if (mask > 0).mean() > _SMALL_MASK:
        return mask
    inner, outer = (ndimage.maximum_filter(mask, side) for side in (15, 23))
    return np.where(inner > 0, mask, outer)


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
    grid, pages = st.grid(6, min_column_width=150), -(-len(cases) // _PAGE)
    page = st.pagination(pages, **kept(f"{key}-page")) if pages > 1 else 1
    for case in cases[(page - 1) * _PAGE : page * _PAGE]:
        with grid.cell(), showing_errors():
            truth = _names(report, np.flatnonzero(report.targets[case.image] > 0))
            case_card(report, case, key, f"{describe(case)}  \nTrue: {plain(truth)}")


def case_card(report: Report | NumberReport, case: Case, key: str, caption: str) -> None:
    """The image under its evidence, with a caption in Markdown and the file's name."""
    file = storable(Path(report.paths[case.image]).name)
    key = f"{key}-{case.image}"
    if image_card(_evidence(report, case.image, case.label), key, file, f"{caption}  \n{plain(file)}"):
        open_case(report, case.image, report.classes[case.label], key)


def return_to_bookmark() -> None:
    """Scroll to the case that was opened in Explore. Every run sends it, and the browser knows when it is spent."""
    if bookmark := st.session_state.get("bookmark"):
        run_script(Path(__file__).with_name("bookmark.js"), bookmark)


def _wording(report: Report, verbs: tuple[str, str], condition: str = "") -> Callable[[Case], str]:
    """The first verb is for a class that the image lacks, and the second for one that it shows."""

    def describe(case: Case) -> str:
        verb = verbs[int(report.targets[case.image, case.label] > 0)]
        return f"{verb} **{plain(report.classes[case.label])}**{condition}"

    return describe


def model_notices(report: Report | NumberReport) -> list[str]:
    """A sentence if the model of that name is no longer the one that was evaluated."""
    if not (config := model_configs().get(report.model)):
        return [f"The model {report.model} has since been renamed or deleted."] * (report.model != EXAMPLE)
    same_threshold = isinstance(report, NumberReport) or report.threshold == config.threshold
    if report.weights_sha256 in ("", config.weights_sha256) and same_threshold:
        return []
    return [f"The model {report.model} was retrained after this evaluation, so its answers may now differ."]


def open_case(report: Report | NumberReport, image: int, class_name: str | None, key: str) -> None:
    """Switch to Explore. `key` is that of the widget to scroll to on the way back."""
    if report.model not in [EXAMPLE, *model_configs()]:
        raise WslVizError(*model_notices(report))
    st.session_state["bookmark"] = {"key": key, "id": uuid.uuid4().hex}
    model = example_model() if report.model == EXAMPLE else report.model
    shown = list(map(Path, report.bags[image])) if report.bags else Path(report.paths[image])
    open_in_explore(model, shown, class_name, report.tile, model_notices(report))


def _names(report: Report, labels: np.ndarray) -> str:
    return some((report.classes[label] for label in labels), 3) or report.normal_class or "nothing"


def _evidence(report: Report | NumberReport, image: int, label: int) -> Image.Image:
    """Of a bag, that of its best image. A model that has changed since can no longer show its evidence."""
    if isinstance(report, Report) and report.model == EXAMPLE:
        return example_evidence(report, image, label)
    path = Path(report.bags[image][0] if report.bags else report.paths[image])
    if model_notices(report):
        return bare_photo(report.model, path)
    return evidence_tile(report.model, path, report.classes[label], tiled=bool(report.tile))
