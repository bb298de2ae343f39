"""An audit's images as JPEGs: each one whole, and patches round single regions."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
from PIL import Image

from wsl_viz.auditing.audit import Audit
from wsl_viz.auditing.concepts import Place
from wsl_viz.data.images import image_bytes, read_photo
from wsl_viz.data.splits import spread
from wsl_viz.encoders.lanes import in_lanes
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.images import photo_if_sound

LARGE, SMALL, FEW = 448, 176, 400  # a thumbnail is LARGE pixels wide in a set of up to FEW images
MAX_PICTURED = 5_000
PATCH_SIDE = 112
PATCH_SCALE = 0.22  # of the image's shorter side, at least: a lone region is too small to recognise
QUALITY = 75


class Pictures:
    """Each is made once, and serves every correction of the audit."""

    def __init__(self, audit: Audit, progress: Progress = SILENT) -> None:
        self.samples, self.grids = audit.images.samples, [look.grid for look in audit.survey.looks]
        self.side, self._patches = LARGE if len(self.samples) <= FEW else SMALL, dict[Place, bytes]()
        self.thumbnails: dict[int, bytes] = {}
        pictured = _pictured(audit)

        def shrink(images: Sequence[int]) -> dict[int, bytes]:
            return {image: self.whole(image, self.side) for image in images}

        for batch in in_lanes(shrink, pictured, 32):
            self.thumbnails |= batch
            progress.step("Making pictures", len(self.thumbnails), len(pictured))

    def whole(self, image: int, side: int) -> bytes:
        return image_bytes(self._pixels(image, side), "JPEG", quality=QUALITY)

    def patches(self, places: Collection[Place]) -> dict[Place, bytes]:
        missing = defaultdict(list)
        for image, region in set(places).difference(self._patches):
            missing[image].append(region)

        def cut(images: Sequence[int]) -> dict[Place, bytes]:
            return {place: patch for image in images for place, patch in self._cut(image, missing[image]).items()}

        for batch in in_lanes(cut, list(missing), 32):
            self._patches.update(batch)
        return {place: self._patches[place] for place in places}

    def _cut(self, image: int, regions: list[int]) -> dict[Place, bytes]:
        quick = self.side == LARGE and image in self.thumbnails
        pixels = read_photo(self.thumbnails[image]).pixels if quick else self._pixels(image, 2 * LARGE)
        grid, found = self.grids[image].over(*pixels.size), {}
        half = min(max(grid.span.min(), PATCH_SCALE), 1) * min(pixels.size) / 2
        for region, centre in zip(regions, grid.centres(np.array(regions)), strict=True):
            x, y = centre.clip(half, np.subtract(pixels.size, half))
            patch = pixels.resize((PATCH_SIDE, PATCH_SIDE), box=(x - half, y - half, x + half, y + half))
            found[image, region] = image_bytes(patch, "JPEG", quality=QUALITY)
        return found

    def _pixels(self, image: int, side: int) -> Image.Image:
        """Plain grey for a file that has changed or gone since it was encoded."""
        photo = photo_if_sound(self.samples[image])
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
