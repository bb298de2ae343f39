"""A model in words, for its README.md, the Models page and `wsl-viz models`."""

from pathlib import Path

from wsl_viz.data.files import some
from wsl_viz.models.config import BUNDLED, ModelConfig

APPROXIMATE = "The maps are approximate: they add up to the network's own scores, which it does not compute by region."
SCORE_TITLES = {
    "auroc": "AUROC",
    "map": "mAP",
    "accuracy": "Accuracy",
    "localization_map": "Point localisation",
    "miou": "mIoU",
}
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
    if config.finding and config.finding.one_class:
        return "anything unlike its normal images"
    return _SHIPPED_KNOW.get(name) or some(config.classes, 3)


def describe_scores(scores: dict[str, float]) -> str:
    return ", ".join(f"{SCORE_TITLES.get(name, name)} {value:.1f}" for name, value in scores.items())


def score_line(config: ModelConfig) -> str:
    """The scores with the images that they are from and what guessing would give, or nothing."""
    guessing = "" if config.baseline is None else f" (always guessing the commonest class: {config.baseline:.1f})"
    return f"{describe_scores(config.scores)} on {config.scored_on}{guessing}" if config.scores else ""


def facts(config: ModelConfig) -> dict[str, str]:
    rows = {
        "Method": config.method,
        "Backbone": _backbone(config.backbone),
        "Classes": f"{len(config.classes):,}, {'several' if config.multi_label else 'one'} to an image",
        "Pooling": "; ".join(f"{scale}: {scale.pooling}" for scale in config.scales),
        "Nothing there": config.normal_class,
        "Chosen": " ".join(config.choices),
        "Maps": APPROXIMATE * config.approximate,
        "Trained on": config.data,
        "Corrections": " ".join(config.corrections),
        "Scores": score_line(config),
        "Caution": " ".join(config.cautions),
    }
    return {name: value for name, value in rows.items() if value}


def _backbone(name: str) -> str:
    """A card may be shown to anyone, so it gives no path."""
    if name == BUNDLED:
        return "its own weights"
    return f"the folder {Path(name).name}" if Path(name).is_absolute() else name


def model_card(config: ModelConfig) -> str:
    """Markdown. Values are set as code, because they may hold a user's text."""
    rows = {"Purpose": config.description, **facts(config)}
    lines = [f"- {name}: `{' '.join(value.replace('`', ' ').split())}`" for name, value in rows.items() if value]
    return "\n".join(["# Model card", "", *lines, "", "`config.json` lists the classes and the training settings.", ""])
