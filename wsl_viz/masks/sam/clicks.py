"""Mending a mask by hand: a click on it takes SAM's piece there away, and a click beside it adds that piece."""

import cv2
import numpy as np

from wsl_viz.encoders.sam import INSIDE, Prompt, Sam
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.foreground import uses_peaks
from wsl_viz.masks.objects import FoundObject, found_object, innermost, reshaped
from wsl_viz.masks.sam.predictor import Window, ask
from wsl_viz.masks.segmentation import Segmentation, made_of

Click = tuple[float, float, int]  # x and y as shares of the image, and the class that it would add

LEAST_REST = 0.2  # of an object, without which it goes whole
PART = 0.5  # a piece that touches an object, and is less than this share of it, is a part of that object
SEAM = np.ones((9, 9), dtype=np.uint8)  # SAM leaves a gap between two pieces that touch
SURROUNDINGS = 80  # pixels on each side of a click in a large scene, which SAM is sure to see


def clicked(sam: Sam, mask: Segmentation, click: Click) -> Segmentation:
    """Scores stay the model's. A new object has its class's probability."""
    evidence = mask.evidence
    *place, label = click
    canvas = mask.bounded.shape[1], mask.bounded.shape[0]
    x, y = np.minimum(np.multiply(place, canvas).astype(int), np.subtract(canvas, 1)).tolist()
    piece, objects = _piece_at(sam, evidence, (x, y), canvas), list(mask.objects)
    if mask.bounded[y, x]:
        hit = next(one for one in objects if _covers(one, x, y))
        rest = hit.pixels & ~piece
        place_in_list = objects.index(hit)
        objects[place_in_list : place_in_list + 1] = [reshaped(hit, rest)] if _is_enough(rest, hit) else []
        return made_of(mask, objects)
    piece = evidence.grid.cropped(piece & (mask.bounded == 0))
    if not piece.any():  # outside a classifier's crop
        return mask
    name, reach = evidence.model.classes[label], cv2.dilate(piece.astype(np.uint8), SEAM).astype(bool)
    wholes = [one for one in objects if one.name == name and piece.sum() < PART * one.patch.sum()]
    if whole := next((one for one in wholes if (reach[one.place] & one.patch).any()), None):
        closed = cv2.morphologyEx((whole.pixels | piece).astype(np.uint8), cv2.MORPH_CLOSE, SEAM) > 0
        objects[objects.index(whole)] = reshaped(whole, whole.pixels | piece | (closed & reach & (mask.bounded == 0)))
    else:
        score, origin = evidence.probabilities[label], np.zeros(2, int)
        objects.append(found_object(evidence, label, score, canvas, piece, origin, innermost(piece)))
    return made_of(mask, objects)


def _piece_at(sam: Sam, evidence: Evidence, point: tuple[int, int], canvas: tuple[int, int]) -> np.ndarray:
    """bool, the size of the canvas: SAM's surest answer that holds the point, or else a disc as wide as a region."""
    radius = max(1, round(min(evidence.grid.span * canvas) / 2))
    first = np.subtract(point, SURROUNDINGS).clip(0).tolist()
    window = Window.around(first, [2 * SURROUNDINGS], canvas) if uses_peaks(evidence) else Window.whole(canvas)
    (answers,), (qualities,) = ask(sam, evidence.photo, window, [Prompt(np.array([point]) + 0.5, (INSIDE,))])
    piece = np.zeros(canvas[::-1], dtype=np.uint8)
    for answer in answers[np.argsort(-qualities)]:
        piece[window.place] = window.enlarged(answer) > 0
        if piece[point[::-1]]:
            _, parts = cv2.connectedComponents(piece)
            return np.asarray(parts == parts[point[::-1]])
    return cv2.circle(np.zeros_like(piece), point, radius, (1,), cv2.FILLED).astype(bool)


def _covers(one: FoundObject, x: int, y: int) -> bool:
    rows, columns = one.place
    is_in_box = rows.start <= y < rows.stop and columns.start <= x < columns.stop
    return is_in_box and one.patch[y - rows.start, x - columns.start]


def _is_enough(rest: np.ndarray, whole: FoundObject) -> bool:
    return bool(rest.sum() >= LEAST_REST * whole.patch.sum())
