"""A model's figures, as large numbers that say what they mean."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from wsl_viz.evaluation.titles import COUNTS, FIGURES
from wsl_viz.metrics import POINT_TOLERANCE
from wsl_viz.models.card import ERRORS, describe_scores, score_text
from wsl_viz.ui.common.page import plain

_MEANINGS = {
    "kappa": "Agreement with the true grades, where a miss costs the square of its size. Guessing gives 0%.",
    "mae": "How far a prediction is from its label on average, in the label's unit. Lower is better.",
    "baseline_mae": "The mean absolute error of giving the median training label for every image.",
    "spearman": "Spearman's correlation: how well the predictions put the images in the order of their labels.",
    "coverage": "The share of the labels that lie inside their prediction's interval, which is meant to be 90%.",
    "point_f1": "Precision and recall of the points in one figure. Each is matched to a true point or box of its own.",
    "auroc": "How often an image that shows something scores above one that shows nothing. Guessing gives 50%.",
    "caught": "The share of the images that show something on which the model says yes.",
    "false_alarms": "The share of the images that show nothing on which the model says yes. Lower is better.",
    "map": "The mean over classes of average precision.",
    "accuracy": "The share of images whose best class is the true one.",
    "balanced_accuracy": "The mean of each class's own accuracy, so that a rare class counts as much as a common one.",
    "localization_map": f"mAP, where a class counts only if its peak lies within {POINT_TOLERANCE} px of a true box.",
    "box_iou": "The predicted box's mean IoU with the nearest true box.",
    "detection_map": "The objects' average precision, as a mean over classes. A box is right from 0.5 IoU on.",
    "corloc": "How often a class's best box reaches 0.5 IoU with a true one, in the images that show the class.",
    "miou": "The masks' IoU, averaged over the classes and the background.",
    "pixel_auroc": "How often a pixel of the object scores above one of the background.",
    "mask_iou": "The mask's overlap with the true one, averaged over the images that show something.",
    "object_f1": "Precision and recall of the found objects in one figure. One is true if its point is in a true box.",
    "count_error": "How many objects an image's count is off by, on average. Lower is better.",
    "calibration_error": "The mean gap between a stated probability and how often it comes true. Lower is better.",
}
_SHORT_TITLES = {
    "kappa": "Quadratic kappa",
    "baseline_mae": "Guessing the median",
    "coverage": "Inside the interval",
    "caught": "Caught",
    "false_alarms": "False alarms",
    "balanced_accuracy": "Balanced accuracy",
    "detection_map": "Detection mAP",
    "mask_iou": "Mask IoU",
    "count_error": "Counting error",
}


def written(name: str, value: float) -> str:
    if name in ERRORS:
        return score_text(name, value)
    return f"{value:.2f}" if name in COUNTS else f"{value:.1f}%"


def show_scores(figures: Mapping[str, float], baseline: float | None = None) -> None:
    """Draws into the caller's row. `baseline` is the accuracy of always guessing the commonest class."""
    for name, meaning in _MEANINGS.items():
        if name in figures:
            guessing = name == "accuracy" and baseline is not None
            st.metric(
                _SHORT_TITLES.get(name, FIGURES[name]),
                written(name, figures[name]),
                delta=f"Guessing: {baseline:.1f}%" if guessing else None,
                delta_color="off",
                delta_arrow="off",
                help=meaning + " Guessing is to give the commonest class for every image." * guessing,
                width="content",
            )


def show_training_score(facts: Mapping[str, Any]) -> None:
    """`facts` are fields of a model's config, as a training job's result holds them."""
    if facts["scores"]:
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            show_scores(facts["scores"], facts.get("baseline"))
            st.caption(_interval_or_targets(facts) + plain(f"on {facts['scored_on']}"))
        if caution := guessing_caution(facts):
            st.warning(caution, icon=":material/warning:")


def _interval_or_targets(facts: Mapping[str, Any]) -> str:
    """The first score's interval or, if there is none, the scores of each of several targets."""
    scores = facts["scores"]
    first = next(iter(scores))
    if interval := facts.get("interval"):
        of = f" of the {FIGURES[first].lower()}" if "mae" in scores else ""
        return f"95% interval{of}: {' to '.join(score_text(first, end) for end in interval)}  \n"
    by_target = {name: score for name, score in scores.items() if ":" in name}
    return f"{plain(describe_scores(by_target))} " if by_target else ""


def guessing_caution(facts: Mapping[str, Any]) -> str:
    """A sentence if the first score, or the low end of its interval, does not beat guessing."""
    name, score = next(iter(facts["scores"].items()))
    if (chance := {"accuracy": facts.get("baseline"), "auroc": 50.0}.get(name)) is None:
        return ""
    if score <= chance:
        return "This model is no better than guessing. Check the labels, and add more images."
    if (interval := facts.get("interval")) and interval[0] <= chance:
        return f"This model may be no better than guessing, since its interval includes {chance:.1f}%. Add more images."
    return ""
