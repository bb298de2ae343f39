"""A model in memory: an encoder and a head for each scale. Immutable, and shared by every caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from wsl_viz.bag import Bag
from wsl_viz.data.images import ImageSource, Photo, read_photo
from wsl_viz.data.mark_set import MarkSet
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.encoders.tiles import WHOLE_UP_TO
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MIN_SIZE
from wsl_viz.models.config import FAR_LARGER, FROM_WORDS, ModelConfig, Scale, new_config
from wsl_viz.models.head import Head
from wsl_viz.models.module import ModelModule
from wsl_viz.models.out_of_distribution import OutOfDistributionDetector, build_detector, is_blank_or_noise
from wsl_viz.models.postprocessing import Postprocessing
from wsl_viz.models.prediction import Fusion, NumberPrediction, Prediction, Predictor
from wsl_viz.models.seen import SeenImages
from wsl_viz.models.terms import MemoryBank
from wsl_viz.progress import SILENT, Progress
from wsl_viz.regression import regression_task
from wsl_viz.tasks import Anomaly, MultiClass, MultiLabel, OneClass, Task

# The fields that a Scale stores for its encoder, under the same names.
ENCODER_FIELDS = tuple(name for name in Scale.model_fields if name != "pooling")
NOTHING = "nothing"  # the answer where no class is present, unless the data had a name for that
UNRECORDED_SIDE = 3000  # photos are taken whole by a model that does not record the size of its own

Tile = int | str | None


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
    postprocessing : tuple of Postprocessing
        For each scale: its segmenter, prototypes and class centres, if it has them.
    seen : SeenImages or None
        Which images it learned from and held out, by content.
    patches : dict
        The sheets of `patch_sheet`, until they are in `folder`.
    folder : Path or None
        Where it is stored.
    marks : MarkSet
        The points, boxes and masks that it was given, which a retrain keeps.
    """

    config: ModelConfig = field(repr=False)
    encoders: tuple[Encoder, ...] = field(repr=False)
    heads: tuple[Head, ...] = field(repr=False)
    fusion: Fusion | None = field(default=None, repr=False)
    postprocessing: tuple[Postprocessing, ...] = field(default=(), repr=False)
    seen: SeenImages | None = field(default=None, repr=False)
    patches: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    folder: Path | None = None
    marks: MarkSet = field(default_factory=MarkSet, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "postprocessing", self.postprocessing or (Postprocessing(),) * len(self.heads))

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
            "backbone": encoders[0].backbone if encoders[0].precomputed else canonical_name(encoders[0].backbone),
            "backbone_sha256": "" if encoders[0].precomputed else encoders[0].load().digest,
            "multi_label": not heads[0].task.exclusive,
            "layer_maps": heads[0].weight.shape[1],
            "pool_first": heads[0].pool_first,
        }
        return cls(new_config(scales=tuple(scales), classes=tuple(classes), **known | facts), encoders, heads)

    @property
    def name(self) -> str:
        """The name of its folder, once it is stored."""
        if self.folder is not None:
            return self.folder.name
        return "typed words" if self.config.method == FROM_WORDS else "unsaved"

    @property
    def classes(self) -> tuple[str, ...]:
        """The names, in the order of every array of scores or maps."""
        return self.config.classes

    @cached_property
    def task(self) -> Task:
        """Its loss, decision rule, calibration and metrics."""
        return configured_task(self.config)

    def refuse_numbers(self, feature: str) -> None:
        """Raise an error if the model predicts numbers, for a feature that needs classes.

        Parameters
        ----------
        feature : str
            What to name in the error, such as "a video".
        """
        if numbers := self.config.regression:
            raise WslVizError(f"{self.name} predicts {numbers.kind}s, and {feature} needs a model of classes.")

    @property
    def can_tell_unfamiliar(self) -> bool:
        """Whether `Evidence.unfamiliar` is measured for this model."""
        return self.task.exclusive or any(self.detectors)

    def is_unfamiliar(self, photo: Photo, prediction: Prediction) -> bool:
        """Tell whether an image is out of distribution.

        Parameters
        ----------
        photo : Photo
            The image.
        prediction : Prediction
            What `predict` made of it.

        Returns
        -------
        bool
            False for a model that cannot tell.
        """
        detector = self.detectors[prediction.scale]
        return bool(
            (self.screens_blanks and is_blank_or_noise(photo.pixels)) or (detector and detector(prediction.bag))
        )

    @property
    def screens_blanks(self) -> bool:
        """Whether blank images and noise count as unfamiliar, because the model would otherwise name a class."""
        return self.task.exclusive and not any(after.class_centres for after in self.postprocessing)

    @property
    def needs_own_size(self) -> bool:
        """Whether its scores hold only at the input size that it was trained at.

        That is so for an imported classifier, a memory bank of normal regions, and the interval of a number.
        """
        return bool(self.encoders[0].classifier or self.heads[0].term(MemoryBank) or self.task.numeric)

    @cached_property
    def detectors(self) -> tuple[OutOfDistributionDetector | None, ...]:
        """For each scale, the out-of-distribution detector, if the model stores what one needs."""
        scales = zip(self.config.scales, self.encoders, self.heads, self.postprocessing, strict=True)
        return tuple(
            build_detector(self.config, head, after.class_centres, scale.size / encoder.size)
            for scale, encoder, head, after in scales
        )

    @property
    def device(self) -> str | None:
        """Where the backbone runs, or None to choose automatically."""
        return self.encoders[0].device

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

    def with_facts(self, **facts: Any) -> Self:
        """Change what the model's config says.

        Parameters
        ----------
        **facts
            Fields of its config.json, such as `description`.

        Returns
        -------
        Model
            With the same encoders and heads.
        """
        return replace(self, config=self.config.model_copy(update=facts))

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
            return self.encoding_with(tile=int(tile), zoom=None, whole_up_to=WHOLE_UP_TO)
        return self if first.tile else self.encoding_with(tile=self._tile_side, whole_up_to=WHOLE_UP_TO)

    @property
    def _tile_side(self) -> int:
        """The side of the square that it sees at the scale that it was trained at."""
        return self.config.scales[self.config.default_scale].tile_side(self.config.image_side)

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
        return not self.encoders[0].full_size and width * height > self.large_side**2

    @property
    def large_side(self) -> int:
        """The side of the largest square that is not far larger than the training images."""
        return FAR_LARGER * self._tile_side if self.config.image_side else UNRECORDED_SIDE

    def read(self, source: ImageSource, name: str | None = None) -> Photo:
        """Decode an image, with as many of its pixels as the model looks at.

        Parameters
        ----------
        source : path, bytes, Pillow image or RGB array
            The image.
        name : str, optional
            The name to use in messages. By default, its file's name.

        Returns
        -------
        Photo
            Upright, in 8-bit RGB, through the model's intensity window.
        """
        return read_photo(source, name, full_size=self.encoders[0].full_size).windowed(self.encoders[0].intensity)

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
            Receives the download's progress.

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

    def encode(self, photos: Sequence[Photo], progress: Progress = SILENT) -> list[tuple[Encoding, ...]]:
        """Run the backbone, which is the slow half of `predict`.

        Parameters
        ----------
        photos : list of Photo
            Decoded images, as `read` gives them.
        progress : Progress, optional
            Receives a report after each tile.

        Returns
        -------
        list of tuple of Encoding
            For each image, one for each scale.
        """
        self.backbone()
        return list(zip(*(encoder.encode_all(photos, progress) for encoder in self.encoders), strict=True))

    def predict(self, source: ImageSource | Photo | Bag | Sequence[Bag], scale: int | None = None) -> Prediction:
        """Score an image or a bag. Every score that wsl-viz shows or writes comes from here.

        Parameters
        ----------
        source : path, bytes, Pillow image, RGB array, Photo, Bag or list of Bag
            An image, or what each of `encoders` made of it.
        scale : int, optional
            Which scale gives the maps, counted from 0. The scores are the same for each.

        Returns
        -------
        Prediction
            Its `maps`, `scores` and `probabilities` as tensors, and its `answer`.
        """
        if not isinstance(source, Bag | list | tuple):
            source = self.encode([source if isinstance(source, Photo) else self.read(source)])[0]  # type: ignore[arg-type]
        bags = [source] if isinstance(source, Bag) else source
        if len(bags) != len(self.heads) or not all(isinstance(bag, Bag) for bag in bags):
            raise WslVizError(f"{self.name} predicts one image, or a bag for each of its scales ({len(self.heads)}).")
        return self._predictor(scale)(bags)

    def _predictor(self, scale: int | None = None) -> Predictor:
        scale = self.config.default_scale if scale is None else scale
        if not 0 <= scale < len(self.heads):
            raise WslVizError(f"The scales of {self.name} are numbered 0 to {len(self.heads) - 1}, not {scale}.")
        result = NumberPrediction if self.task.numeric else Prediction
        return Predictor((*self.classes, self.no_class), self.task, scale, self.heads, self.fusion, result)

    @property
    def no_class(self) -> str:
        """The answer for an image in which no class is present."""
        return self.config.normal_class or NOTHING

    def to_module(self) -> ModelModule:
        """Copy the model into one PyTorch module, with its resizing inside.

        Returns
        -------
        nn.Module
            From an RGB image [H, W, 3] of bytes to `scores` [C], `probabilities` [C] and `maps` [C, rows, columns].
        """
        if any(encoder.crops and encoder.region_scale for encoder in self.encoders):
            raise WslVizError(f"{self.name} runs its backbone on each window separately, so it cannot be exported.")
        self.backbone()
        return ModelModule(self.encoders, self._predictor())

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


def configured_task(config: ModelConfig) -> Task:
    if config.regression:
        return regression_task(config.regression)
    if config.finding:
        return (OneClass if config.finding.one_class else Anomaly)(config.threshold, config.finding.tail_scale)
    return MultiLabel(config.threshold) if config.multi_label else MultiClass()


def patch_name(scale: int, label: int) -> str:
    return f"patches/{scale}-{label}.jpg"
