"""Active learning: the next click to ask for, by uncertainty and by distance from the earlier clicks."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from wsl_viz.clicks.regression import ClickedRegions, max_cosine

DOUBT = 2.5  # logits from zero at which a region's label is no longer in much doubt
BLUR = 1.0  # in regions


def suggest(photos: Sequence[ClickedRegions], maps: Sequence[np.ndarray]) -> tuple[int, int] | None:
    """The (photo, region) in the middle of an uncertain area that is least like any click so far.

    `maps` are the class's, [rows, columns] for each photo. There is none once every region has been clicked.
    """
    clicked = torch.cat([one.encoding.regions[[*one.on, *one.off]] for one in photos])
    best, found = 0.0, None
    for index, (one, class_map) in enumerate(zip(photos, maps, strict=True)):
        # An object's outline is always in doubt and teaches little. It is thin, so blurring takes it away.
        doubt = cv2.GaussianBlur(np.exp(-((class_map / DOUBT) ** 2) / 2), (0, 0), BLUR).ravel()
        doubt[[*one.on, *one.off]] = 0
        hopeful = np.flatnonzero(doubt > best)
        worth = doubt[hopeful] * (1 - max_cosine(one.encoding.regions[hopeful], clicked).clamp(min=0).numpy())
        if worth.max(initial=0) > best:
            best, found = worth.max(), (index, int(hopeful[worth.argmax()]))
    return found
