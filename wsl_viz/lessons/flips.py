"""Finding the alpha at which negative evidence changes the winning class."""

from dataclasses import dataclass

import numpy as np

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.pooling.settings import Pooling

COUNTS = (1, 2, 3, 5, 7, 10)  # with more regions than these, h- seldom decides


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
