"""Turning a folder of images into a model-labelled data set: VOC palette masks and COCO JSON."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from wsl_viz.data.images import image_bytes
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.models.model import Model
from wsl_viz.storage import replacing

FORMAT = 1


def write_labels(
    model: Model, results: Iterable[tuple[Path, Evidence]], out: Path, level: str, threshold: float | None = None
) -> dict[str, int]:
    """Write SegmentationClass/, labels.txt and instances.json for (relative name, evidence) pairs; return counts."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    # One value for a class in every mask: its own where a palette holds them all, else in order of appearance.
    values = {name: value for value, name in enumerate(model.classes, 1)} if len(model.classes) < 255 else {}
    taken: set[str] = set()
    for name, evidence in results:
        segmentation = segment(evidence, level, threshold)
        mask_name = name.with_suffix(".png")
        while mask_name.as_posix().casefold() in taken:  # a.jpg beside a.png
            mask_name = mask_name.with_stem(f"{mask_name.stem}{name.suffix}")
        taken.add(mask_name.as_posix().casefold())
        _write(out / "SegmentationClass" / mask_name, _palette_mask(segmentation, values))
        size = {"width": evidence.photo.width, "height": evidence.photo.height}
        images.append({"id": len(images) + 1, "file_name": name.as_posix(), "mask_file": mask_name.as_posix(), **size})
        for annotation in _annotations(segmentation):
            annotations.append({"id": len(annotations) + 1, "image_id": len(images), **annotation})
    description = f"Model-labelled by wsl-viz with the model {model.name}. No person has checked these labels."
    document = {
        "info": {
            "description": description,
            "format": FORMAT,
            "labelled_by": "model",
            "model": model.name,
            "level": level,
        },
        "licenses": [],
        "categories": [{"id": label, "name": name} for label, name in enumerate(model.classes, 1)],
        "images": images,
        "annotations": annotations,
    }
    _write(out / "instances.json", json.dumps(document).encode())
    _write(out / "labels.txt", "".join(f"{' '.join(name.split())}\n" for name in ("background", *values)).encode())
    _write(out / "README.txt", f"{description}\nLine n of labels.txt, counted from 0, names mask value n.\n".encode())
    return {"images": len(images), "objects": len(annotations)}


def _palette_mask(segmentation: Segmentation, values: dict[str, int]) -> bytes:
    renumbered = [0] * 256
    for value, name in segmentation.found.items():
        renumbered[value] = values.setdefault(name, len(values) + 1)
    if len(values) > 254:
        raise WslVizError("These images show more than the 254 classes that a palette mask holds: label fewer at once.")
    return image_bytes(segmentation.to_image().point(renumbered))


def _annotations(segmentation: Segmentation) -> Iterable[dict[str, Any]]:
    evidence = segmentation.evidence
    for found in segmentation.objects:
        encoded = run_lengths.encode(np.asfortranarray(segmentation.enlarge(found.pixels)))
        label = evidence.model.label(found.name)
        yield {
            "category_id": label + 1,
            "bbox": run_lengths.toBbox(encoded).tolist(),
            "area": int(run_lengths.area(encoded)),
            "segmentation": {"size": encoded["size"], "counts": encoded["counts"].decode()},
            "iscrowd": 0,
            "score": float(evidence.probabilities[label]),
        }


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)
