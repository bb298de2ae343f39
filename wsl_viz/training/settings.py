"""What to train. The Train page, `wsl-viz train` and `wsl_viz.train` all fill in this one object."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_LAYERS, MAX_SIZE, MIN_SIZE
from wsl_viz.models.config import ModalityCount, first_fault
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.presets import PRESET_TITLES, PRESETS
from wsl_viz.pooling.settings import Count, Pooling

SOLVERS = {"symil": "SyMIL", "mantra": "MANTRA", "lssvm": "LSSVM"}
# The name MANTRA is kept for its own solver: gradient descent on its pooling is another method.
POOLINGS = PRESET_TITLES | {"mantra": "Max + min"}
LOSSES = {"cross-entropy": "Cross-entropy", "one-vs-all": "One versus all", "ap": "AP ranking"}
LEARNING_RATE = 0.005
MIN_STEPS = 300
SIZE = 336  # unless the data calls for another


@dataclass(frozen=True)
class Schedule:
    """Of a gradient descent."""

    loss: str
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int


class TrainSettings(BaseModel):
    """docs/training.md explains each setting. None stands for a default that follows from the data or the method."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    backbone: str = "dinov2-small"
    start: str | None = None
    sizes: (
        Annotated[tuple[Annotated[int, Field(ge=MIN_SIZE, le=MAX_SIZE)], ...], Field(min_length=1, max_length=12)]
        | None
    ) = None
    keep_aspect: bool = True
    layers: Annotated[tuple[int, ...], Field(max_length=MAX_LAYERS)] = ()
    split: str | None = None
    validation: bool = True
    normal_class: str | None = None
    false_alarms: Annotated[float, Field(gt=0, lt=100)] | None = None
    pooling: str | Pooling | None = None
    k_plus: Count | None = None
    k_minus: Count | None = None
    alpha: float | None = None
    beta: float | None = None
    maps: ModalityCount = 4
    pool_first: bool = False
    loss: Literal["cross-entropy", "one-vs-all", "ap"] | None = None
    epochs: Annotated[int, Field(ge=1, le=1000)] | None = None
    learning_rate: Annotated[float, Field(gt=0, le=10)] | None = None
    batch_size: Annotated[int, Field(ge=2, le=4096)] | None = None
    fine_tune: bool = False
    solver: Literal["symil", "mantra", "lssvm"] | None = None
    region_scales: Annotated[tuple[Annotated[int, Field(ge=10, le=100)], ...], Field(min_length=1, max_length=10)] = (
        50,
    )
    crops: bool = False
    svm_c: Annotated[float, Field(gt=0)] = 100.0
    patches: bool = True
    description: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.chosen_pooling()
        if self.solver and (self.fine_tune or self.pool_first or len(self.sizes or ()) > 1):
            raise ValueError("the SVM solvers use one frozen backbone at one size; give several region scales instead")
        if self.start and (self.model_fields_set & {"backbone", "sizes", "layers", "solver"} or self.fine_tune):
            raise ValueError("a model to start from brings its own frozen backbone and size, and takes no SVM solver")
        if self.crops and not self.solver:
            raise ValueError("crops are for the SVM solvers")
        if self.fine_tune and len(self.sizes or ()) > 1:
            raise ValueError("fine-tuning takes one size")
        return self

    @property
    def method(self) -> str:
        if self.solver:
            return f"{SOLVERS[self.solver]} (latent SVM)"
        notes = [", pooled before the classifier"] * self.pool_first + [", fine-tuned"] * self.fine_tune
        return POOLINGS[self.pooling.lower() if isinstance(self.pooling, str) else "wildcat"] + "".join(notes)

    @property
    def asks_for_descent(self) -> bool:
        """Whether a setting is one that only gradient descent has."""
        return bool(self.fine_tune or self.pool_first or self.loss == "ap" or self.learning_rate or self.batch_size)

    @property
    def suits_a_finder(self) -> bool:
        """Whether normal images may start the head. For any other method they are plain negatives."""
        another = self.start or self.solver or self.asks_for_descent or self.chosen_pooling().beta
        return not (another or len(self.sizes or ()) > 1)

    @property
    def leaves_k_open(self) -> bool:
        return all(one is None for one in (self.solver, self.pooling, self.k_plus, self.k_minus, self.beta))

    def schedule(self, images: int, multi_label: bool) -> Schedule:
        loss = self.chosen_loss(multi_label)
        batch_size = self.batch_size or (64 if loss == "ap" else 8 if self.fine_tune else 16)
        enough = min(30, max(5, math.ceil(MIN_STEPS / math.ceil(images / batch_size))))
        epochs = self.epochs or (10 if self.fine_tune else enough)
        return Schedule(loss, epochs, batch_size, self.learning_rate or LEARNING_RATE, self.seed)

    def chosen_pooling(self, usual: Pooling = PRESETS["wildcat"]) -> Pooling:
        if self.solver:
            return PRESETS["max" if self.solver == "lssvm" else "mantra"]
        return Adjustment(self.pooling, self.k_plus, self.k_minus, self.alpha, self.beta).applied_to(usual)

    def chosen_loss(self, multi_label: bool) -> str:
        if multi_label and self.loss == "cross-entropy":
            raise WslVizError(
                "Cross-entropy needs one label an image, and this data has several: use one-vs-all or ap."
            )
        return self.loss or ("one-vs-all" if multi_label else "cross-entropy")


def train_settings(**options: Any) -> TrainSettings:
    """TrainSettings from the options that are not None, or a WslVizError that names the bad one."""
    try:
        return TrainSettings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise WslVizError(f"Cannot train with these settings: {first_fault(error)}.") from error
