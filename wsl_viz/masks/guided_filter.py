"""The guided filter of He, Sun and Tang, in its fast form: smoothing that follows the edges of an image."""

import cv2
import numpy as np

RIDGE = 10.0  # in squared levels of colour: a fainter edge is smoothed over
CELLS = 2  # to a deviation of the window. The regressions are fitted on a grid this coarse


def guided_filter(colours: np.ndarray, values: np.ndarray, deviation: float) -> np.ndarray:
    """`values` [H, W] as a linear function of `colours` [H, W, 3], fitted in a Gaussian window round each pixel."""
    size, step = values.shape[::-1], max(1, deviation / CELLS)
    coarse_size = [max(1, round(length / step)) for length in size]

    def blurred(planes: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(planes, (0, 0), deviation / step)

    def local_mean(planes: np.ndarray) -> np.ndarray:
        return blurred(cv2.resize(planes, coarse_size, interpolation=cv2.INTER_AREA))

    joined = np.dstack([colours, values]).astype(np.float32)
    means = local_mean(joined)
    products = np.stack([local_mean(joined * joined[..., channel, None]) for channel in range(3)], axis=2)
    covariances = products - means[..., :3, None] * means[..., None, :]
    slopes = np.linalg.solve(covariances[..., :3] + RIDGE * np.eye(3), covariances[..., 3:])[..., 0]
    intercepts = means[..., 3] - (slopes * means[..., :3]).sum(axis=2)
    fits = cv2.resize(blurred(np.dstack([slopes, intercepts]).astype(np.float32)), size, interpolation=cv2.INTER_LINEAR)
    return np.asarray(np.einsum("hwc,hwc->hw", fits[..., :3], colours) + fits[..., 3])
