"""The display title of each metric."""

from wsl_viz.masks.levels import ALL_LEVELS
from wsl_viz.models.card import SCORE_TITLES

COUNTS = frozenset({"count_error"})  # the others are in per cent
FIGURES = {
    **SCORE_TITLES,
    "balanced_accuracy": "Balanced accuracy",
    "baseline_accuracy": "Always guessing the commonest class",
    "caught": "Abnormal images caught",
    "false_alarms": "False alarms on normal images",
    "pixel_auroc": "Pixel AUROC",
    "mask_iou": "Mask IoU, mean over images",
    "peak_hits": "Peaks within 8 px of the object",
    "clean_masks": "Empty masks on normal images",
    "object_f1": "Object F1",
    "object_precision": "Object precision",
    "object_recall": "Object recall",
    "count_error": "Counting error, in objects per image",
    "box_iou": "Box IoU",
    "box_hits": "Boxes above 0.5 IoU",
    "box_precision": "Box inside a true box",
    "detection_map": "Detection mAP at 0.5 IoU",
    "corloc": "CorLoc",
    **{f"miou_{level}": f"mIoU, {title}" for level, title in ALL_LEVELS.items()},
    "calibration_error": "Calibration error",
    "coverage": "Labels inside their 90% interval",
    "interval_width": "Mean width of an interval",
    "point_f1": "Point F1",
    "point_precision": "Point precision",
    "point_recall": "Point recall",
    "map_correlation": "Correlation between the M maps",
}
