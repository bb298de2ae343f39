"""The files of `wsl-viz explain`. docs/formats.md describes them."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from wsl_viz.data.files import storable
from wsl_viz.data.images import image_bytes
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.exports.results import object_results
from wsl_viz.masks.segmentation import Segmentation, mask_labels, segment
from wsl_viz.storage import write_file

FORMAT = 1


def evidence_json(evidence: Evidence, top: int = 20, segmentation: Segmentation | None = None) -> bytes:
    (k_plus, k_minus), pooling, model = evidence.counts, evidence.pooling, evidence.model
    document: dict[str, Any] = {
        "format": FORMAT,
        "model": storable(model.name),
        "image": {"width": evidence.photo.width, "height": evidence.photo.height},
        "pooling": {
            "k_plus": k_plus,
            "k_minus": k_minus,
            "alpha": float(pooling.alpha),
            "maps": evidence.modality_count,
        },
        "mask_labels": segmentation.labels if segmentation else mask_labels(evidence),
        "classes": [vars(found) for found in evidence.best(top)],
    }
    if pooling.beta is not None:
        document["pooling"]["beta"] = pooling.beta
    if evidence.approximate:
        document["approximate"] = True
    if evidence.verdict is not None:
        scores, probabilities = evidence.verdict.tolist(), model.probabilities(evidence.verdict).tolist()
        document["verdict"] = [
            {"name": model.classes[label], "score": scores[label], "probability": probabilities[label]}
            for label in evidence.verdict.argsort(descending=True)[:top].tolist()
        ]
    document["answer"] = {"name": evidence.answer, "probability": evidence.answer_probability}
    if model.config.finding or not model.config.multi_label:
        document["answer"]["unfamiliar"] = evidence.unfamiliar
    if evidence.tiled:
        document["tile"] = model.encoders[evidence.scale].tile
    if evidence.size_warning:
        document["warning"] = storable(evidence.size_warning)
    if segmentation is not None:
        document["mask"] = {
            "level": segmentation.level,
            "threshold": segmentation.threshold,
            "unsure": segmentation.unsure,
            "objects": object_results(segmentation),
        }
    return to_json(document, ensure_ascii=True)  # several times quicker than json's, on thousands of boxes


def write_evidence(
    evidence: Evidence, folder: Path, top: int, *, figure: bool, mask: bool, segmentation: Segmentation | None = None
) -> None:
    if top < 1:
        raise WslVizError(f"The number of classes to write must be at least 1, not {top}.")
    labels, maps = evidence.ranking[:top], io.BytesIO()
    np.savez(
        maps,
        class_maps=evidence.class_maps[labels],
        modality_maps=np.stack([evidence.modality_maps(c) for c in labels]),
    )
    # A picture left by an earlier run would contradict the new numbers.
    files: dict[str, bytes | None] = {"maps.npz": maps.getvalue(), "mask.png": None, "figure.png": None}
    if figure or mask:
        segmentation = segmentation or segment(evidence)
        if mask:
            files["mask.png"] = image_bytes(segmentation.to_image(), compress_level=3)
        if figure:
            from wsl_viz.figures.figure import figure_png

            files["figure.png"] = figure_png(evidence, labels[0], segmentation)
    files["evidence.json"] = evidence_json(evidence, top, segmentation if mask else None)
    for name, content in files.items():
        if content is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_file(folder / name, content, sync=False)
