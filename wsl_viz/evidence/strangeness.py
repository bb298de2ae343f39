"""Signs that a photo is unlike what a single-label model learned, for a model that kept no note of its images."""

import numpy as np
from PIL import Image, ImageStat

from wsl_viz.evidence import modalities

FLAT = 1.0  # the deviation of a blank picture's pixels, of 255
BLOCK, NOISE = 4, 0.12  # means of 4 x 4 independent pixels keep a sixteenth of their variance, and a photo's most of it
SAMPLED_SIDE = 448
SURE = 0.9  # an answer as probable as this is never doubted for its parts alone
LEAST_LIKENESS = 0.38  # photos of a class reach about 0.55, and others about 0.25
PEAK_SHARE = 0.02


def is_featureless(image: Image.Image) -> bool:
    """Whether a picture is of one colour, or is noise."""
    sample = image.reduce(max(1, max(image.size) // SAMPLED_SIDE))
    fine, coarse = (np.mean(ImageStat.Stat(one).var) for one in (sample, sample.reduce(BLOCK)))
    return bool(fine < FLAT**2 or coarse < NOISE * fine)


def part_likeness(projected: np.ndarray, class_map: np.ndarray, prototypes: np.ndarray) -> float:
    """The mean cosine of the regions that show a class, [regions, P], with the nearest of its prototypes."""
    strong = modalities.strong_regions(class_map)
    return float((modalities.describe(projected, strong)[strong] @ prototypes.T).max(axis=1).mean())


def peak_score(class_maps: np.ndarray) -> float:
    """The best class's mean over its best few regions."""
    maps = class_maps.reshape(len(class_maps), -1)
    count = max(1, round(PEAK_SHARE * maps.shape[1]))
    return float(np.partition(maps, -count)[:, -count:].mean(axis=1).max())
