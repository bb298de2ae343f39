"""A classifier from a folder as timm or transformers saves it. Nothing that a config names is run or fetched."""

from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from PIL import Image
from pydantic import BaseModel, Field
from safetensors.torch import load_file
from torch import Tensor, nn

from wsl_viz.encoders.network import CONFIG, IMAGENET, PREPROCESSOR, WEIGHTS, Deviation, Mean
from wsl_viz.encoders.networks import building, read_json
from wsl_viz.encoders.timm_networks import Side, TimmArguments, is_timm_model
from wsl_viz.encoders.transformer_networks import MAX_BLOCKS, from_state
from wsl_viz.encoders.weights import build_with_weights
from wsl_viz.limits import MAX_MODEL_CLASSES, MAX_SIZE

Preprocess = Callable[[Image.Image], Any]

TORCHVISION = "torchvision:"  # before an architecture's name, where timm's of that name has other layers
_NAMING_CODE = ("attn_implementation", "experts_implementation", "auto_map", "quantization_config", "backbone_config")


class DataConfig(BaseModel):
    """A classifier's preprocessing, as timm's data config. By default the whole image is resized to a square."""

    input_size: tuple[Literal[3], Side, Side] = (3, 224, 224)
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bilinear"
    mean: Mean = IMAGENET[0]
    std: Deviation = IMAGENET[1]
    crop_pct: Annotated[float, Field(ge=0.25, le=2)] = 1
    crop_mode: Literal["center", "squash", "border"] = "squash"

    def grey(self) -> Self:
        """With one mean and one deviation for all channels."""
        colours = {name: (round(fmean(getattr(self, name)), 6),) * 3 for name in ("mean", "std")}
        return self.model_copy(update=colours)

    def transform(self) -> Preprocess:
        from timm.data import create_transform

        return create_transform(**self.model_dump())


def timm_data_config(own: Mapping[str, Any]) -> DataConfig:
    """As timm reads a model's `pretrained_cfg`."""
    from timm.data import resolve_data_config

    return DataConfig(**resolve_data_config(pretrained_cfg=dict(own) | {"crop_mode": own.get("crop_mode") or "center"}))


def rgb_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """The config or the preprocessing of a network with one input channel, for three. Any other is unchanged."""

    def changed(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return rgb_config(value)
        if key in ("in_chans", "num_channels") and value == 1:
            return 3
        if key == "input_size" and isinstance(value, list) and value[:1] == [1]:
            return [3, *value[1:]]
        if key in ("mean", "std", "image_mean", "image_std") and np.size(value) == 1 and value is not None:
            return np.ravel(value).tolist() * 3
        return value

    return {key: changed(key, value) for key, value in config.items()}


def read_classifier(folder: Path) -> tuple[nn.Module, Preprocess]:
    with building(folder, "classifier"):
        config, weights = read_json(folder / CONFIG), load_file(folder / WEIGHTS)
        module = _with_weights(config, weights)
        if "pretrained_cfg" in config or "architecture" in config:
            own = getattr(module, "pretrained_cfg", {})
            return module, timm_data_config(own | config.get("pretrained_cfg", config)).transform()
        return module, image_processor(folder)


def check_classifier(folder: Path, name: str) -> None:
    """Refuse what could not be imported, before its weights are there."""
    with building(name, "classifier"), torch.device("meta"):
        build_classifier(rgb_config(read_json(folder / CONFIG)))


def _with_weights(config: dict[str, Any], weights: Mapping[str, Tensor]) -> nn.Module:
    if "architecture" in config:
        return build_with_weights(lambda: build_classifier(config), weights)
    with torch.device("meta"):
        module = build_classifier(config)
    return from_state(module, weights)


def build_classifier(config: dict[str, Any]) -> Any:
    """The module that a config describes, with any weights."""
    if "architecture" not in config:
        return _transformers_module(config)
    name, classes = config["architecture"], int(config.get("num_classes", 1000))
    if not 0 < classes <= MAX_MODEL_CLASSES:
        raise ValueError(f"it has {classes:,} classes, not 1 to {MAX_MODEL_CLASSES:,}")
    if str(name).startswith(TORCHVISION):
        from torchvision.models import get_model

        return get_model(name.removeprefix(TORCHVISION), num_classes=classes).eval()
    if not is_timm_model(name):
        raise ValueError(f"timm has no architecture {name!r}")
    import timm

    arguments = TimmArguments(**config.get("model_args", {})).model_dump(exclude_none=True)
    size = DataConfig(input_size=config.get("pretrained_cfg", {}).get("input_size", (3, 224, 224))).input_size
    overlay = {"input_size": size} if "input_size" in config.get("pretrained_cfg", {}) else {}
    return timm.create_model(name, num_classes=classes, pretrained_cfg_overlay=overlay, **arguments).eval()


def _transformers_module(config: dict[str, Any]) -> Any:
    import transformers
    from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES as CLASSIFIERS

    kind, saved_as = config.get("model_type"), config.get("architectures") or []
    names = CLASSIFIERS.get(kind, ()) if kind != "timm_wrapper" else ()
    names = [name for name in ([names] if isinstance(names, str) else names) if name in saved_as or not saved_as]
    if not names:
        raise ValueError(f"{next(iter(saved_as), kind)!r} is not an image classifier of timm or transformers")
    model = getattr(transformers, names[0])
    return model(model.config_class(**_plain(config))).eval()


def _plain(config: dict[str, Any]) -> dict[str, Any]:
    for key, value in config.items():
        limit = MAX_MODEL_CLASSES if key == "num_labels" else MAX_BLOCKS if "layers" in key or "depths" in key else 0
        counts = value if isinstance(value, list) else [value]
        if limit and any(isinstance(count, int) and count > limit for count in counts):
            raise ValueError(f"its {key} is over {limit:,}")
    kept = {key: value for key, value in config.items() if key not in _NAMING_CODE and not key.startswith("_")}
    return kept | {key: _plain(one) for key, one in kept.items() if key.endswith("_config") and isinstance(one, dict)}


def image_processor(folder: Path) -> Preprocess:
    from transformers import AutoImageProcessor

    for key, size in read_json(folder / PREPROCESSOR).items():
        sides = size.values() if isinstance(size, dict) else size if isinstance(size, list) else [size]
        if key.endswith("size") and any(isinstance(side, int) and side > 2 * MAX_SIZE for side in sides):
            raise ValueError(f"its {key} is over {2 * MAX_SIZE} px")
    return AutoImageProcessor.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
