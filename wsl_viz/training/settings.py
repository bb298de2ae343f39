"""What to train. The Train page, `wsl-viz train` and `wsl_viz.train` all fill in this one object."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_LAYERS, MAX_SIZE, MIN_SIZE
from wsl_viz.models.config import ModalityCount, first_fault
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.presets import PRESET_TITLES, PRESETS
from wsl_viz.pooling.settings import Count, Pooling
from wsl_viz.tasks import Task

SOLVERS = {"symil": "SyMIL", "mantra": "MANTRA", "lssvm": "LSSVM"}
# The name MANTRA is kept for its own solver: gradient descent on its pooling is another method.
POOLINGS = PRESET_TITLES | {"mantra": "Max + min"}
LOSSES = {"cross-entropy": "Cross-entropy", "one-vs-all": "One versus all", "ap": "AP ranking"}
LEARNING_RATE = 0.005
MIN_STEPS = 300
SIZE = 336  # unless the data calls for another
OWN_MARKS, NO_MARKS = "own", "none"

FileName = Annotated[str, BeforeValidator(lambda name: str(name) if isinstance(name, Path) else name)]


def _listed(names: object) -> object:
    return (names,) if isinstance(names, str | Path) else names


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
    mpp: Annotated[float, Field(ge=0.05, le=100)] | None = None
    split: str | None = None
    target: Literal["class", "count", "amount", "grade"] | None = None
    validation: bool = True
    marks: FileName | None = None  # a table, a model's marks.json, OWN_MARKS or NO_MARKS
    add: Annotated[tuple[FileName, ...], BeforeValidator(_listed)] = ()  # tables of images that were labelled later
    group_by: str | None = None
    normal_class: str | None = None  # "" for none; None takes a class with a name such as "good"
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
    fast: bool = False
    patches: bool = True
    description: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.chosen_pooling()
        if self.solver and (self.fine_tune or self.pool_first or len(self.sizes or ()) > 1):
            raise ValueError("the SVM solvers use one frozen backbone at one size; give several region scales instead")
        own_encoder = self.model_fields_set & {"backbone", "sizes", "layers", "solver"} or not self.keep_aspect
        if self.start and (own_encoder or self.fine_tune):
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
        presets = (name for name, preset in PRESETS.items() if preset == self.pooling)
        name = self.pooling.lower() if isinstance(self.pooling, str) else next(presets, "wildcat")
        return POOLINGS[name] + "".join(notes)

    def method_for(self, target: str | None) -> str:
        """The method's name for labels of this kind of number, or for classes if there is none."""
        return f"Regression of {target}s" if target else self.method

    @property
    def asks_for_descent(self) -> bool:
        """Whether a setting is one that only gradient descent has."""
        return bool(self.fine_tune or self.pool_first or self.loss == "ap" or self.learning_rate or self.batch_size)

    @property
    def other_method(self) -> str:
        """The setting, in words, that rules out the anomaly detector and makes normal images plain negatives."""
        methods = {
            "a model to start from": self.start,
            "an SVM": self.solver,
            "fine-tuning": self.fine_tune,
            "pooling first": self.pool_first,
            "the AP loss": self.loss == "ap",
            "smooth pooling": self.chosen_pooling().beta,
            "several sizes": len(self.sizes or ()) > 1,
        }
        return next((words for words, asked in methods.items() if asked), "")

    @property
    def detector_caution(self) -> str:
        """What a run with normal images must say about its other settings."""
        if self.other_method:
            return f"With {self.other_method}, normal images are plain negatives, and the model has no novelty map."
        unused = "The anomaly detector is not fitted by gradient descent, so it has no batch size or learning rate."
        return unused * self.asks_for_descent

    @property
    def leaves_k_open(self) -> bool:
        return all(one is None for one in (self.solver, self.pooling, self.k_plus, self.k_minus, self.beta))

    def schedule(self, images: int, task: Task) -> Schedule:
        loss = self.chosen_loss(task)
        batch_size = self.batch_size or (64 if loss == "ap" else 8 if self.fine_tune else 16)
        enough = min(30, max(5, math.ceil(MIN_STEPS / math.ceil(images / batch_size))))
        epochs = self.epochs or (10 if self.fine_tune else enough)
        return Schedule(loss, epochs, batch_size, self.learning_rate or LEARNING_RATE, self.seed)

    def chosen_pooling(self, usual: Pooling = PRESETS["wildcat"]) -> Pooling:
        if self.solver:
            return PRESETS["max" if self.solver == "lssvm" else "mantra"]
        return Adjustment(self.pooling, self.k_plus, self.k_minus, self.alpha, self.beta).applied_to(usual)

    def chosen_loss(self, task: Task) -> str:
        if self.loss == "cross-entropy" != task.loss_name:
            raise WslVizError(
                "Cross-entropy needs one label per image, and this data has several: use one-vs-all or ap."
            )
        return self.loss or task.loss_name


def train_settings(**options: Any) -> TrainSettings:
    """TrainSettings from the options that are not None, or a WslVizError that names the bad one."""
    try:
        return TrainSettings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise WslVizError(f"Cannot train with these settings: {first_fault(error)}.") from error
