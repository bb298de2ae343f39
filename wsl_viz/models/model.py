"""A model in memory: an encoder and a head for each scale. Immutable, and shared by every caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from pydantic import ValidationError
from torch import Tensor

from wsl_viz.data.images import ImageSource, Photo, read_photo
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MIN_SIZE
from wsl_viz.models.config import FROM_WORDS, ModelConfig, Scale, first_fault
from wsl_viz.models.head import Head
from wsl_viz.models.seen import SeenImages
from wsl_viz.progress import SILENT, Progress

# The fields that a Scale stores for its encoder, under the same names.
ENCODER_FIELDS = (
    "size",
    "keep_aspect",
    "layers",
    "region_scale",
    "crops",
    "rounded",
    "imagenet_colours",
    "zoom",
    "tile",
    "classifier",
    "guide",
)
FAR_LARGER = 2  # times a training image's side
UNRECORDED_SIDE = 3000  # photos are taken whole by a model that does not record the size of its own

Tile = int | str | None


class Fusion(NamedTuple):
    """A linear layer on the scores of all scales."""

    weight: Tensor  # [C, scales * C]
    bias: Tensor  # [C]

    def __call__(self, scores: Tensor) -> Tensor:
        return torch.nn.functional.linear(scores, self.weight, self.bias)


@dataclass(frozen=True, eq=False)
class Model:
    """An encoder and a head for each scale. Immutable.

    `train` or `Model.of` makes one, `save_model` stores it, and `load_model` brings it back.

    Attributes
    ----------
    config : ModelConfig
        What its config.json holds: the classes, the method, and how it was trained and scored.
    encoders : tuple of Encoder
        One for each scale.
    heads : tuple of Head
        One for each scale.
    fusion : Fusion or None
        With several scales, the layer that joins their scores.
    seen : SeenImages or None
        Which images it learned from and held out, by content.
    patches : dict
        The sheets of `patch_sheet`, until they are in `folder`.
    folder : Path or None
        Where it is stored.
    """

    config: ModelConfig = field(repr=False)
    encoders: tuple[Encoder, ...] = field(repr=False)
    heads: tuple[Head, ...] = field(repr=False)
    fusion: Fusion | None = field(default=None, repr=False)
    seen: SeenImages | None = field(default=None, repr=False)
    patches: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    folder: Path | None = None

    @classmethod
    def of(
        cls, encoder: Encoder | Sequence[Encoder], head: Head | Sequence[Head], classes: Sequence[str], **facts: Any
    ) -> Self:
        """Put a model together in memory.

        Parameters
        ----------
        encoder : Encoder or list of Encoder
            One for each scale.
        head : Head or list of Head
            For each encoder, what `fit` gave on its encodings.
        classes : list of str
            The name of each of the head's classes.
        **facts
            Fields of the model's config.json, such as `description`.

        Returns
        -------
        Model
            Give it to `explain`, or store it with `save_model`.
        """
        encoders = (encoder,) if isinstance(encoder, Encoder) else tuple(encoder)
        heads = (head,) if isinstance(head, Head) else tuple(head)
        if len(classes) != len(heads[0].weight):
            raise WslVizError(f"The head has {len(heads[0].weight)} classes, and {len(classes)} names were given.")
        scales = [
            Scale(pooling=head.pooling, **{name: getattr(encoder, name) for name in ENCODER_FIELDS})
            for encoder, head in zip(encoders, heads, strict=True)
        ]
        known: dict[str, Any] = {
            "method": "A linear head",
            "backbone": canonical_name(encoders[0].backbone),
            "backbone_sha256": encoders[0].load().weights_digest,
            "multi_label": heads[0].multi_label,
            "layer_maps": heads[0].weight.shape[1],
            "pool_first": heads[0].pool_first,
        }
        try:
            return cls(ModelConfig(scales=tuple(scales), classes=tuple(classes), **known | facts), encoders, heads)
        except ValidationError as error:
            raise WslVizError(f"Cannot make this model: {first_fault(error)}.") from error

    @property
    def name(self) -> str:
        """Its folder's, once it is stored."""
        if self.folder is not None:
            return self.folder.name
        return "typed words" if self.config.method == FROM_WORDS else "unsaved"

    @property
    def classes(self) -> tuple[str, ...]:
        """The names, in the order of every array of scores or maps."""
        return self.config.classes

    @property
    def device(self) -> str | None:
        """Where the backbone runs, or None for the best there is."""
        return self.encoders[0].device

    @property
    def fast(self) -> bool:
        """Whether the backbone may compute in 16 bits."""
        return self.encoders[0].fast

    def encoding_with(self, **changes: Any) -> Self:
        """Change how images are encoded.

        Parameters
        ----------
        **changes
            Parameters of Encoder, such as `device`, for every scale.

        Returns
        -------
        Model
            With the same heads.
        """
        return replace(self, encoders=tuple(replace(encoder, **changes) for encoder in self.encoders))

    def tiled(self, tile: Tile) -> Self:
        """Choose how large images are read.

        Parameters
        ----------
        tile : str, int or None
            "auto" for tiles at the scale of training, a tile's side in pixels, "off" to shrink, or None for no change.

        Returns
        -------
        Model
            With the same heads.
        """
        if tile is None or tile == "off":
            return self if tile is None else self.encoding_with(tile=None)
        if tile != "auto" and not (str(tile).isdecimal() and int(tile) >= MIN_SIZE):
            raise WslVizError(f"A tile is auto, off, or a side of {MIN_SIZE} px or more, not {tile!r}.")
        first = self.encoders[0]
        if first.classifier:
            raise WslVizError(f"{self.name} is a classifier with its own preprocessing, so it cannot read tiles.")
        if first.region_scale or first.load().network.window(first.size, first.size):
            raise WslVizError(f"The regions of {self.name} are overlapping windows, so it cannot read tiles.")
        if tile != "auto":
            return self.encoding_with(tile=int(tile), zoom=None)
        return self.encoding_with(tile=self._tile_side)

    @property
    def _tile_side(self) -> int:
        """The side of the square that it sees at the scale that it was trained at."""
        own = self.config.scales[self.config.default_scale]
        return own.tile or (round(own.size / own.zoom) if own.zoom else self.config.image_side or own.size)

    def is_large(self, width: int, height: int) -> bool:
        """Tell whether an image would lose detail that training had.

        Parameters
        ----------
        width, height : int
            The image's, in pixels.

        Returns
        -------
        bool
            True if it is far larger than the training images, and would be shrunk rather than tiled.
        """
        side = FAR_LARGER * self._tile_side if self.config.image_side else UNRECORDED_SIDE
        return not self.encoders[0].full_size and width * height > side**2

    def read(self, source: ImageSource, name: str | None = None) -> Photo:
        """Decode an image, with as many of its pixels as the model looks at.

        Parameters
        ----------
        source : path, bytes, Pillow image or RGB array
            The image.
        name : str, optional
            What messages call it. By default, its file's name.

        Returns
        -------
        Photo
            Upright, in 8-bit RGB.
        """
        return read_photo(source, name, full_size=self.encoders[0].full_size)

    @cached_property
    def _labels(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes)}

    def label(self, name: str | int) -> int:
        """Look up a class, and refuse one that the model lacks.

        Parameters
        ----------
        name : str or int
            A class, by name or by index.

        Returns
        -------
        int
            Its index in `classes`.
        """
        label = self._labels.get(name, -1) if isinstance(name, str) else int(name)
        if not 0 <= label < len(self.classes):
            raise WslVizError(f"The model {self.name} has no class {name!r}.")
        return label

    def backbone(self, progress: Progress = SILENT) -> Backbone:
        """Load the backbone now, download it if need be, and check that it fits the heads.

        Parameters
        ----------
        progress : Progress, optional
            Is told of the download.

        Returns
        -------
        Backbone
            The frozen network, on its device.
        """
        backbone, place = self.encoders[0].load(progress), self.folder or "The model"
        for encoder, head in zip(self.encoders, self.heads, strict=True):
            if head.weight.shape[-1] != backbone.network.width(encoder.layers):
                raise WslVizError(f"{place}: the model's weights do not fit its backbone, {self.config.backbone}.")
            if not encoder.keep_aspect and encoder.size < backbone.network.min_size:
                raise WslVizError(f"{place}: its backbone needs a size of {backbone.network.min_size} px or more.")
        return backbone

    def own_scores(self, encodings: Sequence[Encoding]) -> Tensor:
        """Score an image as the model was trained to.

        Parameters
        ----------
        encodings : list of Encoding
            The image's, from each of `encoders`.

        Returns
        -------
        Tensor [C]
            The scores, fused if there are several scales.
        """
        scores = torch.cat([head.scores(encoding) for head, encoding in zip(self.heads, encodings, strict=True)])
        return scores if self.fusion is None else self.fusion(scores)

    def probabilities(self, scores: Tensor) -> Tensor:
        """Turn scores into probabilities.

        Parameters
        ----------
        scores : Tensor [..., C]
            Pooled scores.

        Returns
        -------
        Tensor [..., C]
            The sigmoid of each for a multi-label model, and otherwise their softmax.
        """
        return scores.sigmoid() if self.config.multi_label else scores.softmax(dim=-1)

    def to_module(self) -> torch.nn.Module:
        """Copy the model into one PyTorch module, with its resizing inside.

        Returns
        -------
        nn.Module
            From an RGB image [H, W, 3] of bytes to `scores` [C], `probabilities` [C] and `maps` [C, rows, columns].
        """
        from wsl_viz.models.module import ModelModule

        return ModelModule(self)

    def patch_sheet(self, scale: int, label: int) -> bytes | None:
        """Fetch the training patches that show what a class's modalities mean.

        Parameters
        ----------
        scale : int
            Which scale, counted from 0.
        label : int
            The class's index.

        Returns
        -------
        bytes or None
            A JPEG with a row for each prototype, if the model keeps them.
        """
        name = patch_name(scale, label)
        if self.folder is not None and (sheet := self.folder / name).is_file():
            return sheet.read_bytes()
        return self.patches.get(name)


def patch_name(scale: int, label: int) -> str:
    return f"patches/{scale}-{label}.jpg"
