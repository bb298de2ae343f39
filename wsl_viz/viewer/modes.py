"""The viewer's mode for each task: which parts it shows, and what the browser is told of the task."""

from typing import Any, cast

import numpy as np

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.regression import Regression


class ClassMode:
    def parts(self, evidence: Evidence) -> set[str]:
        """The names of its tabs, and "sliders" if the pooling can be changed."""
        parts = {"sliders", "evidence", "modalities", "mask", "compare"}
        if not evidence.tiled:  # each edit would read every tile again
            parts.add("whatif")
        return parts if unusual(evidence) is None else parts | {"novelty"}

    def scene(self, evidence: Evidence) -> dict[str, Any]:
        """The fields of the scene's payload that depend on the task."""
        return {"multiLabel": not evidence.model.task.exclusive, "outOfDistribution": evidence.unfamiliar}


class AnomalyMode(ClassMode):
    """A fault is always unfamiliar, so that is part of the result and not a warning."""

    def scene(self, evidence: Evidence) -> dict[str, Any]:
        unfamiliar = unusual(evidence) is not None and evidence.unfamiliar
        anomaly = {"normalClass": evidence.model.config.normal_class, "unfamiliar": unfamiliar}
        return {"multiLabel": True, "outOfDistribution": False, "anomaly": anomaly}


class NumberMode(ClassMode):
    """An interval holds only under the model's own pooling, so there are no sliders."""

    def parts(self, evidence: Evidence) -> set[str]:
        return {"evidence"}

    def scene(self, evidence: Evidence) -> dict[str, Any]:
        task = cast(Regression, evidence.model.task)
        value, low, high, _ = zip(*evidence.estimates.values(), strict=True)
        numbers = {
            "kind": task.config.kind,
            "scores": evidence.scores.tolist(),
            "value": value,
            "low": low,
            "high": high,
            "regions": len(evidence.grid.pooled(np.arange(evidence.grid.regions))),
            "targets": [
                {"unit": one.unit, "digits": one.digits, "baseline": task.baseline(label)}
                for label, one in enumerate(task.quantities)
            ],
        }
        return super().scene(evidence) | {"numbers": numbers}


def mode_of(evidence: Evidence) -> ClassMode:
    task = evidence.model.task
    return NumberMode() if task.numeric else AnomalyMode() if task.small_things else ClassMode()


def viewer_parts(evidence: Evidence) -> set[str]:
    return mode_of(evidence).parts(evidence)


def unusual(evidence: Evidence) -> np.ndarray | None:
    """Each region's novelty less the model's threshold, if the model has such a map beside those of its classes."""
    detector = evidence.model.detectors[evidence.scale]
    excess = detector.excess(evidence.encoding) if detector else None
    return None if excess is None else excess.view(evidence.grid.shape).numpy()
