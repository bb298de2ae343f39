"""What a user asks to change in a model's own setting."""

from dataclasses import dataclass

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_MAPS
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Count, Pooling


def check_modality_count(count: int) -> int:
    if not (isinstance(count, int) and 1 <= count <= MAX_MAPS):
        raise WslVizError(f"M must be a whole number from 1 to {MAX_MAPS}, not {count}.")
    return count


@dataclass(frozen=True)
class Adjustment:
    """The fields are the public keywords. None keeps what the model has, and a bad value is refused at once."""

    pooling: str | Pooling | None = None  # a preset or a whole setting, which the next four then adjust
    k_plus: Count | None = None
    k_minus: Count | None = None
    alpha: float | None = None
    beta: float | None = None
    maps: int | None = None  # M

    def __post_init__(self) -> None:
        self.applied_to(Pooling())
        if self.maps is not None:
            check_modality_count(self.maps)

    def applied_to(self, own: Pooling) -> Pooling:
        if isinstance(self.pooling, str) and self.pooling.lower() not in PRESETS:
            raise WslVizError(f"There is no pooling called {self.pooling!r}; choose from {', '.join(PRESETS)}.")
        base = PRESETS[self.pooling.lower()] if isinstance(self.pooling, str) else self.pooling or own
        return base.changed(k_plus=self.k_plus, k_minus=self.k_minus, alpha=self.alpha, beta=self.beta)
