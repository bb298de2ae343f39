"""Reading and writing a model's folder: config.json, weights.safetensors and a model card."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_MAPS
from wsl_viz.models.card import model_card
from wsl_viz.models.catalog import DEFAULT_MODEL, model_folder
from wsl_viz.models.config import ModelConfig, read_config
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model

WEIGHTS = "weights.safetensors"


def load_model(model: str | Path = DEFAULT_MODEL, *, device: str | None = None, fast: bool = False) -> Model:
    """A model by name or folder, loaded once a process. `fast` lets its backbone compute in 16 bits."""
    folder = model_folder(model)
    written = tuple(path.stat().st_mtime_ns for path in (folder / "config.json", folder / WEIGHTS) if path.exists())
    return _shared(folder, written, device, fast)


def write_model(
    folder: Path, config: ModelConfig, heads: Sequence[Head], fusion: tuple[Tensor, Tensor] | None = None
) -> None:
    tensors = {} if fusion is None else {"fusion.weight": fusion[0].float(), "fusion.bias": fusion[1].float()}
    for index, head in enumerate(heads):
        tensors |= {f"{index}.weight": head.weight.float(), f"{index}.bias": head.bias.float()}
        if head.projection is not None and head.prototypes is not None:
            tensors |= {f"{index}.projection": head.projection.half(), f"{index}.prototypes": head.prototypes.half()}
        if head.segmenter is not None:
            tensors[f"{index}.segmenter"] = head.segmenter.float()
    (folder / WEIGHTS).write_bytes(save({key: value.detach().cpu().contiguous() for key, value in tensors.items()}))
    (folder / "config.json").write_text(config.model_dump_json(indent=1) + "\n", encoding="utf-8")
    (folder / "README.md").write_text(model_card(config), encoding="utf-8")


@lru_cache(maxsize=16)
def _shared(folder: Path, written: tuple[int, ...], device: str | None, fast: bool) -> Model:
    config, path = read_config(folder), folder / WEIGHTS
    try:
        tensors = {key: value.float() for key, value in load(path.read_bytes()).items()}
    except (OSError, SafetensorError) as error:
        raise WslVizError(f"{path}: the model's weights cannot be read ({error}).") from error

    def take(key: str, *shape: int | None) -> Tensor:
        """A finite tensor of the given shape, where None stands for any length."""
        found = tensors.get(key)
        if (
            found is None
            or found.ndim != len(shape)
            or any(n not in (None, m) for n, m in zip(shape, found.shape, strict=True))
        ):
            raise WslVizError(f"{path}: {key} is missing or does not fit the model's config.")
        if not found.isfinite().all():
            raise WslVizError(f"{path}: {key} holds values that are not numbers.")
        return found

    classes, scales, heads = len(config.classes), len(config.scales), []
    for index in range(scales):
        weight = take(f"{index}.weight", classes, config.layer_maps, None)
        projection = prototypes = segmenter = None
        if f"{index}.prototypes" in tensors:
            projection = take(f"{index}.projection", weight.shape[-1], None)
            prototypes = take(f"{index}.prototypes", classes, sum(range(MAX_MAPS + 1)), projection.shape[-1])
        if f"{index}.segmenter" in tensors:
            segmenter = take(f"{index}.segmenter", 1 + classes, weight.shape[-1] + 1)
        bias = take(f"{index}.bias", classes, config.layer_maps)
        heads.append(Head(weight, bias, projection, prototypes, segmenter))
    fusion = (take("fusion.weight", classes, scales * classes), take("fusion.bias", classes)) if scales > 1 else None
    return Model(folder, config, tuple(heads), fusion, device, fast)
