"""What a new model's card says of its training and its score."""

from dataclasses import asdict
from typing import Any

from torch import Tensor

from wsl_viz.data.splits import describe_training
from wsl_viz.metrics import baseline_accuracy, headline, one_answer_warning
from wsl_viz.training.run import Run


def training_facts(run: Run, epochs: int, descended: bool) -> dict[str, Any]:
    """Fields of ModelConfig. `training` has the settings, with those that followed from the data filled in."""
    settings, dataset, count = run.settings, run.images.dataset, len(run.images.training)
    chosen = {"loss": settings.chosen_loss(dataset.multi_label), "epochs": epochs}
    if descended:
        chosen = asdict(settings.schedule(count, dataset.multi_label))
    return {
        "method": settings.method,
        "description": settings.description,
        "maps": settings.maps,
        "data": describe_training(dataset, count),
        "training": settings.model_dump(exclude={"backbone", "description"}) | ({} if settings.solver else chosen),
    }


def score_facts(run: Run, scores: Tensor) -> dict[str, Any]:
    """Fields of ModelConfig, from the validation images' scores [N, C]. A caution is also a warning."""
    dataset, targets = run.images.dataset, run.images.targets[run.images.scored]
    if not len(targets):
        return {}
    figure, value = headline(scores.numpy(), targets, dataset.multi_label)
    if caution := one_answer_warning(scores.numpy(), targets, dataset.multi_label, dataset.classes):
        run.progress.warn(caution)
    return {
        "scored_on": f"{len(targets):,} validation images",
        "scores": {figure: round(value, 2)},
        "baseline": None if dataset.multi_label else round(baseline_accuracy(targets), 2),
        "cautions": (caution,) if caution else (),
    }
