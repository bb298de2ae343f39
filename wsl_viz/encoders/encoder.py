"""The only road from a photo to features."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import torch

from wsl_viz.data.images import ImageSource, Photo, read_photo
from wsl_viz.encoders import cache
from wsl_viz.encoders.backbone import Backbone, load_backbone, to_input
from wsl_viz.encoders.classifiers.classifier import ClassifierBackbone, load_classifier
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.guided import guided
from wsl_viz.encoders.tiling import TiledEncoding, encode_tiles, needs_tiles
from wsl_viz.encoders.windows import crop_windows, pool_windows
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.limits import MAX_SIZE, MIN_SIZE
from wsl_viz.progress import SILENT, Progress


@dataclass(frozen=True)
class Encoder:
    """A backbone, and how an image is shown to it. Making one loads nothing, and equal ones share their results.

    Parameters
    ----------
    backbone : str, default="dinov2-small"
        A short name, a timm model, or the hub name or folder of a timm, DINOv2, ViT or SigLIP model.
    size : int, default=336
        An image is resized to about `size` x `size` pixels' worth, from 64 to 1,024.
    keep_aspect : bool, default=True
        Keep the image's shape; otherwise it is squeezed into a square.
    layers : tuple of int, optional
        The backbone's blocks whose features are joined, counted from 1. By default, its output.
    region_scale : float, optional
        Make the regions the sliding windows of Table 4.1, each this share of the image's sides.
    crops : bool, default=False
        Run the backbone on each of those windows, instead of once on the image.
    rounded : bool, default=True
        Round features to float16 as the disk cache does, so that a result is the same with it and without.
    imagenet_colours : bool, default=False
        Use ImageNet's mean and deviation in place of the backbone's own, as models of format 1 do.
    weights_digest : str, default=""
        The SHA-256 that the backbone's weights must have, if it is known.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, the best there is.
    fast : bool, default=False
        Let the backbone compute in 16 bits where the processor can.
    zoom : float, optional
        Show an image at this many times its own size instead, as long as that is within `size`.
    tile : int, optional
        Read a larger image in tiles of this many of its own pixels a side, each shown as a whole image would be.
    classifier : bool, default=False
        The backbone is a whole classifier, with its own preprocessing, split into regions at its last layer.
    guide : str, optional
        A second backbone, whose regions a SigLIP backbone's are spread over, so that words can be classes.
    """

    backbone: str = "dinov2-small"
    size: int = 336
    keep_aspect: bool = True
    layers: tuple[int, ...] = ()
    region_scale: float | None = None
    crops: bool = False
    rounded: bool = True
    imagenet_colours: bool = field(default=False, repr=False)
    weights_digest: str = field(default="", repr=False)
    device: str | None = None
    fast: bool = False
    zoom: float | None = None
    tile: int | None = None
    classifier: bool = False
    guide: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        if not MIN_SIZE <= self.size <= MAX_SIZE:
            raise WslVizError(f"The size must be from {MIN_SIZE} to {MAX_SIZE} px, not {self.size}.")

    def __str__(self) -> str:
        return f"{self.size} px" if self.region_scale is None else f"{self.region_scale:.0%} regions"

    @property
    def full_size(self) -> bool:
        """Whether it needs all of a large image's pixels."""
        return bool(self.tile) or self.classifier

    def load(self, progress: Progress = SILENT) -> Backbone:
        """Load the backbone, once a process, and download it if need be.

        Parameters
        ----------
        progress : Progress, optional
            Is told of the download.

        Returns
        -------
        Backbone
            The frozen network, on its device.
        """
        backbone: Backbone
        if self.classifier:
            backbone = load_classifier(self.backbone, self.device)
        else:
            colours = self.imagenet_colours
            backbone = load_backbone(self.backbone, self.device, self.fast, progress, imagenet_colours=colours)
        if self.guide:
            backbone = guided(self.backbone, backbone, load_backbone(self.guide, self.device, self.fast, progress))
        if self.weights_digest not in ("", backbone.weights_digest):
            raise WslVizError(
                f"{backbone.folder}: these are not the backbone's weights that the model was trained on. They have "
                "changed or are damaged: put the original ones back, or train the model again."
            )
        return backbone

    def encode(self, photo: Photo | ImageSource) -> Encoding:
        """Turn an image into its regions' features. Slow the first time.

        Parameters
        ----------
        photo : path, bytes, Pillow image, RGB array or Photo
            The image.

        Returns
        -------
        Encoding
            Its `features` [rows, columns, D], and the `grid` that places them.
        """
        return self.encode_all([photo if isinstance(photo, Photo) else read_photo(photo, full_size=self.full_size)])[0]

    def encode_all(self, photos: Sequence[Photo], progress: Progress = SILENT) -> list[Encoding]:
        """As `encode`, in one batch. Nothing is kept on disk.

        Parameters
        ----------
        photos : list of Photo
            Decoded images, as `Model.read` gives them.
        progress : Progress, optional
            Is told of each tile.

        Returns
        -------
        list of Encoding
            In the same order.
        """
        return [self.finish(encoding) for encoding in self.passes(photos, progress)]

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """Work out how an image is resized for the backbone.

        Parameters
        ----------
        width, height : int
            The image's, in pixels.

        Returns
        -------
        (int, int)
            The width and height that the backbone sees.
        """
        if not self.keep_aspect:
            return self.size, self.size
        usable = self.load().network.usable_size
        if self.zoom and self.zoom**2 * width * height <= self.size**2:
            return usable(round(self.zoom * width)), usable(round(self.zoom * height))
        short = usable(round(self.size * math.sqrt(min(width, height) / max(width, height))))
        # A thin strip is widened to the least that the network takes, and must not grow longer for it.
        long = usable(round(min(short * max(width, height) / min(width, height), 1.2 * self.size**2 / short)))
        return (long, short) if width >= height else (short, long)

    def keys(self, digests: Sequence[str]) -> list[str]:
        """Name photos' entries in the cache. Windows of any scale share one.

        Parameters
        ----------
        digests : list of str
            Each photo's `digest`.

        Returns
        -------
        list of str
            In the same order.
        """
        recipe = self.load().fingerprint, self.size, self.keep_aspect, self.layers, self.crops and self.region_scale
        scale = f"{self.zoom} {self.tile}" if self.zoom or self.tile else ""
        return [hashlib.sha256(f"{recipe}{scale} {digest}".encode()).hexdigest()[:40] for digest in digests]

    def passes(self, photos: Sequence[Photo], progress: Progress = SILENT) -> list[Encoding]:
        """Do the slow half of `encode_all`, unless the cache holds its result.

        Parameters
        ----------
        photos : list of Photo
            Decoded images.
        progress : Progress, optional
            Is told of each tile.

        Returns
        -------
        list of Encoding
            The backbone's output for each, before `finish`.
        """
        keys = self.keys([photo.digest for photo in photos])
        found = {key: encoding for key in keys if (encoding := self._cached(key))}
        by_size: dict[tuple[int, int], dict[str, Photo]] = defaultdict(dict)
        for key, photo in zip(keys, photos, strict=True):
            if key not in found and self.tile and needs_tiles(self.tile, photo.width, photo.height):
                side, _ = self.input_size(self.tile, self.tile)
                found[key] = encode_tiles(photo, self.load(), self.layers, side / self.tile, side, progress)
                cache.remember(key, found[key])
            elif key not in found:
                by_size[self.input_size(photo.width, photo.height)][key] = photo
        for size, batch in by_size.items():
            for key, encoding in zip(batch, self._run(list(batch.values()), size), strict=True):
                cache.remember(key, found.setdefault(key, encoding))
        return [found[key] for key in keys]

    def finish(self, encoding: Encoding, dtype: torch.dtype = torch.float32) -> Encoding:
        """Do the cheap half of `encode_all`: round the features, and pool them into windows.

        Parameters
        ----------
        encoding : Encoding
            One of `passes`.
        dtype : torch.dtype, optional
            The features' type. By default, float32.

        Returns
        -------
        Encoding
            What a head reads.
        """
        if isinstance(encoding, TiledEncoding):
            return encoding
        features = encoding.features.half() if self.rounded else encoding.features
        if self.classifier and isinstance(backbone := self.load(), ClassifierBackbone):
            crop = backbone.network.crop(encoding.grid.width, encoding.grid.height)
            return Encoding(features.to(dtype), replace(encoding.grid, crop=crop))
        if self.region_scale is None or self.crops:
            return Encoding(features.to(dtype), encoding.grid)
        return pool_windows(Encoding(features, encoding.grid), self.region_scale)

    def _cached(self, key: str) -> Encoding | None:
        if (encoding := cache.recall(key)) is None and self.rounded:
            with suppress(OSError, cache.DamagedEntryError):
                return cache.read_entry(cache.cache_folder() / key)
        return encoding

    def _run(self, photos: list[Photo], size: tuple[int, int]) -> list[Encoding]:
        backbone = self.load()
        if isinstance(backbone, ClassifierBackbone):
            return [Encoding.tiling(backbone.network.regions(photo), photo) for photo in photos]

        def features(photos: Sequence[Photo]) -> torch.Tensor:
            return backbone.features([to_input(photo.pixels, size) for photo in photos], self.layers)

        if self.crops and self.region_scale is not None:
            return [crop_windows(photo, self.region_scale, features) for photo in photos]
        window = backbone.network.window(*size)
        return [
            # A copy, or one photo kept in memory would hold on to its whole batch.
            Encoding(one.clone(), Grid(one.shape[0], one.shape[1], photo.width, photo.height, window))
            for one, photo in zip(features(photos), photos, strict=True)
        ]
