"""Near-duplicate detection: copied, resized, recompressed, cropped, mirrored or brightened images."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn.functional import normalize

from wsl_viz.audits.images import AuditImages
from wsl_viz.progress import Progress
from wsl_viz.training.images import try_decode

NEIGHBOURS = 2  # of each image, by their features, are candidates
MIN_COSINE = 0.6
CANDIDATES = 200  # are always compared. Past that many, the search ends with as many misses in a row
SIDE, COMPARED_SIDE = 256, 64
MIN_MATCHES, MIN_OVERLAP, MIN_LIKENESS = 8, 0.4, 0.85


@dataclass(frozen=True)
class Duplicate:
    first: int
    second: int
    likeness: float  # the correlation of their detail once they are aligned; 1 for the same file


class _Keypoints(NamedTuple):
    pixels: np.ndarray
    corners: np.ndarray
    descriptors: np.ndarray | None


def find_duplicates(images: AuditImages, means: np.ndarray, progress: Progress) -> list[Duplicate]:
    """Nearest neighbours by mean features [N, D], verified on their pixels. Pairs that span two splits come first."""

    @lru_cache(maxsize=512)
    def view(image: int, mirrored: bool) -> _Keypoints | None:
        if mirrored:
            return (plain := view(image, False)) and _keypoints(np.ascontiguousarray(plain.pixels[:, ::-1]))
        photo = try_decode(images.samples[image])
        return _keypoints(np.asarray(photo.within(SIDE).convert("L"))) if photo else None

    def likeness(first: int, second: int) -> float:
        if images.samples[first].digest == images.samples[second].digest:
            return 1.0
        plain = _likeness(view(first, False), view(second, False))
        return plain if plain >= MIN_LIKENESS else _likeness(view(first, False), view(second, True))

    found, misses, pairs = [], 0, _candidates(means)
    for done, pair in enumerate(pairs, 1):
        if (value := likeness(*pair)) >= MIN_LIKENESS:
            found.append(Duplicate(*pair, value))
        misses = 0 if value >= MIN_LIKENESS else misses + 1
        progress.step("Comparing look-alikes", len(pairs) if misses == CANDIDATES else done, len(pairs))
        if misses == CANDIDATES:
            break
    return sorted(found, key=lambda one: (images.splits[one.first] == images.splits[one.second], -one.likeness))


def _candidates(means: np.ndarray) -> list[tuple[int, int]]:
    """The most alike first."""
    points, cosines = normalize(torch.from_numpy(means - means.mean(axis=0)), dim=1), {}
    for rows in torch.arange(len(points)).split(1024):
        nearest = (points[rows] @ points.T).topk(min(NEIGHBOURS + 1, len(points)))
        for row, values, others in zip(rows.tolist(), nearest.values.tolist(), nearest.indices.tolist(), strict=True):
            for value, other in zip(values, others, strict=True):
                if other != row and value >= MIN_COSINE:
                    cosines[min(row, other), max(row, other)] = value
    return sorted(cosines, key=lambda pair: -cosines[pair])


def _keypoints(pixels: np.ndarray) -> _Keypoints:
    if min(pixels.shape) < 32:  # no room for a corner
        return _Keypoints(pixels, np.empty((0, 2)), None)
    corners, descriptors = cv2.ORB.create(200, nlevels=4, edgeThreshold=16).detectAndCompute(pixels, None)
    return _Keypoints(pixels, np.array([corner.pt for corner in corners], dtype=np.float32), descriptors)


def _likeness(first: _Keypoints | None, second: _Keypoints | None) -> float:
    """The images' correlation as they are or, if that is low, after alignment by ORB matches and RANSAC."""
    if first is None or second is None:
        return 0.0
    whole = _correlation(first.pixels, second.pixels)
    if whole >= MIN_LIKENESS or first.descriptors is None or second.descriptors is None:
        return whole
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(first.descriptors, second.descriptors)
    if len(matches) < MIN_MATCHES:
        return whole
    ours, theirs = first.corners[[one.queryIdx for one in matches]], second.corners[[one.trainIdx for one in matches]]
    motion, agreeing = cv2.estimateAffinePartial2D(theirs, ours, maxIters=300)
    if motion is None or agreeing.sum() < MIN_MATCHES:
        return whole
    size = first.pixels.shape[::-1]
    x, y, width, height = cv2.boundingRect(cv2.warpAffine(np.ones_like(second.pixels), motion, size))
    if width * height <= MIN_OVERLAP * max(first.pixels.size, second.pixels.size * np.linalg.det(motion[:, :2])):
        return whole
    moved = cv2.warpAffine(second.pixels, motion, size, borderMode=cv2.BORDER_REPLICATE)
    return _correlation(first.pixels[y : y + height, x : x + width], moved[y : y + height, x : x + width])


def _correlation(*images: np.ndarray) -> float:
    """Normalised cross-correlation after local contrast normalisation, so that a shared logo is not enough."""

    def detail(pixels: np.ndarray) -> np.ndarray:
        small = cv2.resize(pixels.astype(np.float32), (COMPARED_SIDE, COMPARED_SIDE), interpolation=cv2.INTER_AREA)
        fine = small - cv2.GaussianBlur(small, (0, 0), 2)
        return (fine / np.sqrt(cv2.GaussianBlur(fine**2, (0, 0), 3) + 2)).ravel()

    first, second = map(detail, images)
    return float(first @ second / max(float(np.linalg.norm(first) * np.linalg.norm(second)), 1e-9))
