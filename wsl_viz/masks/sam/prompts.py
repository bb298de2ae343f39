"""What SAM is asked. Its prompts come from the evidence: boxes and peaks speak for an object, and h- against."""

from collections.abc import Iterator, Sequence

import numpy as np

from wsl_viz.encoders.sam import BOTTOM_RIGHT, INSIDE, OUTSIDE, TOP_LEFT, Prompt
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.objects import FoundObject, depths

MOST_BOXES = 6  # for a class
NEGATIVES = 2  # for a box
FEWEST_POINTS, MORE_POINTS = 4, 14  # the second, for a class that fills the photo
RIM = 0.3  # of a part's greatest depth: a peak nearer to its edge may lie on a neighbour
INWARDS = 3  # a point gives up this much distance from the others, to lie a pixel further from the edge


def class_prompts(parts: Sequence[FoundObject], strength: np.ndarray, against: np.ndarray) -> Iterator[Prompt]:
    """For the connected parts of one class: a box for each, and single points, which find the objects within a part.

    `strength` is the class's map on the canvas, and `against` [K, (x, y)] its h-.
    """
    inside = np.any([part.pixels for part in parts], axis=0)
    depth, boxed = depths(inside), parts[:MOST_BOXES]
    peaks = [_peak(part, strength, depth) for part in boxed]
    against = against[~inside[*against.astype(int).T[::-1]]]
    for part, peak in zip(boxed, peaks, strict=True):
        yield box_prompt(part, peak, against)
    count = round(FEWEST_POINTS + MORE_POINTS * np.sqrt(inside.mean()))
    for point in _spread(peaks, depth, count):
        yield Prompt(point[None] + 0.5, (INSIDE,))


def box_prompt(part: FoundObject, peak: np.ndarray, against: np.ndarray) -> Prompt:
    """The negative points are the nearest to the box, each on another side of it if there is one."""
    box = np.array([part.corner, np.add(part.corner, part.patch.shape[::-1])])
    costs, chosen = np.linalg.norm(against - box.mean(axis=0), axis=1), []
    for _ in range(min(NEGATIVES, len(against))):
        chosen.append(against[best := costs.argmin()])
        costs -= np.linalg.norm(against - against[best], axis=1)
        costs[best] = np.inf
    return Prompt(np.array([*box, peak + 0.5, *chosen]), (TOP_LEFT, BOTTOM_RIGHT, INSIDE, *[OUTSIDE] * len(chosen)))


def negative_points(evidence: Evidence, name: str, canvas: tuple[int, int]) -> np.ndarray:
    """[K, (x, y)] on the canvas: the centres of the class's h-. There are none with negative evidence off."""
    return evidence.grid.over(*canvas).centres(evidence.regions(name)[1]).reshape(-1, 2)


def _peak(part: FoundObject, strength: np.ndarray, depth: np.ndarray) -> np.ndarray:
    deep = depth[part.place] * part.patch
    values = np.where(deep >= RIM * deep.max(), strength[part.place], -np.inf)
    return np.add(part.corner, np.unravel_index(values.argmax(), values.shape)[::-1])


def _spread(first: list[np.ndarray], depth: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Each later point is the one with the most room, from the earlier ones and from the edge."""
    step = 1 + max(depth.shape) // 400
    places = np.concatenate([np.argwhere(depth[::step, ::step])[:, ::-1] * step, first])
    room = INWARDS * depth[places[:, 1], places[:, 0]]
    for index in range(max(count, len(first))):
        point = first[index] if index < len(first) else places[room.argmax()]
        room = np.minimum(room, np.linalg.norm(places - point, axis=1))
        yield point
