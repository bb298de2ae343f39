"""Choosing among SAM's answers. The evidence names a piece, and the pieces of a class are sorted into objects.

The constants were chosen on VOC 2007 train. Planes are flat, and at SAM's size.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from wsl_viz.encoders.sam import MASK_SIDE

# A piece's fit to a class is the sum of these:
CLAIM = 0.5  # times the share of it that the refined mask gives that class
HULL = 0.4  # times the share that the class's parts span, as the frame of a screen spans the picture on it
STRENGTH = 0.45  # times its mean in the class's map, which peaks at 1
COVER = 0.15  # times the largest share that it covers of one of the class's parts
STABILITY = 0.45  # times how little it changes with SAM's threshold
BOXED = -0.1  # if it answers a box, since it then resembles the part whether or not that is an object
LEAST_FIT = 1.3
ON_TOP = 0.1  # times the log of its area, against a piece that shares pixels with one of another class
GROUND_BELOW, GROUND_CERTAINTY = 0.2, 0.7  # a piece is ground if this little of it is claimed, and SAM is this sure
BOX_TRUST = 0.8  # asked with a box, SAM joins whatever is in it
LEAST_NEW = 0.7  # of a piece, for it to be another object
SMALLEST = 0.03  # of a class's area
HOLDS, ALONE = 0.7, 0.9  # a piece extends an object if it holds this much of it, and next to nothing of others
# A piece is a group if it holds two separate ones that look alike, as two sheep do and a shirt and trousers do not.
GROUP_TRUST = 0.1
MEMBER_SHARE, MEMBER_CERTAINTY, MEMBER_LIKENESS = 0.1, 0.6, 0.7
SLACK = 0.2  # of a piece: one that is held may have this much outside, and separate ones this much in common


@dataclass(frozen=True, eq=False)
class Pieces:
    logits: np.ndarray  # [pieces, pixels]
    qualities: np.ndarray  # [pieces]: SAM's own guess at its IoU
    boxed: np.ndarray  # [pieces]: its prompt had a box
    regions: np.ndarray  # [pixels]: the region that each lies in
    features: np.ndarray  # [regions, D]

    @cached_property
    def inside(self) -> np.ndarray:
        return self.logits > 0

    @cached_property
    def stability_score(self) -> np.ndarray:
        return (self.logits > 1).sum(axis=1) / (self.logits > -1).sum(axis=1).clip(min=1)

    @cached_property
    def certainty(self) -> np.ndarray:
        return self.qualities * self.stability_score

    def are_groups(self, chosen: np.ndarray) -> np.ndarray:
        """bool, for the pieces with these numbers."""
        inside = self.inside[chosen].astype(np.float32)
        shared, areas = inside @ inside.T, inside.sum(axis=1)
        holds = (shared > (1 - SLACK) * areas) & (areas > MEMBER_SHARE * areas[:, None])
        holds &= self.certainty[chosen] > MEMBER_CERTAINTY
        # Without what the whole image shares, the cosine tells one kind of thing from another.
        unit = _unit(self.features)
        looks = _unit(
            np.array([np.bincount(self.regions, one, len(unit)) for one in inside]) @ (unit - unit.mean(axis=0))
        )
        twins = (shared < SLACK * np.minimum.outer(areas, areas)) & (looks @ looks.T > MEMBER_LIKENESS)
        return np.asarray((holds @ twins & holds).any(axis=1))


@dataclass(frozen=True, eq=False)
class Naming:
    classes: np.ndarray  # [pieces]: the class that each is named, or -1
    ground: np.ndarray  # bool [pieces]
    pixels: np.ndarray  # [pixels]: the class of the best fitting piece there, or -1


def name_pieces(pieces: Pieces, parts: np.ndarray, owners: np.ndarray, normalised_cams: np.ndarray) -> Naming:
    """`parts` [P, pixels] of the refined mask have the classes `owners` [P]. `normalised_cams` is [K, pixels]."""
    inside, rows = pieces.inside.astype(np.float32), np.arange(len(pieces.logits))
    areas, shared, owned = inside.sum(axis=1).clip(min=1), inside @ parts.T, np.eye(len(normalised_cams))[owners]
    shares = shared @ owned / areas[:, None]
    classes = shares.argmax(axis=1)
    fits = (
        CLAIM * shares[rows, classes]
        + HULL * (inside @ _spanned(parts, owned).T)[rows, classes] / areas
        + STRENGTH * (inside @ normalised_cams.T)[rows, classes] / areas
        + COVER * (shared / parts.sum(axis=1).clip(min=1) * (owners == classes[:, None])).max(axis=1)
        + STABILITY * pieces.stability_score
        + BOXED * pieces.boxed
    )
    named, pixels = fits > LEAST_FIT, np.full(inside.shape[1], -1)
    for piece in rows[named][np.argsort((fits - ON_TOP * np.log(areas))[named])]:
        pixels[pieces.inside[piece]] = classes[piece]
    ground = (shares.sum(axis=1) < GROUND_BELOW) & (pieces.certainty > GROUND_CERTAINTY)
    pixels[pieces.inside[ground].any(axis=0)] = -1
    return Naming(np.where(named, classes, -1), ground, pixels)


def separate(pieces: Pieces, members: np.ndarray, area: np.ndarray) -> tuple[np.ndarray, list[float]]:
    """Share a class's `area` between objects, from the numbers of its pieces. The large and certain ones come first.

    Returns each pixel's object, counted from 1, and SAM's certainty of each.
    """
    within = pieces.inside[members] & area
    doubts = np.where(pieces.boxed[members], BOX_TRUST, 1) * np.where(pieces.are_groups(members), GROUP_TRUST, 1)
    trust, sizes = pieces.certainty[members] * doubts, within.sum(axis=1)
    objects, certainties = np.zeros(len(area), dtype=np.intp), []
    for piece in np.argsort(-trust * sizes, kind="stable"):
        held, new = np.bincount(objects[within[piece]], minlength=2), within[piece] & (objects == 0)
        nearest = 1 + held[1:].argmax()
        if held[0] > max(LEAST_NEW * sizes[piece], SMALLEST * area.sum()):
            certainties.append(float(trust[piece]))
            objects[new] = len(certainties)
        elif held[nearest] > max(HOLDS * (objects == nearest).sum(), ALONE * held[1:].sum()):
            objects[new] = nearest
    return objects, certainties


def _spanned(parts: np.ndarray, owned: np.ndarray) -> np.ndarray:
    """[K, pixels]: the convex hulls of each class's parts, less what other classes have. `owned` is [P, K]."""
    hulls = np.zeros((len(parts), MASK_SIDE, MASK_SIDE), dtype=np.uint8)
    for hull, part in zip(hulls, parts, strict=True):
        if (points := cv2.findNonZero((part.reshape(hull.shape) > 0.3).astype(np.uint8))) is not None:
            cv2.fillConvexPoly(hull, cv2.convexHull(points), (1,))
    claimed = owned.T @ parts
    return ((owned.T @ hulls.reshape(parts.shape) > 0) & (claimed.sum(axis=0) - claimed < 0.5)).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12))
