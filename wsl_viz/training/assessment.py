"""What a new model's card says of its training and its score."""

from dataclasses import asdict
from typing import Any

from torch import Tensor

from wsl_viz.data.splits import describe_training
from wsl_viz.metrics import auroc, baseline_accuracy, headline, one_answer_warning, shows_a_class
from wsl_viz.training.finding.finder import Finder
from wsl_viz.training.finding.thresholds import FALSE_ALARMS, too_few_warning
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
        "normal_class": run.images.normal.name if run.images.normal else "",
        "image_side": run.image_side,
        "choices": run.choices,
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


def finder_facts(run: Run, finder: Finder, scores: Tensor) -> dict[str, Any]:
    """Fields of ModelConfig, for a model with normal images. `scores` [N, C] are the validation images', if any."""
    rate, shows = run.settings.false_alarms, shows_a_class(run.images.targets[run.images.scored])
    facts, normal = finder.facts(rate), finder.scores[~finder.shows]
    alarms, caught = (int((part > facts["threshold"]).sum()) for part in (normal, finder.scores[finder.shows]))
    choice = (
        f"The verdict's threshold is a score of {facts['threshold']:.2f}, for at most {rate or FALSE_ALARMS:g}% false "
        f"alarms: held out, {alarms:,} of {len(normal):,} normal images passed it"
        + (f", and {caught:,} of {finder.shows.sum():,} others." if finder.shows.any() else ".")
    )
    if caution := too_few_warning(len(normal), rate or FALSE_ALARMS):
        run.progress.warn(caution)
    facts |= {"choices": (*run.choices, choice), "cautions": (caution,) if caution else ()}
    if shows.any() and not shows.all():
        figure, scored_on = auroc(scores.amax(dim=1).numpy(), shows), f"{len(shows):,} validation images"
        return facts | {"scores": {"auroc": round(figure, 2)}, "scored_on": scored_on}
    if finder.auroc is None or not run.settings.validation:
        return facts
    return facts | {"scores": {"auroc": round(finder.auroc, 2)}, "scored_on": f"{len(finder.maps):,} images, held out"}
