"""How figures, files and the viewer break a score down: its signed map, its equation, and notes on it."""

from dataclasses import replace
from typing import cast

import numpy as np

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.card import APPROXIMATE
from wsl_viz.regression import Regression


def equation(evidence: Evidence, label: int) -> str:
    """Eq. 6.3 with a class's numbers. h+ absorbs the rounding, so that they add up as printed."""
    found, alpha, name = evidence[label], float(f"{evidence.pooling.alpha:g}"), offset_name(evidence)
    score, low, offset = (round(value, 3) for value in (found.score, found.low, found.offset))
    rest = f" + {name} {offset:.3f}" * bool(name)
    return f"score {score:.3f} = h+ {score - offset - alpha * low:.3f} + {alpha:g} × h− {low:.3f}{rest}"


def signed_map(evidence: Evidence, label: int) -> np.ndarray:
    """A map less its neutral score, which is the median label for an amount or a grade. Regions without data are 0."""
    values = evidence.class_maps[label] - evidence.model.task.baseline(label) / evidence.pooling.offset_gain
    return values if evidence.grid.valid is None else values * evidence.grid.valid.reshape(values.shape)


def number_equation(evidence: Evidence, label: int) -> str:
    """A number's score as a sum. The positive term absorbs the rounding, so that the terms add up as printed."""
    task = cast(Regression, evidence.model.task)
    values = signed_map(evidence, label).ravel()
    plus, minus = evidence.regions(label)
    parts = np.r_[values[plus] / len(plus), evidence.pooling.alpha * values[minus] / max(1, len(minus))]
    digits = task.quantities[label].digits + 1
    terms = evidence.scores[label], task.baseline(label), -float(evidence.prediction.extent) * parts[parts < 0].sum()
    score, baseline, lowered = (round(float(term), digits) + 0.0 for term in terms)
    changes = f"raises {abs(score - baseline + lowered):,.{digits}f} − lowers {lowered:,.{digits}f}"
    return f"score {score:,.{digits}f} = " + f"median {baseline:,.{digits}f} + " * bool(task.baseline(label)) + changes


def offset_name(evidence: Evidence) -> str:
    """What the equation calls a score's offset, if there is one."""
    if len(evidence.model.heads) > 1:
        return "other scales"
    return "pooling first" if evidence.head.pool_first else "scene size" * bool(evidence.prediction.offsets.any())


def map_note(evidence: Evidence) -> str:
    """A sentence on what the maps leave out, if they leave anything out."""
    scales = evidence.model.config.scales
    if len(scales) > 1:
        return f"The maps are those at {scales[evidence.scale]}. The scores join all {len(scales)} scales."
    if evidence.head.pool_first:
        return "This model pools its features before it classifies them, so its maps explain only a part of each score."
    return APPROXIMATE * evidence.approximate


def unopposed_answer(evidence: Evidence) -> list[str] | None:
    """The classes that would be present without negative evidence, if that changes a confident answer."""
    present = replace(evidence.prediction, pooling=replace(evidence.pooling, alpha=0)).present
    if set(present) == set(evidence.present) or evidence.unfamiliar:
        return None
    return [evidence.model.classes[label] for label in present]


def change_note(evidence: Evidence) -> str:
    """What was switched off or edited, if anything was."""
    return " ".join(change["text"] for change in evidence.changes)
