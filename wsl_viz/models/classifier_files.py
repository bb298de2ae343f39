"""A classifier's files, from a folder, the hub or a bare state dict, as a model's backbone/ holds them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save

from wsl_viz.encoders.classifiers.folders import (
    TORCHVISION,
    DataConfig,
    build_classifier,
    check_classifier,
    rgb_config,
    timm_data_config,
)
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.encoders.network import CONFIG, PREPROCESSOR, WEIGHTS, write_json
from wsl_viz.encoders.networks import read_json
from wsl_viz.encoders.transformer_networks import FAMILIES
from wsl_viz.errors import WslVizError
from wsl_viz.models.checkpoints import Weights, read_checkpoint
from wsl_viz.models.state_dicts import SHARED, Config, as_rgb, blank_state, recognise, usual_architectures
from wsl_viz.progress import Progress


@dataclass(frozen=True)
class ClassifierFiles:
    config: Config
    weights: Weights = field(repr=False)
    grey: bool = False  # it was trained on one channel. Its config and weights are for three
    preprocessor: Config = field(default_factory=dict)

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        if not (folder / CONFIG).is_file():
            raise WslVizError(f"the folder has no {CONFIG}. If it holds a checkpoint, name that file.")
        check_classifier(folder, str(folder))
        file = next((folder / name for name in (WEIGHTS, "pytorch_model.bin") if (folder / name).is_file()), None)
        if file is None:
            raise WslVizError(f"{folder}: the folder has no {WEIGHTS} and no pytorch_model.bin.")
        config, weights = rgb_config(read_json(folder / CONFIG)), read_checkpoint(file, str(file)).weights
        return cls(config, *as_rgb(weights, blank_state(config)), rgb_config(read_json(folder / PREPROCESSOR)))

    @classmethod
    def of_checkpoint(cls, weights: Weights, architecture: str | None, progress: Progress) -> Self:
        """`architecture` is a name of timm's or torchvision's, or the hub name or folder that it was tuned from."""
        preprocessor = {}
        if architecture is None:
            candidates = usual_architectures(weights)
        elif "/" in architecture or Path(architecture).is_dir():
            local = Path(architecture).expanduser()
            folder = local if local.is_dir() else backbone_folder(architecture, progress, check_classifier)
            check_classifier(folder, architecture)
            candidates = [rgb_config(read_json(folder / CONFIG))]
            preprocessor = rgb_config(read_json(folder / PREPROCESSOR))
        else:
            candidates = _named(architecture)
        if found := recognise(weights, candidates):
            return cls(*found, preprocessor)
        if architecture:
            raise WslVizError(f"its weights are not those of a classifier of the architecture {architecture}.")
        raise WslVizError(
            "not a wildcat.pytorch checkpoint, or one of the usual classifiers of timm, torchvision or transformers. "
            "Name its architecture, or call wsl_viz.explain(image, network) in Python."
        )

    @property
    def architecture(self) -> str:
        return str(self.config.get("architecture") or self.config["model_type"])

    def write(self, folder: Path, size: int | None, resize: int | None, **colours: Any) -> tuple[str, ...]:
        """`colours` are a `mean` and a `std`, if they were given. Returns what had to be assumed."""
        config, assumed = self.config, []
        if not (self.preprocessor or "pretrained_cfg" in config or "input_size" in config):
            data_config = self._data_config(size, resize, colours)
            config = config | {"pretrained_cfg": data_config.model_dump()}
            side = data_config.input_size[1]
            how = f"resized to {resize} px and cropped to {side}" if resize else f"resized to a square of {side} px"
            mean, std = (
                ", ".join(map("{:g}".format, one[: 1 if self.grey else 3]))
                for one in (data_config.mean, data_config.std)
            )
            assumed.append(
                f"Its file does not store its preprocessing. It is read as {self.architecture}, and an image is "
                f"{'made grey, ' * self.grey}{how}, and normalised with the mean ({mean}) and the deviation ({std})."
            )
        elif size or resize or colours:
            raise WslVizError("it stores its own preprocessing, so it takes no size, mean or deviation.")
        elif self.grey and not self.preprocessor:  # the config of the RGB network that it was tuned from
            config = config | {
                "pretrained_cfg": timm_data_config(config.get("pretrained_cfg", config)).grey().model_dump()
            }
        folder.mkdir()
        write_json(folder / CONFIG, config)
        if self.preprocessor:
            write_json(folder / PREPROCESSOR, self.preprocessor)
        apart = {key: one.clone(memory_format=torch.contiguous_format) for key, one in self.weights.items()}
        (folder / WEIGHTS).write_bytes(save(apart))
        return tuple(assumed)

    def _data_config(self, size: int | None, resize: int | None, colours: dict[str, Any]) -> DataConfig:
        own: dict[str, Any] = {}
        if family := FAMILIES.get(self.architecture):
            own = dict(zip(("mean", "std"), family.normalisation, strict=True))
        elif "architecture" in self.config and self.architecture not in SHARED:
            with torch.device("meta"):
                usual = getattr(build_classifier(self.config), "pretrained_cfg", {})
            own = {key: usual[key] for key in ("input_size", "mean", "std", "interpolation") if key in usual}
        size = size or self.config.get("image_size") or DataConfig(**own).input_size[1]
        if resize and resize < size:
            raise WslVizError(f"an image resized to {resize} px cannot be cropped to {size}.")
        cropping = {"crop_mode": "center", "crop_pct": size / (resize + 0.25)} if resize else {}  # timm rounds down
        data_config = DataConfig.model_validate(own | cropping | rgb_config(colours) | {"input_size": (3, size, size)})
        return data_config.grey() if self.grey else data_config


def _named(architecture: str) -> list[Config]:
    import timm
    from torchvision import models

    name, bare = architecture.removeprefix(TORCHVISION), architecture.partition(".")[0]
    found: list[Config] = [{"architecture": bare}] if bare in timm.list_models() else []
    if found and architecture in timm.list_pretrained():  # a tag says how images were prepared
        stated = timm.get_pretrained_cfg(architecture).to_dict()
        found[0]["pretrained_cfg"] = {key: stated[key] for key in DataConfig.model_fields}
    found += [{"architecture": TORCHVISION + name}] if name in models.list_models(models) else []
    if not found:
        raise WslVizError(f"neither timm nor torchvision has an architecture {architecture!r}.")
    return found
