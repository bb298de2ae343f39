"""What each of an evaluation's figures is called."""

from wsl_viz.masks.levels import ALL_LEVELS
from wsl_viz.models.card import SCORE_TITLES

COUNTS = frozenset({"count_error"})  # the others are in per cent
FIGURES = {
    **SCORE_TITLES,
    "balanced_accuracy": "Accuracy, classes weighed alike",
    "baseline_accuracy": "Always guessing the commonest class",
    "caught": "Caught, of the images that show something",
    "false_alarms": "False alarms, of the images that show nothing",
    "pixel_auroc": "Pixel AUROC",
    "mask_iou": "Mask IoU, mean over images",
    "peak_hits": "Peaks within 8 px of the thing",
    "clean_masks": "Empty masks, of the images that show nothing",
    "object_f1": "Object F1",
    "object_precision": "Found objects that are true",
    "object_recall": "True objects that are found",
    "count_error": "Counting error, in objects an image",
    "box_iou": "Box overlap",
    "box_hits": "Boxes above 0.5 IoU",
    "box_precision": "Box inside a true box",
    "detection_map": "Detection mAP at 0.5 IoU",
    "corloc": "CorLoc",
    **{f"miou_{level}": f"mIoU, {title}" for level, title in ALL_LEVELS.items()},
    "calibration_error": "Calibration error",
    "map_correlation": "Correlation between the M maps",
}
