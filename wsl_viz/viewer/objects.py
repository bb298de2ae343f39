"""Found objects as the browser gets them: places as shares of the image, and a sheet with a picture of each."""

import base64
import math
import uuid
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from PIL import Image

from wsl_viz.data.images import Photo, image_bytes
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.objects import FoundObject

SHEET_SIDE = 2048
CELL_SIDE = 96
CONTEXT = 1.4  # a picture spans this many times its object
LEAST_SPAN = 40  # pixels of the original


def objects_payload(
    evidence: Evidence, objects: Sequence[FoundObject], kept: list[int] | None, outlined: bool = False
) -> dict[str, Any]:
    """The objects and their pictures. With `kept`, only those classes are sent, and are numbered anew."""
    numbers = {evidence.model.classes[label]: i for i, label in enumerate(kept or range(len(evidence.model.classes)))}
    objects = [one for one in objects if one.name in numbers]
    size = np.array([evidence.photo.width, evidence.photo.height])
    entries = [
        {
            "label": numbers[one.name],
            "score": one.score,
            "point": (one.point / size).round(6).tolist(),
            "box": (one.box / np.tile(size, 2)).round(6).tolist(),
            "area": one.area,
            "cell": cell,
            "outline": _outline(one) if outlined else "",
        }
        for cell, one in enumerate(objects)
    ]
    return {"id": uuid.uuid4().hex, "objects": entries, "sheet": _sheet(evidence.photo, objects)}


def _outline(one: FoundObject) -> str:
    """An SVG path through the centres of the object's outermost pixels."""
    contours, _ = cv2.findContours(one.patch.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = ((cv2.approxPolyDP(ring, 0.7, True)[:, 0] + np.add(one.corner, 0.5)) / one.canvas for ring in contours)
    return "".join("M" + " ".join(f"{share:.5f}" for share in ring.ravel().tolist()) + "Z" for ring in rings)


def _sheet(photo: Photo, objects: Sequence[FoundObject]) -> dict[str, Any]:
    """A JPEG with a square cell for each object, row by row."""
    columns = max(1, math.ceil(math.sqrt(len(objects))))
    cell, size = min(CELL_SIDE, SHEET_SIDE // columns), np.array([photo.width, photo.height])
    sheet = Image.new("RGB", (columns * cell, columns * cell))
    for place, one in enumerate(objects):
        first, last = np.reshape(one.box, (2, 2))
        span = np.minimum(max(CONTEXT * (last - first).max(), LEAST_SPAN), size)
        corner = ((first + last - span) / 2).clip(0, size - span)
        box = (np.array([corner, corner + span]) / size).clip(0, 1) * photo.pixels.size
        shape = np.ceil(cell * span / span.max()).clip(max=cell).astype(int)
        picture = photo.pixels.resize(shape.tolist(), Image.Resampling.BICUBIC, tuple(box.ravel()), reducing_gap=2)
        sheet.paste(picture, (np.array(divmod(place, columns)[::-1]) * cell + (cell - shape) // 2).tolist())
    return {"image": base64.b64encode(image_bytes(sheet, "JPEG", quality=80)).decode(), "columns": columns}
