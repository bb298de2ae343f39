"""The settings of the pooling."""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from wsl_viz.errors import WslVizError

Count = int | str  # a number of regions (3), or a share of them ("20%")
Scores = TypeVar("Scores", bound=Any)  # a number, an array or a tensor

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
    raise WslVizError(f"{name} must be a count such as 3 or a percentage such as 20%, not {text!r}.")


def count_of(k: Count, regions: int) -> int:
    """How many of `regions` regions `k` selects. A share above 0% selects at least one; halves round up."""
    if not isinstance(k, str):
        return min(k, regions)
    share = float(k[:-1])
    return max(1, math.floor(share * regions / 100 + 0.5)) if share else 0


@dataclass(frozen=True)
class Pooling:
    """How a map becomes a score: h+ + alpha * h- (Eq. 6.3). The defaults are max pooling.

    Parameters
    ----------
    k_plus : int or str, default=1
        How many of the highest regions are averaged into h+: a count (3), or a share ("20%") that takes at least one.
    k_minus : int or str, default=0
        Likewise for the lowest regions and h-. 0 turns negative evidence off, with `beta` too.
    alpha : float, default=0.0
        The weight of h-, from 0 to 100.
    beta : float, optional
        Make h+ and h- a soft maximum and minimum over all regions, of this sharpness (Eq. 6.4). The counts then only
        say how many regions are outlined.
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
        """Turn shares into numbers of regions.

        Parameters
        ----------
        regions : int
            How many the map has.

        Returns
        -------
        (int, int)
            k+ and k-.
        """
        return count_of(self.k_plus, regions), count_of(self.k_minus, regions)

    def in_counts(self, regions: int) -> "Pooling":
        """Fix the numbers of regions that its shares select.

        Parameters
        ----------
        regions : int
            How many regions the shares are of.

        Returns
        -------
        Pooling
            With counts in place of shares.
        """
        pooling = copy(self)  # not checked again, since the counts are symbolic while a model is exported
        vars(pooling).update(zip(("k_plus", "k_minus"), self.counts(regions), strict=True))
        return pooling

    def score(self, top: Scores, low: Scores) -> Scores:
        """Join the evidence for and against, by Eq. 6.3.

        Parameters
        ----------
        top, low : number, array or tensor
            h+ and h-.

        Returns
        -------
        number, array or tensor
            h+ + alpha * h-.
        """
        return top + self.alpha * low

    @property
    def offset_gain(self) -> float:
        """How far the score moves when 1 is added to every region: once through top, and alpha times through low."""
        return self.score(1.0, self.counts(1)[1])

    def changed(self, **settings: Any) -> "Pooling":
        """Change some settings.

        Parameters
        ----------
        **settings
            Any of `k_plus`, `k_minus`, `alpha` and `beta`. None leaves one as it is.

        Returns
        -------
        Pooling
            A new one, whose k+ selects at least one region.
        """
        pooling = replace(self, **{name: value for name, value in settings.items() if value is not None})
        if count_of(pooling.k_plus, 1) == 0:
            raise WslVizError("k+ must select at least one region.")
        return pooling

    def __str__(self) -> str:
        negative = count_of(self.k_minus, 1) > 0
        selection = f"k+ = {self.k_plus}, k− = {self.k_minus}" if self.beta is None else f"β = {self.beta:.3g}"
        return f"{selection}, α = {self.alpha:g}" if negative else selection
