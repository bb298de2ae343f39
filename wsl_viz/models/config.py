"""A model's config.json. docs/formats.md describes it."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_LAYERS, MAX_MAPS, MAX_MODEL_CLASSES, MAX_SIZE, MIN_SIZE
from wsl_viz.pooling.settings import Pooling

FORMAT = 2
BUNDLED = "bundled"  # as a backbone's name: the weights are in the model's own backbone/ folder
IN_MEMORY = "in memory"  # likewise: a caller's own module, or none at all
FROM_WORDS = "Words"  # as a method: the head was written from its classes' names

ModalityCount = Annotated[int, Field(ge=1, le=MAX_MAPS)]


class Scale(BaseModel):
    """One head's pooling and the fields of its Encoder. The defaults are what format 1 meant."""

    model_config = ConfigDict(frozen=True)

    size: Annotated[int, Field(ge=MIN_SIZE, le=MAX_SIZE)]
    pooling: Pooling
    region_scale: Annotated[float, Field(ge=0.1, le=1)] | None = None
    crops: bool = False
    keep_aspect: bool = False
    layers: Annotated[tuple[int, ...], Field(max_length=MAX_LAYERS)] = ()
    rounded: bool = False
    zoom: Annotated[float, Field(gt=0, le=MAX_SIZE)] | None = None
    tile: Annotated[int, Field(ge=1)] | None = None
    imagenet_colours: bool = True
    classifier: bool = False
    guide: str | None = None

    def __str__(self) -> str:
        return f"{self.size} px" if self.region_scale is None else f"{self.region_scale:.0%} regions"


class Finding(BaseModel):
    """What a model that learned from normal images needs, to tell objects from its maps."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    one_class: bool = False  # it saw normal images only
    false_alarms: float | None = None  # the most that was asked for, in per cent
    object_threshold: Annotated[float, Field(ge=0, le=1)] = 0.5
    object_side: Annotated[float, Field(ge=1, le=1000)] = 3.0  # in regions
    novelty_threshold: float | None = None  # past which an image is unlike the normal ones


class ModelConfig(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    method: str
    description: str = ""
    backbone: str
    backbone_sha256: str = ""  # of its weights, as they were in training
    weights_sha256: str = ""
    multi_label: bool
    scales: Annotated[tuple[Scale, ...], Field(min_length=1, max_length=12)]
    default_scale: int = 0
    maps: ModalityCount = 4  # the M that is shown unless another is asked for
    layer_maps: ModalityCount = 1  # the M of the published multi-map layer, as trained
    pool_first: bool = False  # architecture B: features are pooled before the classifier
    approximate: bool = False  # a classifier's maps sum to its logits, but are not how it computes them
    opening: Pooling | None = None  # what Explore opens on, where the model's own pooling shows no h-
    threshold: Annotated[float, Field(allow_inf_nan=False)] = 0.0  # a multi-label class is present above this score
    least_peak: float | None = None  # an image in which no class's best regions reach this is unlike what it learned
    normal_class: str = ""  # the data's name for "nothing here", which is not among `classes`
    finding: Finding | None = None
    image_side: Annotated[int, Field(ge=1)] | None = None  # of a square as large as a typical training image
    choices: tuple[str, ...] = ()  # what training chose from the data, and why
    data: str = ""
    scored_on: str = ""
    scores: dict[str, float] = {}
    baseline: float | None = None  # the accuracy of always guessing the commonest class, on the same images
    cautions: tuple[str, ...] = ()  # why its scores may mislead
    corrections: tuple[str, ...] = ()  # a sentence for each, in the order that they were made
    training: dict[str, Any] = {}
    classes: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_MODEL_CLASSES)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes have the same name")
        if not 0 <= self.default_scale < len(self.scales):
            raise ValueError("default_scale is not one of the scales")
        return self


def read_config(folder: Path) -> ModelConfig:
    path = folder / "config.json"
    try:
        content = path.read_bytes()
        if (found := _Versioned.model_validate_json(content).format) > FORMAT:
            raise WslVizError(f"{path}: the model has format {found}, which needs a newer wsl-viz.")
        return ModelConfig.model_validate_json(content)
    except OSError as error:
        raise WslVizError(f"{path}: {error.strerror}.") from error
    except ValidationError as error:
        raise WslVizError(f"{path}: the model's config is damaged ({first_fault(error)}).") from error


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}: {cause}" if place else cause


class _Versioned(BaseModel):
    format: int
