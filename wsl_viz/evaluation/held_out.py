"""Telling the images that a model was trained on from those that its training set aside."""

from contextlib import suppress

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.splits import Samples, describe_training, evaluation_split, training_split
from wsl_viz.errors import WslVizError
from wsl_viz.models.config import ModelConfig

HELD_OUT = "held-out"


def own_split(config: ModelConfig, dataset: Dataset) -> tuple[Samples, Samples]:
    """The model's training and validation images if, by its name, size and classes, this is its data. Else nothing."""
    split, seed = config.training.get("split"), config.training.get("seed")
    if config.classes == dataset.classes and isinstance(seed, int) and isinstance(split, str | None):
        with suppress(WslVizError):
            training, validation = training_split(dataset, split, seed, bool(config.training.get("validation", True)))
            if config.data == describe_training(dataset, len(training)):
                return training, validation
    return (), ()


def images_to_score(config: ModelConfig, dataset: Dataset, split: str | None) -> tuple[str, Samples, list[str]]:
    """The split's name and images, with a warning if the model has learned from some of them."""
    training, validation = own_split(config, dataset)
    if split == HELD_OUT:
        if not validation:
            raise WslVizError(f"No images of {dataset.name} were held out when this model was trained.")
        return split, validation, []
    split, samples = evaluation_split(dataset, split)
    seen = len({sample.path for sample in training} & {sample.path for sample in samples})
    advice = f": the split {HELD_OUT} has only images that it never saw" if validation else ""
    warning = f"The model was trained on {seen:,} of these {len(samples):,} images, so its scores are too high{advice}."
    return split, samples, [warning] if seen else []
