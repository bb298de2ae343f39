"""The settings of the pooling, and the published models as presets of them."""

import math
from dataclasses import dataclass, replace
from typing import Any

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_MAPS

Count = int | str  # a number of regions (3), or a share of them ("20%")

MAX_ALPHA = 100
MAX_BETA = 1000


def parse_count(value: Any, name: str = "k") -> Count:
    """`value` as an int, or as a share spelled like "20%"."""
    text = str(value).strip()
    try:
        if text.endswith("%") and 0 <= float(text[:-1]) <= 100:
            return f"{float(text[:-1]):g}%"
        if int(text) >= 0:
            return int(text)
    except ValueError:
        pass
    raise WslVizError(f"{name} must be a count such as 3 or a share such as 20%, not {text!r}.")


def count_of(k: Count, regions: int) -> int:
    """How many of `regions` regions `k` selects. A share above 0% selects at least one; halves round up."""
    if isinstance(k, int):
        return min(k, regions)
    share = float(k[:-1])
    return max(1, math.floor(share * regions / 100 + 0.5)) if share else 0


def check_maps(maps: int) -> int:
    if not (isinstance(maps, int) and 1 <= maps <= MAX_MAPS):
        raise WslVizError(f"M must be a whole number from 1 to {MAX_MAPS}, not {maps}.")
    return maps


@dataclass(frozen=True)
class Pooling:
    """score = top + alpha * low.

    Without `beta`, top and low are the means of the `k_plus` highest and `k_minus` lowest regions (Eq. 6.3).
    With it they are a soft maximum and minimum over all regions (Eq. 6.4, beta+ = beta and beta- = -beta);
    the counts then only say how many regions are outlined. `k_minus=0` turns negative evidence off in both.
    """

    k_plus: Count = 1
    k_minus: Count = 0
    alpha: float = 0.0
    beta: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "k_plus", parse_count(self.k_plus, "k+"))
        object.__setattr__(self, "k_minus", parse_count(self.k_minus, "k-"))
        if not 0 <= self.alpha <= MAX_ALPHA:
            raise WslVizError(f"alpha must be a number from 0 to {MAX_ALPHA}, not {self.alpha}.")
        if self.beta is not None and not 0 < self.beta <= MAX_BETA:
            raise WslVizError(f"beta must be above 0 and at most {MAX_BETA}, not {self.beta}.")

    def counts(self, regions: int) -> tuple[int, int]:
        return count_of(self.k_plus, regions), count_of(self.k_minus, regions)

    def changed(self, preset: str | None = None, **settings: Any) -> "Pooling":
        """This pooling, or the named preset, with each setting that is not None put in."""
        if preset is not None and preset.lower() not in PRESETS:
            raise WslVizError(f"There is no pooling called {preset!r}; choose from {', '.join(PRESETS)}.")
        base = self if preset is None else PRESETS[preset.lower()]
        pooling = replace(base, **{name: value for name, value in settings.items() if value is not None})
        if count_of(pooling.k_plus, 1) == 0:
            raise WslVizError("k+ must select at least one region.")
        return pooling

    def __str__(self) -> str:
        negative = count_of(self.k_minus, 1) > 0
        selection = f"k+ = {self.k_plus}, k− = {self.k_minus}" if self.beta is None else f"β = {self.beta:.3g}"
        return f"{selection}, α = {self.alpha:g}" if negative else selection


PRESETS = {
    "max": Pooling(1, 0, 0.0),
    "average": Pooling("100%", 0, 0.0),
    "top": Pooling("5%", 0, 0.0),
    "mantra": Pooling(1, 1, 1.0),
    "weldon": Pooling("5%", "5%", 1.0),
    "wildcat": Pooling("5%", "5%", 0.7),
    "lse": Pooling("5%", 0, 0.0, beta=1.0),
    "smooth": Pooling("5%", "5%", 0.7, beta=1.0),
}
PRESET_TITLES = {
    "max": "Max",
    "average": "Average",
    "top": "Top instances",
    "mantra": "MANTRA",
    "weldon": "WELDON",
    "wildcat": "WILDCAT",
    "lse": "Log-sum-exp",
    "smooth": "Smooth two-sided",
}

LEVELS = {"argmax": "Arg-max", "crf": "CRF", "refined": "Refined"}
DEFAULT_LEVEL = "refined"
