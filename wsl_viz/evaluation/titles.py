"""What each of an evaluation's figures is called."""

from wsl_viz.masks.levels import LEVELS
from wsl_viz.models.card import SCORE_TITLES

FIGURES = {
    **SCORE_TITLES,
    "balanced_accuracy": "Accuracy, classes weighed alike",
    "baseline_accuracy": "Always guessing the commonest class",
    "box_iou": "Box overlap",
    "box_hits": "Boxes above 0.5 IoU",
    "box_precision": "Box inside a true box",
    **{f"miou_{level}": f"mIoU, {title}" for level, title in LEVELS.items()},
    "calibration_error": "Calibration error",
    "map_correlation": "Correlation between the M maps",
}
