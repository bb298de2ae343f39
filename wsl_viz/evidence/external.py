"""Evidence from what a caller already has: a module, tensors, or maps from another method."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wsl_viz.data.images import ImageSource, read_photo
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.encoders.classifiers.classifier import Classifier, ModuleBackbone
from wsl_viz.encoders.classifiers.folders import DataConfig, Preprocess, rgb_config, timm_data_config
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.limits import MAX_SIZE, MIN_SIZE
from wsl_viz.models.classifiers import class_names, classifier_model
from wsl_viz.models.config import IN_MEMORY, ModelConfig, Scale
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.tasks import MultiLabel

Picture = ImageSource | Tensor

MAX_MAP_SIDE = 64  # a finer map is averaged down, since masks compare every region with every other


@dataclass(frozen=True)
class _InMemoryEncoder(Encoder):
    held: Backbone | None = field(default=None, repr=False)

    def load(self, progress: Progress = SILENT) -> Backbone:
        if self.held is None:
            raise WslVizError("These maps were given as they are: there is no network to run on another image.")
        return self.held


def several(images: Picture | Sequence[Picture]) -> list[Picture] | None:
    """The images of a list or a batch, or None for a single one."""
    if isinstance(images, list | tuple):
        return list(images)
    return list(images) if isinstance(images, Tensor | np.ndarray) and images.ndim == 4 else None


def as_source(image: Picture) -> ImageSource:
    """Turn a tensor [channels, height, width], of bytes or of floats from 0 to 1, into an image array."""
    if not isinstance(image, Tensor):
        return image
    if _is_normalised(image):
        raise WslVizError("The tensor has negative values, so it was normalised for a network: give the image itself.")
    pixels = _channels_last(image)
    return (pixels * 255).round().byte().numpy() if pixels.is_floating_point() and pixels.max() <= 1 else pixels.numpy()


def _channels_last(image: Tensor) -> Tensor:
    pixels = image.detach().to("cpu", torch.float32 if image.is_floating_point() else image.dtype)
    return pixels.movedim(0, -1) if pixels.ndim == 3 and len(pixels) <= 4 else pixels


def _is_normalised(image: Tensor) -> bool:
    return image.is_floating_point() and bool((image < -0.1).any())


def explain_module(
    module: nn.Module,
    image: Picture,
    classes: Sequence[str] | None = None,
    layer: str | nn.Module | None = None,
    preprocess: Preprocess | None = None,
    multi_label: bool | None = None,
) -> Evidence:
    if isinstance(module, torch.jit.ScriptModule):
        raise WslVizError("A TorchScript module hides its layers: give the module that it was made from.")
    if isinstance(image, Tensor) and image.is_floating_point() and (preprocess is None or _is_normalised(image)):
        photo, prepare = read_photo(_stretched(image)), lambda _: image
    else:
        photo, prepare = read_photo(as_source(image), full_size=True), preprocess or _own_preprocess(module)
    module = getattr(module, "_orig_mod", module)  # under torch.compile
    classifier = Classifier(module, prepare, _find_layer(module, layer))
    if not torch.equal(classifier.prepare(photo.pixels), classifier.prepare(photo.pixels)):
        raise WslVizError("preprocess gives another result each time: use the one for evaluation, not for training.")
    found = classifier.describe(photo.pixels)
    encoder = _InMemoryEncoder(IN_MEMORY, min(max(found.size, MIN_SIZE), MAX_SIZE), held=ModuleBackbone(classifier))
    own = getattr(module, "pretrained_cfg", None) or getattr(getattr(module, "config", None), "__dict__", {})
    facts = {"method": f"{type(module).__name__} classifier", "backbone": IN_MEMORY}
    model = classifier_model(encoder, found, own, classes, multi_label, **facts)
    return from_encodings(model, photo, [model.encoders[0].finish(Encoding.tiling(found.features, photo))])


def _stretched(tensor: Tensor) -> np.ndarray:
    """A network's input, as an image to draw on."""
    pixels = _channels_last(tensor)
    if pixels.min() < 0 or pixels.max() > 1:
        low, high = pixels.amin(dim=(0, 1)), pixels.amax(dim=(0, 1))
        pixels = (pixels - low) / (high - low).clamp(min=1e-6)
    return (pixels * 255).round().byte().numpy()


def _own_preprocess(module: Any) -> Preprocess:
    if own := getattr(module, "pretrained_cfg", None):
        return _transform(timm_data_config(rgb_config(own)), module)
    if place := getattr(module, "name_or_path", None):
        from transformers import AutoImageProcessor

        with suppress(OSError):  # it was saved without one
            return AutoImageProcessor.from_pretrained(place, trust_remote_code=False)
    warnings.warn(
        "No preprocess was given, so the image is resized to 224 px and normalised as for ImageNet.", stacklevel=4
    )
    return _transform(DataConfig(), module)


def _transform(data_config: DataConfig, module: nn.Module) -> Preprocess:
    """A network whose first convolution has one channel is given the grey image."""
    if next((part.in_channels for part in module.modules() if isinstance(part, nn.Conv2d)), 3) != 1:
        return data_config.transform()
    transform = data_config.grey().transform()
    return lambda image: transform(image.convert("L").convert("RGB"))[:1]


def _find_layer(module: nn.Module, layer: str | nn.Module | None) -> nn.Module | None:
    named = dict(module.named_modules())
    found = named.get(layer) if isinstance(layer, str) else layer
    if layer is not None and not any(found is one for one in named.values()):
        parts = ", ".join(name for name, _ in module.named_children())
        raise WslVizError(f"The network has no layer {str(layer).splitlines()[0]!r}; its parts are {parts}.")
    return found


def evidence_of_maps(image: Picture, maps: Any, classes: Sequence[str] | None) -> Evidence:
    photo, values = read_photo(as_source(image)), _checked(maps)
    names = class_names([f"map {label}" for label in range(len(values))] if classes is None else classes)
    if len(names) != len(values):
        raise WslVizError(f"There are {len(values):,} maps [C, rows, columns], and {len(names):,} class names.")
    head = Head(torch.eye(len(names))[:, None], torch.zeros(len(names), 1), task=MultiLabel())
    encoder = _InMemoryEncoder(IN_MEMORY, keep_aspect=False, rounded=False)
    scales = (Scale(size=encoder.size, pooling=head.pooling),)
    config = ModelConfig(method="Given maps", backbone=IN_MEMORY, multi_label=True, scales=scales, classes=names)
    return from_encodings(Model(config, (encoder,), (head,)), photo, [Encoding.tiling(values.permute(1, 2, 0), photo)])


def _checked(maps: Any) -> Tensor:
    try:
        values = torch.stack([torch.as_tensor(np.array(one) if isinstance(one, np.ndarray) else one) for one in maps])
    except (TypeError, ValueError, RuntimeError) as error:
        raise WslVizError("The maps must be numbers [C, rows, columns], all of one shape.") from error
    values = values.detach().to("cpu", torch.float32)
    values = values[None] if values.ndim == 2 else values
    if values.ndim != 3 or not values.numel() or not values.isfinite().all():
        raise WslVizError(f"The maps must be finite numbers [C, rows, columns], not {list(values.shape)}.")
    shrink = min(1, MAX_MAP_SIDE / max(values.shape[1:]))
    rows, columns = (max(1, round(side * shrink)) for side in values.shape[1:])
    return functional.adaptive_avg_pool2d(values, (rows, columns))
