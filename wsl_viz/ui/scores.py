"""A model's figures, as a row of large numbers that say what they mean."""

from collections.abc import Mapping

import streamlit as st

from wsl_viz.evaluation.titles import FIGURES
from wsl_viz.metrics import POINT_TOLERANCE

MEANINGS = {
    "auroc": "How often an image that shows something scores above one that shows nothing. Guessing gives 50%.",
    "map": "The mean over classes of average precision.",
    "accuracy": "The share of images whose best class is the true one.",
    "balanced_accuracy": "The mean of each class's own accuracy, so that a rare class counts as much as a common one.",
    "localization_map": f"mAP, where a class counts only if its peak lies within {POINT_TOLERANCE} px of a true box.",
    "box_iou": "The predicted box's mean IoU with the nearest true box.",
    "miou": "The masks' IoU, averaged over the classes and the background.",
    "calibration_error": "The mean gap between a stated probability and how often it comes true. Lower is better.",
}


def show_scores(figures: Mapping[str, float], baseline: float | None = None) -> None:
    """Draws into the caller's row. `baseline` is the accuracy of always guessing the commonest class."""
    for name, meaning in MEANINGS.items():
        if name in figures:
            guessing = name == "accuracy" and baseline is not None
            st.metric(
                FIGURES[name],
                f"{figures[name]:.1f}%",
                delta=f"Guessing: {baseline:.1f}%" if guessing else None,
                delta_color="off",
                delta_arrow="off",
                help=meaning + " Guessing is to give the commonest class for every image." * guessing,
                width="content",
            )
