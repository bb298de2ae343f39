"""The score above which a model raises an alarm."""

import math

import numpy as np

FALSE_ALARMS = 5.0  # per cent, unless another rate is asked for


def alarm_threshold(normal_scores: np.ndarray, false_alarms: float) -> float:
    """A new normal image is as likely to fall in any of the n + 1 gaps between n others, so this many lie above."""
    above = math.floor(false_alarms / 100 * (len(normal_scores) + 1) + 1e-9)
    return float(np.sort(normal_scores)[-max(1, above)]) + 1e-4


def too_few_warning(normal_images: int, false_alarms: float) -> str:
    """A sentence if even the highest of the normal images' scores cannot promise that rate."""
    if normal_images >= (needed := math.ceil(100 / false_alarms - 1 - 1e-9)):
        return ""
    return (
        f"A false-alarm rate of {false_alarms:g}% needs {needed:,} held-out normal images, and there are "
        f"{normal_images:,}: expect about {100 / (normal_images + 1):.2g}%."
    )
