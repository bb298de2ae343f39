"""A model's config.json. docs/formats.md describes it."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from wsl_viz.data.intensity import IntensityWindow
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_LAYERS, MAX_MAPS, MAX_MODEL_CLASSES, MAX_SIZE, MIN_SIZE
from wsl_viz.pooling.settings import Pooling
from wsl_viz.quantities import RegressionConfig

FORMAT = 3
BUNDLED = "bundled"  # as a backbone's name: the weights are in the model's own backbone/ folder
IN_MEMORY = "in memory"  # likewise: a caller's own module, or none at all
FROM_WORDS = "Words"  # as a method: the head was written from its classes' names
FAR_LARGER = 2  # times a training image's side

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
    whole_up_to: Annotated[float, Field(ge=1, le=100)] = 1.25
    imagenet_colours: bool = True
    classifier: bool = False
    guide: str | None = None
    intensity: IntensityWindow | None = None

    def tile_side(self, image_side: int | None) -> int:
        """The side of the square that it sees at the scale that it was trained at."""
        return self.tile or (round(self.size / self.zoom) if self.zoom else image_side or self.size)

    def __str__(self) -> str:
        return f"{self.size} px" if self.region_scale is None else f"{self.region_scale:.0%} regions"


class AnomalyConfig(BaseModel):
    """The thresholds with which a model that has normal images finds objects in its maps."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    one_class: bool = False  # it saw normal images only
    false_alarms: float | None = None  # the most that was asked for, in per cent
    object_threshold: Annotated[float, Field(ge=0, le=1)] = 0.5
    object_side: Annotated[float, Field(ge=1, le=1000)] = 3.0  # in regions
    tail_scale: Annotated[float, Field(ge=0)] = 0.0  # of the highest scores of normal images, as a Gumbel scale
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
    finding: AnomalyConfig | None = None
    regression: RegressionConfig | None = None  # for a model of numbers, whose `classes` name its targets
    bag_by: str = ""  # what made a bag in training, such as "folder" or a column; nothing for single images
    mpp: Annotated[float, Field(gt=0, le=100)] | None = None  # microns per pixel, if it learned from slides' patches
    image_side: Annotated[int, Field(ge=1)] | None = None  # of a square as large as a typical training image
    choices: tuple[str, ...] = ()  # what training chose from the data, and why
    data: str = ""
    marks: str = ""  # those that it learned from, in words
    scored_on: str = ""
    scores: dict[str, float] = {}
    interval: tuple[float, float] | None = None  # the 95% confidence interval of its one cross-validated score
    groups: str = ""  # which images were held out together, in a sentence
    suspects: tuple[str, ...] = ()  # training images that are labelled normal and score as if they were not
    baseline: float | None = None  # the accuracy of always guessing the commonest class, on the same images
    cautions: tuple[str, ...] = ()  # why its scores may mislead
    mask_caution: str = ""  # why its masks may outline the wrong part, which marks would mend
    corrections: tuple[str, ...] = ()  # a sentence for each, in the order that they were made
    training: dict[str, Any] = {}
    classes: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_MODEL_CLASSES)]

    @property
    def anomaly(self) -> AnomalyConfig:
        """The thresholds for objects and novelty. A model without normal images has the defaults."""
        return self.finding or AnomalyConfig()

    @property
    def outputs(self) -> str:
        """How many things it predicts, such as "20 classes" or "1 count"."""
        ending = "es" if self.target.endswith("s") else "s"
        return f"{len(self.classes)} {self.target}{ending * (len(self.classes) > 1)}"

    @property
    def marks_advice(self) -> str:
        """The sentence that follows a warning about a mask. A model of bags takes no marks, so it has none."""
        return "" if self.bag_by else " To teach it, train with a few marks on and off the objects (--marks)."

    @property
    def target(self) -> str:
        """The kind of label that it predicts: "class", "count", "amount" or "grade"."""
        return self.regression.kind if self.regression else "class"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes have the same name")
        if self.regression and len(self.regression.quantities) != len(self.classes):
            raise ValueError("regression needs a quantity for each target")
        if not 0 <= self.default_scale < len(self.scales):
            raise ValueError("default_scale is not one of the scales")
        return self


def new_config(**fields: Any) -> ModelConfig:
    try:
        return ModelConfig(**fields)
    except ValidationError as error:
        raise WslVizError(f"Cannot make this model: {first_fault(error)}.") from error


def read_config(folder: Path) -> ModelConfig:
    path = folder / "config.json"
    try:
        content = path.read_bytes()
        if (found := _Versioned.model_validate_json(content).format) > FORMAT:
            raise WslVizError(f"{path}: the model has format {found}, which needs a newer wsl-viz.")
        return _migrated(ModelConfig.model_validate_json(content))
    except OSError as error:
        raise WslVizError(f"{path}: {error.strerror}.") from error
    except ValidationError as error:
        raise WslVizError(f"{path}: the model's config is damaged ({first_fault(error)}).") from error


def _migrated(config: ModelConfig) -> ModelConfig:
    """Since format 3, a model with normal images stores the tiles in which it reads a far larger image."""
    if config.format >= 3 or config.finding is None or any(one.tile or one.region_scale for one in config.scales):
        return config
    tiles = {"tile": config.scales[config.default_scale].tile_side(config.image_side), "whole_up_to": FAR_LARGER}
    return config.model_copy(update={"scales": tuple(one.model_copy(update=tiles) for one in config.scales)})


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}: {cause}" if place else cause


class _Versioned(BaseModel):
    format: int
