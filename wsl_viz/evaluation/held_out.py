"""Separating a model's training images from unseen ones, by their content hashes."""

from contextlib import suppress

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.splits import (
    VALIDATION_SHARE,
    Samples,
    describe_training,
    evaluation_split,
    hold_out,
    named_training_split,
    unseen_split,
)
from wsl_viz.errors import WslVizError
from wsl_viz.models.model import Model
from wsl_viz.models.seen import SeenImages

HELD_OUT = "held-out"


def held_out_images(model: Model, dataset: Dataset) -> Samples:
    """The images of `dataset` that training reserved for evaluation."""
    seen = model.seen or _redrawn(model, dataset)
    every = {sample.path: sample for sample in dataset.samples}
    return tuple(sample for sample in every.values() if seen and seen.has_held_out(sample))


def images_to_score(model: Model, dataset: Dataset, split: str | None) -> tuple[str, Samples, list[str]]:
    """The split's name, its images, and any warnings.

    Images that the model learned from are left out, unless the split was asked for by name or has no others.
    """
    seen, notes = model.seen or _redrawn(model, dataset), []
    if model.seen is None and model.config.training:
        notes.append(
            "This model does not record which images it learned from, so "
            + (
                "its split was drawn again, which is correct only if no file has changed."
                if seen
                else "some may be among these."
            )
        )
    if split == HELD_OUT:
        if not (samples := held_out_images(model, dataset)):
            raise WslVizError(f"No images of {dataset.name} were held out when this model was trained.")
        return split, samples, notes
    name, samples = evaluation_split(dataset, split)
    unseen = tuple(sample for sample in samples if not (seen and seen.has_learned(sample)))
    if len(unseen) == len(samples):
        return name, samples, notes
    counted = f"The model was trained on {len(samples) - len(unseen):,} of these {len(samples):,} {dataset.kind}s"
    if unseen and not split:
        return name, unseen, [*notes, f"{counted}, so only the other {len(unseen):,} are scored."]
    advice = f": the split {HELD_OUT} has only images that it never saw" if held_out_images(model, dataset) else ""
    return name, samples, [*notes, f"{counted}, so its scores are too high{advice}."]


def _redrawn(model: Model, dataset: Dataset) -> SeenImages | None:
    """Draw a format 1 model's split again, if the data's name, size and classes match its card."""
    config = model.config
    split, seed = config.training.get("split"), config.training.get("seed")
    if config.classes == dataset.classes and isinstance(seed, int) and isinstance(split, str | None):
        with suppress(WslVizError):
            (_, training), validation = named_training_split(dataset, split), Samples()
            if config.training.get("validation", True) and not (validation := unseen_split(dataset, training, "val")):
                training, validation = hold_out(training, VALIDATION_SHARE, seed)  # format 1 knew no groups
            if config.data == describe_training(dataset, len(training)):
                return SeenImages.of(training, validation)
    return None
