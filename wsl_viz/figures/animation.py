"""An animated GIF of the evidence as alpha or k sweeps its range."""

import numpy as np
from PIL import Image

from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.figures.drawing import to_pixels
from wsl_viz.figures.layout import frame_marks, ranked, span_of
from wsl_viz.pooling.adjustment import Adjustment

FRAMES = 11
_SIZE = 960, 512


def sweep_steps(evidence: Evidence, over: str) -> list[Evidence]:
    """Over "alpha", from 0 to 1 with h- switched on; over "k", from one region to half of them."""
    k_plus, k_minus = evidence.counts
    if over == "alpha":
        return [
            evidence.adjusted(Adjustment(alpha=alpha, k_minus=k_minus or k_plus))
            for alpha in np.linspace(0, 1, FRAMES).round(2).tolist()
        ]
    counts = np.unique(np.geomspace(1, max(1, evidence.grid.regions / 2), FRAMES).round().astype(int)).tolist()
    return [evidence.adjusted(Adjustment(k_plus=k, k_minus=k if k_minus else 0)) for k in counts]


def sweep_animation(evidence: Evidence, label: int, over: str) -> bytes:
    steps = sweep_steps(evidence, over)
    # One axis for every frame, so that the bars move and the axis does not.
    span = span_of([one for step in steps for one in ranked(step, label)])
    frames = [Image.fromarray(to_pixels(list(frame_marks(step, label, span)))) for step in steps]
    frames = [frame.resize(_SIZE, Image.Resampling.LANCZOS) for frame in frames]
    return image_bytes(
        frames[0], "GIF", save_all=True, append_images=frames[1:] + frames[-2:0:-1], duration=350, loop=0
    )
