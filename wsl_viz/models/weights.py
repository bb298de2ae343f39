"""A model's weights.safetensors. docs/formats.md names its tensors."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_FEATURES, MAX_MAPS, MAX_MODEL_CLASSES, MAX_TYPED_NAMES
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.familiar import Familiar
from wsl_viz.models.head import Head
from wsl_viz.models.model import Fusion
from wsl_viz.models.muting import Muting
from wsl_viz.models.novelty import Novelty
from wsl_viz.models.objections import Objections

WEIGHTS = "weights.safetensors"
_PROTOTYPES = sum(range(MAX_MAPS + 1))
_MAX_PROJECTED = 512
_MAX_NORMAL = 100_000
_GROUPINGS = _CONCEPTS = range(1, 256)


def weights_bytes(heads: Sequence[Head], fusion: Fusion | None) -> bytes:
    tensors = {} if fusion is None else {"fusion.weight": fusion.weight.float(), "fusion.bias": fusion.bias.float()}
    for index, head in enumerate(heads):
        tensors |= {f"{index}.weight": head.weight.float(), f"{index}.bias": head.bias.float()}
        if head.projection is not None and head.prototypes is not None:
            tensors |= {f"{index}.projection": head.projection.half(), f"{index}.prototypes": head.prototypes.half()}
        if head.segmenter is not None:
            tensors[f"{index}.segmenter"] = head.segmenter.float()
            if head.self_taught:
                tensors[f"{index}.self_taught"] = torch.ones(1)
        for key, part in (("muting", head.muting), ("objections", head.objections), ("familiar", head.familiar)):
            if part is not None:
                tensors |= {f"{index}.{key}.{name}": value.float() for name, value in vars(part).items()}
        if head.novelty is not None and head.novelty_weight is not None:
            tensors[f"{index}.normal"] = head.novelty.normal.half()
            tensors[f"{index}.normal_distance"] = torch.tensor([head.novelty.mean, head.novelty.deviation])
            tensors[f"{index}.novelty_weight"] = head.novelty_weight.float()
    return save({key: value.detach().cpu().contiguous().clone() for key, value in tensors.items()})


def weights_digest(folder: Path) -> str:
    with (folder / WEIGHTS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_weights(folder: Path, config: ModelConfig) -> tuple[tuple[Head, ...], Fusion | None]:
    path, classes, scales = folder / WEIGHTS, len(config.classes), len(config.scales)
    try:
        if config.weights_sha256 and config.weights_sha256 != weights_digest(folder):
            raise WslVizError(f"{path}: the model's weights are damaged: they do not match their checksum.")
        tensors = _Tensors(path)
        heads = tuple(_head(tensors, index, config) for index in range(scales))
        if scales == 1:
            return heads, None
        return heads, Fusion(
            tensors.take("fusion.weight", classes, scales * classes), tensors.take("fusion.bias", classes)
        )
    except (OSError, SafetensorError) as error:
        raise WslVizError(f"{path}: the model's weights cannot be read ({error}).") from error


class _Tensors:
    """Reads only the tensors that are asked for, and only once the header shows that they fit."""

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, safe_open(path, "pt")
        self.names = set(self.file.keys())

    def take(self, key: str, *shape: int | range) -> Tensor:
        """A finite tensor of floats, whose every length is as given or within the given range."""
        header = self.file.get_slice(key) if key in self.names else None
        allowed = [length if isinstance(length, range) else (length,) for length in shape]
        if (
            header is None
            or header.get_dtype() not in ("F16", "BF16", "F32", "F64")
            or len(header.get_shape()) != len(shape)
            or any(length not in lengths for length, lengths in zip(header.get_shape(), allowed, strict=True))
        ):
            raise WslVizError(f"{self.path}: {key} is missing or does not fit the model's config.")
        found = self.file.get_tensor(key).float().clone()  # no longer tied to the file, which may be renamed
        if not found.isfinite().all():
            raise WslVizError(f"{self.path}: {key} holds values that are not numbers.")
        return found


def _head(tensors: _Tensors, index: int, config: ModelConfig) -> Head:
    classes = len(config.classes)
    weight = tensors.take(f"{index}.weight", classes, config.layer_maps, range(1, MAX_FEATURES + 1))
    bias, width = tensors.take(f"{index}.bias", classes, config.layer_maps), weight.shape[-1]
    projection = prototypes = segmenter = None
    if f"{index}.prototypes" in tensors.names:
        projection = tensors.take(f"{index}.projection", width, range(1, _MAX_PROJECTED + 1))
        prototypes = tensors.take(f"{index}.prototypes", classes, _PROTOTYPES, projection.shape[-1])
    if f"{index}.segmenter" in tensors.names:
        segmenter = tensors.take(f"{index}.segmenter", 1 + classes, width + 1)
    if not config.weights_sha256 and _ends_blank(weight, prototypes, config):
        raise WslVizError(f"{tensors.path}: the model's weights are damaged: their end is blank.")
    pooling = config.scales[index].pooling
    head = Head(weight, bias, pooling, config.pool_first, config.multi_label, projection, prototypes, segmenter)
    head = replace(head, self_taught=f"{index}.self_taught" in tensors.names)
    objections = _objections(tensors, f"{index}.objections", classes, width)
    head = replace(head, muting=_muting(tensors, f"{index}.muting", width), objections=objections)
    head = replace(head, familiar=_familiar(tensors, f"{index}.familiar", width))
    if f"{index}.normal" not in tensors.names:
        return head
    normal = tensors.take(f"{index}.normal", range(1, _MAX_NORMAL + 1), width)
    novelty = Novelty(normal, *tensors.take(f"{index}.normal_distance", 2).tolist())
    return replace(head, novelty=novelty, novelty_weight=tensors.take(f"{index}.novelty_weight", classes))


def _muting(tensors: _Tensors, key: str, width: int) -> Muting | None:
    if f"{key}.weight" not in tensors.names:
        return None
    weight = tensors.take(f"{key}.weight", _GROUPINGS, _CONCEPTS, width)
    bias, muted = (tensors.take(f"{key}.{name}", *weight.shape[:2]) for name in ("bias", "muted"))
    return Muting(weight, bias, muted > 0, tensors.take(f"{key}.blank", width))


def _objections(tensors: _Tensors, key: str, classes: int, width: int) -> Objections | None:
    if f"{key}.weight" not in tensors.names:
        return None
    count = len(weight := tensors.take(f"{key}.weight", range(1, MAX_TYPED_NAMES), width))
    return Objections(weight, tensors.take(f"{key}.bias", count), tensors.take(f"{key}.cost", classes, count))


def _familiar(tensors: _Tensors, key: str, width: int) -> Familiar | None:
    if f"{key}.centres" not in tensors.names:
        return None
    return Familiar(
        tensors.take(f"{key}.centres", range(1, MAX_MODEL_CLASSES + 1), width), tensors.take(f"{key}.reach", 1)
    )


def _ends_blank(weight: Tensor, prototypes: Tensor | None, config: ModelConfig) -> bool:
    """Format 1 has no checksum, but a write that was cut short leaves zeros from some point to the end of the file."""
    if prototypes is None:
        return not weight[-1, -1].any() and not config.training.get("solver")  # an SVM may leave a class at zero
    # A class with no training image has no prototypes at all. Any other has them up to the largest M.
    shown = prototypes[prototypes.flatten(1).any(dim=1)]
    return not len(shown) or not shown[-1, -MAX_MAPS:].any()
