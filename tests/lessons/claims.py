"""What each screen teaches, as conditions on real model output. The example search and the tests both read them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from wsl_viz.data.images import Photo
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.evidence.modalities import mean_correlation, strong_regions
from wsl_viz.examples import Example
from wsl_viz.lessons.course import Screen
from wsl_viz.lessons.material import clearest_flip
from wsl_viz.masks.foreground import THRESHOLDS, normalised_cams
from wsl_viz.models.store import load_model
from wsl_viz.pooling.adjustment import Adjustment

STRICT_THRESHOLD = 0.9  # as in lessons/masks.js
SHOWN_MAPS = 4


@dataclass(frozen=True)
class ClaimCheck:
    conditions: dict[str, bool]
    clarity: float  # among photos that meet the conditions, the higher the plainer
    note: str

    @property
    def broken(self) -> list[str]:
        return [condition for condition, met in self.conditions.items() if not met]


@cache
def seen_by(model: str, photo: Photo) -> Evidence:
    return explain_photos(load_model(model), [photo])[0]


def check(screen: Screen, example: Example, seen: Sequence[Evidence]) -> ClaimCheck:
    """`seen` is the example's evidence under each of the screen's models."""
    found, evidence = _CLAIMS[screen.kind](example, *seen), seen[-1]
    if screen.kind in ("flip", "practice"):
        return found
    named = bool(evidence.present) and evidence.best(1)[0].name in example.shows
    return ClaimCheck({"the model names the subject": named} | found.conditions, found.clarity, found.note)


def _bag(example: Example, evidence: Evidence) -> ClaimCheck:
    above, inside = _subject_map(evidence) > 0, _inside(example, evidence)
    fit = _overlap(above, inside)
    conditions = {
        "the regions above zero are the subject": fit > 0.4,
        "most regions are background": above.mean() < 0.5,
    }
    return ClaimCheck(conditions, fit, f"{above.mean():.0%} of the regions are above zero")


def _pooling(example: Example, evidence: Evidence) -> ClaimCheck:
    values = _subject_map(evidence)
    conditions = {"max finds the subject": values.max() > 0, "the average loses it": values.mean() < 0}
    return ClaimCheck(
        conditions, min(values.max(), -values.mean()), f"max {values.max():.2f}, mean {values.mean():.2f}"
    )


def _flip(example: Example, evidence: Evidence) -> ClaimCheck:
    flip = clearest_flip(evidence)
    if flip is None:
        return ClaimCheck({"the winner changes with alpha": False}, 0, "")
    before, after = (evidence.model.classes[label] for label in (flip.before, flip.after))
    conditions = {
        "the winner at alpha 0 is wrong": before in example.lacks,
        "the winner at alpha 1 is right": after in example.shows,
        "no third class leads in between": flip.direct,
        "the flip is well inside the slider": 0.1 < flip.alpha < 0.9,
    }
    return ClaimCheck(
        conditions, -abs(flip.alpha - 0.5), f"{before} to {after} at alpha {flip.alpha:.2f}, k = {flip.k}"
    )


def _training(example: Example, without: Evidence, with_minimum: Evidence) -> ClaimCheck:
    label, inside = with_minimum.ranking[0], _inside(example, with_minimum)
    worse, better = (_overlap(_strength(one, label) > THRESHOLDS["argmax"], inside) for one in (without, with_minimum))
    before, after = (one.model.config.scores for one in (without, with_minimum))
    *others, masks = (after[name] - before[name] for name in ("map", "localization_map", "miou"))
    conditions = {
        "of the measured scores, h- helps the masks most": masks > max(0, *others),
        "h- improves this mask": better > worse + 0.1,
    }
    return ClaimCheck(conditions, better - worse, f"overlap {worse:.2f} against {better:.2f}")


def _modalities(example: Example, evidence: Evidence) -> ClaimCheck:
    values, maps = (
        _subject_map(evidence),
        evidence.adjusted(Adjustment(maps=SHOWN_MAPS)).modality_maps(evidence.ranking[0]),
    )
    parts = maps.reshape(SHOWN_MAPS, -1)
    smallest = np.bincount(parts[:, strong_regions(values)].argmax(axis=0), minlength=SHOWN_MAPS).min()
    likeness = mean_correlation(maps)
    conditions = {
        "the maps' mean is the class's map": np.allclose(parts.mean(axis=0), values, atol=1e-3),
        "the maps differ": likeness is not None and likeness < 0.5,
        "each map has a part of the subject": smallest >= 5,
    }
    return ClaimCheck(conditions, smallest, f"the smallest part has {smallest} regions")


def _collapse(example: Example, evidence: Evidence) -> ClaimCheck:
    layer = evidence.head.layer_maps(evidence.features.flatten(0, 1), evidence.ranking[0]).numpy()
    likeness = mean_correlation(layer) or 0
    conditions = {
        "the published layer's maps are alike": likeness > 0.99,
        "something is left of their random starts": bool(layer.std(axis=0).max() > 1e-4),
    }
    return ClaimCheck(conditions, likeness, f"correlation {likeness:.4f}")


def _mask(example: Example, evidence: Evidence) -> ClaimCheck:
    strength, inside = _strength(evidence, evidence.ranking[0]), _inside(example, evidence)
    loose, usual, strict = (strength > threshold for threshold in (0, THRESHOLDS["argmax"], STRICT_THRESHOLD))
    fit = _overlap(usual, inside)
    conditions = {
        "the point is on the subject": inside[strength.argmax()],
        "there are more objects than points": len(example.boxes) > 1,
        "the mask fits the subject": fit > 0.5,
        "a high threshold keeps only a part": strict.sum() < usual.sum() / 3,
        "a low one takes in the surroundings": (loose & ~inside).sum() > 2 * (usual & ~inside).sum(),
    }
    return ClaimCheck(conditions, fit, f"overlap {fit:.2f}")


def _gate(example: Example, evidence: Evidence) -> ClaimCheck:
    absent = (evidence[label] for label in evidence.ranking if label not in evidence.present)
    doubtful = max(absent, key=lambda found: found.top)
    conditions = {"a class appears at alpha 0": doubtful.top > 0, "it is not there": doubtful.name in example.lacks}
    return ClaimCheck(conditions, doubtful.top, f"{doubtful.name} has h+ {doubtful.top:.2f}")


def _family(example: Example, evidence: Evidence) -> ClaimCheck:
    mantra, weldon, wildcat = (
        evidence.adjusted(Adjustment(preset)).scores[evidence.ranking[0]] for preset in ("mantra", "weldon", "wildcat")
    )
    conditions = {
        "every model says yes": min(mantra, weldon, wildcat) > 0,
        "a lower alpha raises the score": wildcat > weldon + 0.1,
    }
    return ClaimCheck(conditions, wildcat - weldon, f"MANTRA {mantra:.2f}, WELDON {weldon:.2f}, WILDCAT {wildcat:.2f}")


_CLAIMS: dict[str, Callable[..., ClaimCheck]] = {
    "bag": _bag,
    "pooling": _pooling,
    "flip": _flip,
    "practice": _flip,
    "training": _training,
    "modalities": _modalities,
    "collapse": _collapse,
    "mask": _mask,
    "gate": _gate,
    "family": _family,
}


def _subject_map(evidence: Evidence) -> np.ndarray:
    return evidence.class_maps[evidence.ranking[0]].ravel()


def _strength(evidence: Evidence, label: int) -> np.ndarray:
    return normalised_cams(evidence.class_maps, [label]).ravel()


def _inside(example: Example, evidence: Evidence) -> np.ndarray:
    """Whether each region's centre is in one of the subject's boxes."""
    centres = evidence.grid.centres(np.arange(evidence.grid.regions)) / (evidence.photo.width, evidence.photo.height)
    corners = np.reshape(example.boxes, (-1, 2, 1, 2))
    return ((corners[:, 0] <= centres) & (centres <= corners[:, 1])).all(axis=-1).any(axis=0)


def _overlap(a: np.ndarray, b: np.ndarray) -> float:
    return float((a & b).sum() / max((a | b).sum(), 1))
