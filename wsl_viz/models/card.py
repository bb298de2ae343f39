"""A model's card: what it knows and how it scored, from its config alone, so that no weights are loaded."""

from collections.abc import Mapping
from pathlib import Path

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.files import some
from wsl_viz.data.options import TARGETS
from wsl_viz.data.tables import is_number
from wsl_viz.models.config import BUNDLED, ModelConfig

APPROXIMATE = "The maps are approximate: they average to the network's logits, but it does not score region by region."
SCORE_TITLES = {
    "auroc": "AUROC",
    "map": "mAP",
    "accuracy": "Accuracy",
    "localization_map": "Point localisation",
    "miou": "mIoU",
    "kappa": "Quadratic weighted kappa",
    "mae": "Mean absolute error",
    "baseline_mae": "Error of guessing the median",
    "spearman": "Rank correlation",
    "error_reduction": "error reduction",
}
ERRORS = frozenset({"mae", "baseline_mae", "interval_width"})  # in a target's own unit, and not in per cent
_SHIPPED_KNOW = {
    "voc": "people, animals, vehicles, furniture",
    "voc-resnet50": "voc's 20 classes, on ResNet-50",
    "voc-max": "voc's 20 classes, trained without h−",
    "voc-max-min": "voc's 20 classes, trained with h−",
    "scenes": "15 kinds of place, indoors and out",
    "imagenet": "1,000 animals, foods and objects",
}


def what_it_knows(name: str, config: ModelConfig) -> str:
    """A few words to stand beside a model's name."""
    if config.anomaly.one_class:
        return "anything unlike its normal images"
    if config.regression:
        return f"{config.regression.kind}: {some(config.classes, 3)}"
    return _SHIPPED_KNOW.get(name) or some(config.classes, 3)


def knows_verb(config: ModelConfig) -> str:
    """The verb that goes before `what_it_knows`."""
    return "Predicts a" + "n" * (config.target == "amount") if config.regression else "Knows"


def classes_known(config: ModelConfig, dataset: Dataset) -> int:
    """How many of a data set's classes or targets the model knows.

    Many sets have a class called "good", so the normal class alone is no match, except for a one-class model.
    """
    names = {name.casefold() for name in dataset.classes}
    if config.regression and not (dataset.target or any(sample.boxes for sample in dataset.samples)):
        return int(len(config.classes) == 1 and all(map(is_number, names)))
    if dataset.target and not config.regression:
        names = {f"{sample.values[0]:.15g}" for sample in dataset.samples}
    known = len(names & {name.casefold() for name in config.classes})
    return known + ((known > 0 or config.anomaly.one_class) and config.normal_class.casefold() in names)


def describe_match(name: str, config: ModelConfig, dataset: Dataset) -> str:
    if config.regression:
        return f"{name} predicts {some(config.classes, 3)}, as {TARGETS[config.regression.kind]}."
    if config.anomaly.one_class:
        return f"{name} tells {config.normal_class} from anything else."
    return f"{name} knows {classes_known(config, dataset):,} of the data's {len(dataset.classes):,} classes."


def score_title(name: str, titles: Mapping[str, str] = SCORE_TITLES) -> str:
    """The title of a metric. With several targets, `name` ends in its target, as in "mae:trees"."""
    figure, _, target = name.partition(":")
    return titles.get(figure, figure) + f" ({target})" * bool(target)


def score_text(name: str, value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}" if name.partition(":")[0] in ERRORS else f"{value:.1f}"


def describe_scores(scores: dict[str, float]) -> str:
    return ", ".join(f"{score_title(name)} {score_text(name, value)}" for name, value in scores.items())


def score_line(config: ModelConfig) -> str:
    """The scores with the images that they are from and what guessing would give, or nothing."""
    if config.regression and config.scores:
        (name, value), *others = config.scores.items()
        ends = [score_text(name, end) for end in config.interval or ()]
        first = describe_scores({name: value}) + (" (95% interval {} to {})".format(*ends) if ends else "")
        return f"{first} on {config.scored_on}. {describe_scores(dict(others))}"
    guessing = "" if config.baseline is None else f" (always guessing the commonest class: {config.baseline:.1f})"
    interval = " (95% interval {:.1f} to {:.1f})".format(*config.interval) if config.interval else ""
    return f"{describe_scores(config.scores)}{interval} on {config.scored_on}{guessing}" if config.scores else ""


def facts(config: ModelConfig) -> dict[str, str]:
    rows = {
        "Method": config.method,
        "Backbone": _backbone(config.backbone),
        "Classes": f"{len(config.classes):,}, {'several' if config.multi_label else 'one'} per image",
        "Pooling": "; ".join(f"{scale}: {scale.pooling}" for scale in config.scales),
        "Normal class": config.normal_class,
        "Chosen": " ".join(config.choices),
        "Maps": APPROXIMATE * config.approximate,
        "Trained on": config.data,
        "Marks": config.marks,
        "Corrections": " ".join(config.corrections),
        "Scores": score_line(config),
        "Groups": config.groups,
        "Caution": " ".join([*config.cautions, config.mask_caution]).strip(),
    }
    if config.regression:
        rows = {("Predicts" if name == "Classes" else name): value for name, value in rows.items()}
        rows["Predicts"] = what_it_knows("", config)
    return {name: value for name, value in rows.items() if value}


def _backbone(name: str) -> str:
    """The backbone's name without any path, since a card may be published."""
    if name == BUNDLED:
        return "its own weights"
    return f"the folder {Path(name).name}" if Path(name).is_absolute() else name


def model_card(config: ModelConfig) -> str:
    """Markdown. Values are set as code, because they may hold a user's text."""
    rows = {"Purpose": config.description, **facts(config)}
    lines = [f"- {name}: `{' '.join(value.replace('`', ' ').split())}`" for name, value in rows.items() if value]
    return "\n".join(["# Model card", "", *lines, "", "`config.json` lists the classes and the training settings.", ""])
