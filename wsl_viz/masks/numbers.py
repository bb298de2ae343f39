"""What stands for a mask and objects in a model of numbers."""

import numpy as np

from wsl_viz.evidence.captions import signed_map
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.objects import FoundObject, found_object
from wsl_viz.masks.points import blob_deviation, density_points


def counted_objects(evidence: Evidence, canvas: tuple[int, int]) -> list[FoundObject]:
    """A small disc for each thing that was counted. Its score is its density, against the highest one's."""
    found = []
    for label, estimate in enumerate(evidence.estimates.values()):
        density = evidence.class_maps[label]
        points, heights = density_points(density, int(estimate.value))
        radius = max(1, round(blob_deviation(density) * canvas[0] / evidence.grid.columns / 2))
        disc = np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius
        for point, height in zip(points * canvas, heights, strict=True):
            corner = (point.astype(int) - radius).clip(0)
            left, top = corner - point.astype(int) + radius
            right, bottom = canvas - point.astype(int) + radius
            inside = disc[top:bottom, left:right]
            score = height / heights[0]
            found.append(found_object(evidence, label, score, canvas, inside, corner, point - corner - 0.5))
    return found


def raising_mask(evidence: Evidence, canvas: tuple[int, int]) -> np.ndarray:
    """c + 1 where target c is raised, and more than any other is, each on the scale of its own map."""
    maps = [signed_map(evidence, label) for label in range(len(evidence.class_maps))]
    planes = [evidence.grid.upsample(one / (np.abs(one).max() or 1), *canvas) for one in maps]
    return np.argmax([np.zeros_like(planes[0]), *planes], axis=0).astype(np.uint8)
