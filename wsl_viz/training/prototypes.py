"""Learning each class's modality prototypes, for every M, and cutting out the patches that match them best."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from PIL import Image

from wsl_viz.data.images import image_bytes
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.evidence.modalities import DIMENSIONS, describe, grow_prototypes, strong_regions
from wsl_viz.limits import MAX_MAPS
from wsl_viz.models.head import Head
from wsl_viz.models.postprocessing import Prototypes
from wsl_viz.progress import Progress
from wsl_viz.training.images import try_decode

IMAGES_A_CLASS = 60
REGIONS_AN_IMAGE = 48
PATCHES, PATCH_SIDE = 3, 48  # for each prototype, and in pixels
PATCH_SCALE = 0.18  # of the image, at least: a lone region is too small to recognise


@dataclass(frozen=True)
class _Points:
    """A sample of one class's strong regions: descriptors [N, P], and the image and region that each is from."""

    descriptors: np.ndarray
    images: np.ndarray
    regions: np.ndarray


def fit_prototypes(
    head: Head, encodings: StoredEncodings, targets: np.ndarray, progress: Progress, patches: bool
) -> tuple[Prototypes, dict[int, bytes]]:
    """The prototypes and, if `patches` are wanted, a JPEG sheet of them for each class that has images."""
    sheets = {}
    random = np.random.default_rng(0)
    shown = [random.permutation(np.flatnonzero(column > 0))[:IMAGES_A_CLASS].tolist() for column in targets.T]
    projection = _principal_axes(head, encodings, shown)
    prototypes = torch.zeros(len(shown), sum(range(MAX_MAPS + 1)), projection.shape[1])
    for label, images in enumerate(shown):
        if images:
            points = _sample(head, encodings, projection, label, images, random)
            grown = grow_prototypes(points.descriptors, MAX_MAPS, rounds=12)
            prototypes[label] = torch.from_numpy(grown)
            if patches:
                sheets[label] = image_bytes(_patch_sheet(points, grown, encodings), "JPEG", quality=80)
        progress.step("Finding modalities", label + 1, len(shown))
    return Prototypes(prototypes, projection), sheets


def _strong(head: Head, encodings: StoredEncodings, label: int, image: int) -> tuple[torch.Tensor, np.ndarray]:
    """The features [K, D] and numbers [K] of the regions of an image that show a class."""
    features = encodings[image].regions
    strong = strong_regions(head.layer_maps(features, label).mean(dim=0).numpy())
    return features[strong], strong


def _principal_axes(head: Head, encodings: StoredEncodings, shown: list[list[int]]) -> torch.Tensor:
    """[D, P]: the directions in which the parts of objects differ most. Rounded as they will be stored."""
    pairs = [(label, image) for label, images in enumerate(shown) for image in images]
    rows = []
    for label, image in pairs[:: -(-len(pairs) // 240)]:
        features, _ = _strong(head, encodings, label, image)
        rows.append((features - features.mean(dim=0))[:: -(-len(features) // 32)])
    sample = torch.nn.functional.normalize(torch.cat(rows), dim=1)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return torch.svd_lowrank(sample, min(DIMENSIONS, *sample.shape))[2].half().float()


def _sample(
    head: Head,
    encodings: StoredEncodings,
    projection: torch.Tensor,
    label: int,
    images: list[int],
    random: np.random.Generator,
) -> _Points:
    columns = []
    for image in images:
        features, strong = _strong(head, encodings, label, image)
        descriptors = describe((features @ projection).numpy(), np.arange(len(strong)))
        kept = random.permutation(len(strong))[:REGIONS_AN_IMAGE]
        columns.append((descriptors[kept], np.full(len(kept), image), strong[kept]))
    return _Points(*(np.concatenate(column) for column in zip(*columns, strict=True)))


def _patch_sheet(points: _Points, prototypes: np.ndarray, encodings: StoredEncodings) -> Image.Image:
    """A row for each prototype, of its best matches in different images."""

    @cache
    def pixels(image: int) -> Image.Image | None:
        photo = try_decode(encodings.samples[image])
        return photo.within(400) if photo else None

    @cache
    def patch(point: int) -> Image.Image | str:
        if (image := pixels(int(points.images[point]))) is None:
            return "grey"
        grid = encodings[int(points.images[point])].grid.over(*image.size)
        half = max(grid.span.min(), PATCH_SCALE) * min(image.size) / 2
        x, y = grid.centres(points.regions[point]).clip(half, np.subtract(image.size, half))
        return image.resize((PATCH_SIDE, PATCH_SIDE), box=(x - half, y - half, x + half, y + half))

    sheet = Image.new("RGB", (PATCHES * PATCH_SIDE, len(prototypes) * PATCH_SIDE), "grey")
    for row, likeness in enumerate(prototypes @ points.descriptors.T):
        order = np.argsort(-likeness)
        _, best_of_each_image = np.unique(points.images[order], return_index=True)
        for column, point in enumerate(order[np.sort(best_of_each_image)[:PATCHES]].tolist()):
            left, top = column * PATCH_SIDE, row * PATCH_SIDE
            sheet.paste(patch(point), (left, top, left + PATCH_SIDE, top + PATCH_SIDE))
    return sheet
