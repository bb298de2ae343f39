"""What Python sends the browser for one screen. After that, none of the screen's controls needs Python."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import Example
from wsl_viz.lessons.course import Screen
from wsl_viz.pooling.settings import Pooling
from wsl_viz.viewer import payload

PHOTO_SIDE = 900
COUNTS = (1, 2, 3, 5, 7, 10)  # with more regions than these, h- seldom decides


def material(screen: Screen, seen: Sequence[Evidence], example: Example | None) -> payload.Payload:
    """`seen` is the photo's evidence under each of the screen's models, and `example` is None for an upload."""
    sent: payload.Payload = {"scenes": [payload.scene(evidence, PHOTO_SIDE) for evidence in seen]}
    sent["truth"] = {"shows": example.shows if example else (), "lacks": example.lacks if example else ()}
    if screen.kind in ("flip", "practice"):
        flip = clearest_flip(seen[0])
        sent["k"] = flip.k if flip else 1
    elif screen.kind == "training":
        configs = [evidence.model.config for evidence in seen]
        sent |= {"measured": [config.scores for config in configs], "scoredOn": configs[0].scored_on}
    elif screen.kind in ("modalities", "collapse"):
        sent["modalities"] = payload.modalities(seen[0], seen[0].ranking[0], patches=False)
    return sent


@dataclass(frozen=True)
class Flip:
    """With k+ = k- = `k`, the class `before` wins at alpha 0 and `after` wins at alpha 1. They tie at `alpha`."""

    k: int
    before: int
    after: int
    alpha: float
    direct: bool  # no third class leads in between


def flip_at(evidence: Evidence, k: int) -> Flip | None:
    top, both = (evidence.pooled_by(Pooling(k, k, alpha)).scores for alpha in (0.0, 1.0))
    before, after, low = int(top.argmax()), int(both.argmax()), both - top
    if before == after:
        return None
    alpha = float((top[before] - top[after]) / (low[after] - low[before]))
    return Flip(k, before, after, alpha, int(np.argmax(top + alpha * low)) in (before, after))


def clearest_flip(evidence: Evidence) -> Flip | None:
    """Of the flips at small k: one that ends on the model's own answer, if any, and mid-way along alpha's slider."""
    own = evidence.ranking[0]
    flips = (flip for k in COUNTS if k < evidence.grid.regions / 2 and (flip := flip_at(evidence, k)))
    # Tenths, so that the smallest k wins among flips that are about as clear.
    return min(flips, key=lambda f: (f.after != own, not f.direct, round(abs(f.alpha - 0.5), 1)), default=None)
