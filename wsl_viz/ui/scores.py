"""A model's figures, as large numbers that say what they mean."""

from collections.abc import Mapping

import streamlit as st

from wsl_viz.evaluation.titles import COUNTS, FIGURES
from wsl_viz.metrics import POINT_TOLERANCE

_MEANINGS = {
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
    "pixel_auroc": "How often a pixel of the thing scores above one of the ground.",
    "mask_iou": "The mask's overlap with the true one, averaged over the images that show something.",
    "object_f1": "Precision and recall of the found objects in one figure. One is true if its point is in a true box.",
    "count_error": "How many objects an image's count is off by, on average. Lower is better.",
    "calibration_error": "The mean gap between a stated probability and how often it comes true. Lower is better.",
}
_SHORT_TITLES = {
    "caught": "Caught",
    "false_alarms": "False alarms",
    "balanced_accuracy": "Balanced accuracy",
    "detection_map": "Detection mAP",
    "mask_iou": "Mask IoU",
    "count_error": "Counting error",
}


def written(name: str, value: float) -> str:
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
