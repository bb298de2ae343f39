"""The encoder, which resizes a photo and runs the backbone on it."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import torch

from wsl_viz.data.images import ImageSource, Photo, read_photo, source_digest
from wsl_viz.data.intensity import IntensityWindow
from wsl_viz.encoders import cache
from wsl_viz.encoders.backbone import Backbone, load_backbone, to_input
from wsl_viz.encoders.classifiers.classifier import ClassifierBackbone, load_classifier
from wsl_viz.encoders.encoding import Encoding, crop_windows, pool_windows
from wsl_viz.encoders.guided import guided
from wsl_viz.encoders.resize import Resizing
from wsl_viz.encoders.tiles import WHOLE_UP_TO, TiledEncoding, Tiling, encode_tiles
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.limits import MAX_SIZE, MIN_SIZE
from wsl_viz.progress import SILENT, Progress

FEATURE_FILES = "feature files"  # as a backbone's name: another program made the features


@dataclass(frozen=True)
class Encoder:
    """A backbone, and how an image is shown to it. Making one loads nothing, and equal ones share their results.

    Parameters
    ----------
    backbone : str, default="dinov2-small"
        A short name, a timm model, or the hub name or folder of a timm, DINOv2, ViT or SigLIP model.
    size : int, default=336
        From 64 to 1,024. An image is resized to an area of about `size` x `size` pixels.
    keep_aspect : bool, default=True
        Keep the image's aspect ratio. If False, it is resized to a square.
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
        The digest that the backbone must have, of its weights and its preprocessing, if it is known.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, a GPU if there is one.
    fast : bool, default=False
        Let the backbone compute in 16 bits where the processor can.
    zoom : float, optional
        Show an image at this many times its own size instead, as long as that is within `size`.
    tile : int, optional
        Read a larger image in tiles of this many of its own pixels a side, each shown as a whole image would be.
    classifier : bool, default=False
        The backbone is a whole classifier, with its own preprocessing, split into regions at its last layer.
    guide : str, optional
        For classes from words: a second backbone, whose feature similarities upsample a SigLIP backbone's features.
    whole_up_to : float, default=1.25
        With `tile`: an image whose side is at most this many tiles is read whole.
    intensity : IntensityWindow, optional
        How 16-bit, float and multi-band images become RGB. By default, each gets a window of its own.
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
    whole_up_to: float = WHOLE_UP_TO
    intensity: IntensityWindow | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        if not MIN_SIZE <= self.size <= MAX_SIZE:
            raise WslVizError(f"The size must be from {MIN_SIZE} to {MAX_SIZE} px, not {self.size}.")

    def __str__(self) -> str:
        return f"{self.size} px" if self.region_scale is None else f"{self.region_scale:.0%} regions"

    @property
    def precomputed(self) -> bool:
        """Whether another program made its features, so that it can read no image."""
        return self.backbone == FEATURE_FILES

    @property
    def full_size(self) -> bool:
        """Whether it needs all of a large image's pixels."""
        return bool(self.tile) or self.classifier

    @property
    def tiling(self) -> Tiling | None:
        """How it divides a large image into tiles, or None."""
        if not self.tile or self.load().network.window(self.size, self.size):
            return None
        return Tiling.of(self.load(), self.layers, self.tile, self.input_size(self.tile, self.tile)[0])

    def needs_tiles(self, width: int, height: int) -> bool:
        """Tell whether an image is read in tiles.

        Parameters
        ----------
        width, height : int
            The image's, in pixels.

        Returns
        -------
        bool
            False also for a backbone whose regions are overlapping windows.
        """
        large = self.tile is not None and width * height > (self.whole_up_to * self.tile) ** 2
        return large and not self.load().network.window(self.size, self.size)

    def load(self, progress: Progress = SILENT) -> Backbone:
        """Load the backbone, once per process, and download it if need be.

        Parameters
        ----------
        progress : Progress, optional
            Receives the download's progress.

        Returns
        -------
        Backbone
            The frozen network, on its device.
        """
        backbone: Backbone
        if self.precomputed:
            raise WslVizError("This model was trained on feature files, and has no backbone to read images with.")
        if self.classifier:
            backbone = load_classifier(self.backbone, self.device)
        else:
            colours = self.imagenet_colours
            backbone = load_backbone(self.backbone, self.device, self.fast, progress, imagenet_colours=colours)
        if self.guide:
            backbone = guided(self.backbone, backbone, load_backbone(self.guide, self.device, self.fast, progress))
        if not backbone.matches(self.weights_digest):
            raise WslVizError(
                f"{backbone.folder}: this is not the backbone that the model was trained on. Its weights or its "
                "preprocessing have changed or are damaged: put the original files back, or train the model again."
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
            Receives a report after each tile.

        Returns
        -------
        list of Encoding
            In the same order.
        """
        encodings = map(self.finish, self.passes(photos, progress))
        return [encoding.where_data(photo) for encoding, photo in zip(encodings, photos, strict=True)]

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
        high, wide = self.resizing.shape(height, width)
        return int(wide), int(high)

    @property
    def resizing(self) -> Resizing:
        """The rule behind `input_size`, with the backbone's normalisation."""
        network = self.load().network
        side = network.usable_size(self.size) if self.keep_aspect and network.fixed_shape else self.size
        square = Resizing(side, side, network.mean, network.deviation)
        if network.fixed_shape or not self.keep_aspect:
            return square
        return replace(square, stride=network.stride, least=network.usable_size(1), zoom=self.zoom)

    def keys(self, digests: Sequence[str]) -> list[str]:
        """Compute the photos' cache keys. Windows of any scale share one.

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
        scale += f" {self.whole_up_to:g}" * (self.tile is not None and self.whole_up_to != WHOLE_UP_TO)
        scale += self.intensity.model_dump_json() if self.intensity else ""
        return [hashlib.sha256(f"{recipe}{scale} {source_digest(one)}".encode()).hexdigest()[:40] for one in digests]

    def passes(self, photos: Sequence[Photo], progress: Progress = SILENT) -> list[Encoding]:
        """Do the slow half of `encode_all`, unless the cache holds its result.

        Parameters
        ----------
        photos : list of Photo
            Decoded images.
        progress : Progress, optional
            Receives a report after each tile.

        Returns
        -------
        list of Encoding
            The backbone's output for each, before `finish`.
        """
        photos = [photo.windowed(self.intensity) for photo in photos]
        keys = self.keys([photo.digest for photo in photos])
        found = {key: encoding for key in keys if (encoding := self._cached(key))}
        by_size: dict[tuple[int, int], dict[str, Photo]] = defaultdict(dict)
        for key, photo in zip(keys, photos, strict=True):
            if key not in found and self.needs_tiles(photo.width, photo.height) and (tiling := self.tiling):
                found[key] = encode_tiles(photo, self.load(), self.layers, tiling, progress)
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
        if self.tile and self.needs_tiles(encoding.grid.width, encoding.grid.height):  # from the disk cache
            return Encoding(features.to(dtype), encoding.grid.in_tiles(self.tile))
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
