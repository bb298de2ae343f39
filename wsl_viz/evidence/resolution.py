"""Choosing the largest input size at which a model keeps up with a live camera."""

from dataclasses import replace
from statistics import median

from wsl_viz.limits import MIN_SIZE
from wsl_viz.models.model import Model

SIDES = (112, 140, 168, 196, 224, 280, 336, 448)
FIRST_SIDE = 224
SLOWEST = 0.22  # seconds a frame: four a second, with some to spare
MARGIN = 0.9  # a larger side must fit well, or the two would alternate
TRIAL = 3  # frames that a side is judged on


class AdaptiveResolution:
    """`model` is the one to use for the next frame, and `note` is told how long each took."""

    def __init__(self, model: Model) -> None:
        self._own, self._usable = model, model.backbone().network.usable_size
        self.own_side = model.encoders[model.config.default_scale].size
        smaller = set() if model.needs_own_size else {side for side in map(self._usable, SIDES) if side < self.own_side}
        self.sides, self._times = sorted({*smaller, self.own_side}), list[tuple[float, float]]()
        self._step = max(0, sum(side <= FIRST_SIDE for side in self.sides) - 1)

    @property
    def side(self) -> int:
        return self.sides[self._step]

    @property
    def model(self) -> Model:
        if self.side == self.own_side:
            return self._own
        sizes = (self._usable(max(MIN_SIZE, one.size * self.side // self.own_side)) for one in self._own.encoders)
        encoders = (replace(one, size=max(MIN_SIZE, size)) for one, size in zip(self._own.encoders, sizes, strict=True))
        return replace(self._own, encoders=tuple(encoders))

    def note(self, seconds: float, working: float) -> None:
        """A frame took `seconds` in all. Only the model's part of that, `working`, grows with the size."""
        self._times = [*self._times, (seconds, working)][-TRIAL:]
        if len(self._times) < TRIAL:
            return
        usual, working = map(median, zip(*self._times, strict=True))
        larger = self.sides[min(self._step + 1, len(self.sides) - 1)]
        if usual > SLOWEST and self._step:
            self._step, self._times = self._step - 1, []
        elif larger > self.side and usual + working * ((larger / self.side) ** 2 - 1) < MARGIN * SLOWEST:
            self._step, self._times = self._step + 1, []
