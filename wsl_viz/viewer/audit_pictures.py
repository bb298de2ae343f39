"""An audit's images as JPEGs: each one whole, and patches round single regions."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from itertools import chain
from typing import cast

import numpy as np
from PIL import Image

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.concepts import RegionRef
from wsl_viz.audits.images import each_image
from wsl_viz.data.dataset import Sample
from wsl_viz.data.images import image_bytes, read_photo
from wsl_viz.data.splits import spread
from wsl_viz.grid import Grid
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.images import try_decode

LARGE, SMALL, FEW = 448, 176, 400  # a thumbnail is LARGE pixels wide in a set of up to FEW images
MAX_PICTURED = 5_000
PATCH_SIDE = 112
PATCH_SCALE = 0.22  # of the image's shorter side, at least: a lone region is too small to recognise
QUALITY = 75


class AuditPictures:
    """Thumbnails and patches, which are made once and kept across corrections."""

    def __init__(self, audit: Audit, progress: Progress = SILENT) -> None:
        self.samples, self.grids = audit.images.samples, [prediction.grid for prediction in audit.survey.predictions]
        self.layouts = [prediction.layout for prediction in audit.survey.predictions]
        self.side, self._patches = LARGE if len(self.samples) <= FEW else SMALL, dict[RegionRef, bytes]()
        pictured = _pictured(audit)
        thumbnails = each_image(lambda image: self.whole(image, self.side), pictured, "Making pictures", progress)
        self.thumbnails = dict(zip(pictured, thumbnails, strict=True))

    def whole(self, image: int, side: int) -> bytes:
        return image_bytes(_pixels(self.samples[image], side), "JPEG", quality=QUALITY)

    def patches(self, places: Collection[RegionRef]) -> dict[RegionRef, bytes]:
        missing = defaultdict(list)
        for image, region in set(places).difference(self._patches):
            missing[image].append(region)
        for patches in each_image(lambda image: self._cut(image, missing[image]), list(missing)):
            self._patches |= patches
        return {place: self._patches[place] for place in places}

    def _cut(self, image: int, regions: list[int]) -> dict[RegionRef, bytes]:
        sample, found = self.samples[image], {}
        quick = self.side == LARGE and image in self.thumbnails and not sample.members

        @cache
        def pixels_of(member: int) -> Image.Image:
            return read_photo(self.thumbnails[image]).pixels if quick else _pixels(sample.images[member], 2 * LARGE)

        for region in regions:
            member, layout, own = self.layouts[image].locate(region)
            grid = cast(Grid, layout).over(*(pixels := pixels_of(member)).size)
            half = min(max(grid.span.min(), PATCH_SCALE), 1) * min(pixels.size) / 2
            x, y = grid.centres(np.array(own)).clip(half, np.subtract(pixels.size, half))
            patch = pixels.resize((PATCH_SIDE, PATCH_SIDE), box=(x - half, y - half, x + half, y + half))
            found[image, region] = image_bytes(patch, "JPEG", quality=QUALITY)
        return found


def _pixels(sample: Sample, side: int) -> Image.Image:
    """A sample's picture, or plain grey if its file has changed or gone since it was encoded."""
    photo = try_decode(sample)
    return photo.within(side) if photo else Image.new("RGB", (side, side), "grey")


def _pictured(audit: Audit) -> list[int]:
    """Every image or, of a very large set, those most worth a look and an even sample of the rest."""
    everyone, part = range(len(audit.images)), MAX_PICTURED // 4
    if len(everyone) <= MAX_PICTURED:
        return list(everyone)
    doubled = [image for pair in audit.duplicates for image in (pair.first, pair.second)]
    wrong = np.flatnonzero(audit.survey.judged & ~audit.survey.right).tolist()
    doubted = [suspect.image for suspect in audit.suspects]
    chosen = chain(doubled[:part], doubted[:part], spread(wrong, part), spread(everyone, part))
    return sorted(set(chosen))
