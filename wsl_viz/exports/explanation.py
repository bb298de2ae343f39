"""The files that explain one image. docs/formats.md describes them."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from wsl_viz.data.files import storable
from wsl_viz.data.images import image_bytes
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.exports import geojson
from wsl_viz.exports.formats import format_of
from wsl_viz.masks.segmentation import Segmentation, mask_labels, segment

FORMAT = 1
FILES = "evidence.json", "maps.npz", "mask.png", "figure.png", *geojson.FILES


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
    }
    if pooling.beta is not None:
        document["pooling"]["beta"] = pooling.beta
    optional = {
        "approximate": evidence.approximate,
        "tile": evidence.tiled and model.encoders[evidence.scale].tile,
        "warning": storable(" ".join([evidence.size_warning, *evidence.photo.warnings]).strip()),
        "changes": evidence.changes,
    }
    document |= {key: value for key, value in optional.items() if value}
    document |= format_of(model.task).document(evidence, top, segmentation)
    return to_json(document, ensure_ascii=True)  # several times quicker than json's, on thousands of boxes


def best_labels(ranking: list[int], top: int) -> list[int]:
    if top < 1:
        raise WslVizError(f"The number of classes to write must be at least 1, not {top}.")
    return ranking[:top]


def evidence_files(
    evidence: Evidence, top: int, *, figure: bool, mask: bool, segmentation: Segmentation | None = None
) -> dict[str, bytes]:
    labels = best_labels(evidence.ranking, top)
    maps = io.BytesIO()
    modality_maps = np.stack([evidence.modality_maps(label) for label in labels])
    np.savez(maps, class_maps=evidence.class_maps[labels], modality_maps=modality_maps)
    files = {"maps.npz": maps.getvalue()}
    if figure or mask or evidence.photo.georeference:
        segmentation = segmentation or segment(evidence)
        files |= geojson.geotiff_files(segmentation, top)
        if mask:
            files["mask.png"] = image_bytes(segmentation.to_image(), compress_level=3)
        if figure:
            from wsl_viz.figures.figure import figure_png

            files["figure.png"] = figure_png(evidence, labels[0], segmentation)
    return files | {"evidence.json": evidence_json(evidence, top, segmentation if mask else None)}


def write_evidence(draft: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (draft / name).write_bytes(content)
