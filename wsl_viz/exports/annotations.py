"""An image's objects as COCO and YOLO write them."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import yaml
from pycocotools import mask as run_lengths

from wsl_viz.masks.objects import FoundObject
from wsl_viz.masks.segmentation import Segmentation


def coco_annotations(segmentation: Segmentation) -> Iterator[dict[str, Any]]:
    """Each object's COCO annotation, with the same pixels as in the mask. The time grows only with its area."""
    photo, model = segmentation.evidence.photo, segmentation.evidence.model
    rows, columns = map(_sources, segmentation.bounded.shape, (photo.height, photo.width))
    for found in segmentation.objects:
        encoded = _run_lengths(found, rows, columns)
        yield {
            "category_id": model.label(found.name) + 1,
            "bbox": run_lengths.toBbox(encoded).tolist(),
            "area": int(run_lengths.area(encoded)),
            "segmentation": {"size": encoded["size"], "counts": encoded["counts"].decode()},
            "iscrowd": 0,
            "score": found.score,
        }


def yolo_lines(annotations: Sequence[dict[str, Any]], width: int, height: int) -> bytes:
    """A line for each object: its class from 0, then its box's centre and size as shares of the image's sides."""
    lines = []
    for annotation in annotations:
        x, y, across, down = annotation["bbox"]
        shares = (x + across / 2) / width, (y + down / 2) / height, across / width, down / height
        lines.append(f"{annotation['category_id'] - 1} {' '.join(f'{share:.6f}' for share in shares)}\n")
    return "".join(lines).encode()


def yolo_settings(classes: Sequence[str], images: str) -> bytes:
    """data.yaml. Ultralytics wants both splits named."""
    settings = {"train": images, "val": images, "nc": len(classes), "names": dict(enumerate(classes))}
    heading = "# Model-labelled by wsl-viz. Move some images to val before you trust a score.\n"
    return (heading + yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)).encode()


def _sources(canvas: int, original: int) -> np.ndarray:
    """Along one axis, the canvas pixel for each pixel of the original. This matches `Segmentation.enlarge`."""
    places = np.arange(canvas, dtype=np.float32)[None]
    return cv2.resize(places, (original, 1), interpolation=cv2.INTER_NEAREST_EXACT)[0].astype(int)


def _run_lengths(found: FoundObject, rows: np.ndarray, columns: np.ndarray) -> Any:
    (top, bottom), (left, right) = (
        np.searchsorted(sources, (part.start, part.stop))
        for sources, part in zip((rows, columns), found.place, strict=True)
    )
    piece = found.patch.T[columns[left:right] - found.corner[0]][:, rows[top:bottom] - found.corner[1]]
    x, y = np.nonzero(np.diff(piece, axis=1, prepend=False, append=False))
    # Runs go down the columns. One that ends at the foot of a column and starts at the head of the next is one run.
    edges, repeats = np.unique((left + x) * len(rows) + top + y, return_counts=True)
    counts = np.trim_zeros(np.diff([0, *edges[repeats == 1], len(rows) * len(columns)]), "b")
    size = [len(rows), len(columns)]
    return run_lengths.frPyObjects({"size": size, "counts": counts.tolist()}, *size)
