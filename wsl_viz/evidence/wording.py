"""What figures, files and the viewer say about a score."""

from dataclasses import replace

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.card import APPROXIMATE


def equation(evidence: Evidence, label: int) -> str:
    """Eq. 6.3 with a class's numbers. h+ takes up the rounding, so that they add up as printed."""
    found, alpha = evidence[label], float(f"{evidence.pooling.alpha:g}")
    score, low = round(found.score, 3), round(found.low, 3)
    return f"score {score:.3f} = h+ {score - alpha * low:.3f} + {alpha:g} × h− {low:.3f}"


def scope(evidence: Evidence) -> str:
    """A few words on what the scores are, where they are not the model's own answer. Empty where they are."""
    if evidence.verdict is None:
        return ""
    scales = evidence.model.config.scales
    return f"{scales[evidence.scale]} alone" if len(scales) > 1 else "pooled by region"


def own_answer(evidence: Evidence) -> str:
    """The model's own answer and how it differs from the scores, or how the maps do. Else nothing."""
    if evidence.verdict is None:
        return APPROXIMATE * evidence.approximate
    model, scales = evidence.model, len(evidence.model.config.scales)
    chances, labels = model.probabilities(evidence.verdict).topk(min(2, len(model.classes)))
    best = ", ".join(f"{model.classes[c]} {p:.0%}" for c, p in zip(labels.tolist(), chances.tolist(), strict=True))
    how = f"with its {scales} scales fused" if scales > 1 else "with the features pooled first"
    return f"The model's own answer, {how}: {best}. The other scores here are {'of ' * (scales > 1)}{scope(evidence)}."


def unopposed_answer(evidence: Evidence) -> list[str] | None:
    """The classes that would be present without negative evidence, if that changes an answer that it stands by."""
    present = evidence.pooled_by(replace(evidence.pooling, alpha=0)).present
    if set(present) == set(evidence.present) or evidence.unfamiliar:
        return None
    return [evidence.model.classes[label] for label in present]
