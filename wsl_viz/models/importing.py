"""Adding a model from a file: one of our zips, a wildcat.pytorch checkpoint, or a plain ResNet classifier."""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from safetensors.torch import load
from torch import Tensor

from wsl_viz.encoders.timm_networks import timm_network
from wsl_viz.errors import WslVizError
from wsl_viz.models.archive import model_root, unpack_model
from wsl_viz.models.catalog import publishing
from wsl_viz.models.config import BUNDLED, ModelConfig, Scale, first_fault
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model, write_model
from wsl_viz.pooling.adjustment import Adjustment, check_modality_count
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.pooling.settings import Pooling

WILDCAT_LAYERS = {"features.0": "conv1", "features.1": "bn1", "classifier.0": "fc"} | {
    f"features.{stage + 3}": f"layer{stage}" for stage in (1, 2, 3, 4)
}
# By the blocks in layer3, and whether they are bottlenecks.
ARCHITECTURES = {
    (2, False): "resnet18",
    (6, False): "resnet34",
    (6, True): "resnet50",
    (23, True): "resnet101",
    (36, True): "resnet152",
}


def import_model(
    file: str | Path | bytes,
    name: str,
    *,
    classes: Sequence[str] | None = None,
    maps: int | None = None,
    size: int = 448,
    pooling: str | None = None,
    source: str | None = None,
    **settings: Any,
) -> Model:
    """Store `file` as the model `name`. Nothing in it is run.

    A checkpoint stores no class names, M, pooling or size, so they are given here: `settings` are k_plus, k_minus
    and alpha. For wildcat.pytorch they default to the paper's: k+ = 20%, k- = k+ and alpha = 0.7.
    """
    source = source or ("the file" if isinstance(file, bytes) else Path(file).name)
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    with publishing(name) as folder:
        try:
            archive = zipfile.ZipFile(io.BytesIO(content))
        except zipfile.BadZipFile:
            archive = None
        if archive and (root := model_root(archive)) is not None:
            unpack_model(archive, root, folder, source)
        else:
            weights = _read_weights(content, source)
            k = settings.get("k_plus") or "20%"
            own = Pooling(k, k, 0.7) if "classifier.0.weight" in weights else PRESETS["average"]
            names = [one.strip() for one in classes or () if one.strip()]
            try:
                _convert(weights, folder, names, maps, size, Adjustment(pooling, **settings).applied_to(own), source)
            except ValidationError as error:
                raise WslVizError(f"{source}: {first_fault(error)}.") from error
            except WslVizError:
                raise
            except (KeyError, RuntimeError, ValueError) as error:
                raise WslVizError(
                    f"{source}: not a wildcat.pytorch checkpoint, or a timm or torchvision ResNet."
                ) from error
    return load_model(name)


def imagenet_classes() -> list[str]:
    """The first name of each ImageNet class, made distinct where two classes share it."""
    from timm.data import ImageNetInfo

    names = [lemmas.split(",")[0] for lemmas in ImageNetInfo("imagenet-1k").label_descriptions()]
    names[134], names[517], names[639] = "crane (bird)", "crane (machine)", "tank suit"
    return names


def _read_weights(content: bytes, source: str) -> dict[str, Tensor]:
    try:
        # A safetensors file is eight bytes of length, then JSON.
        found: Any = (
            load(content) if content[8:9] == b"{" else torch.load(io.BytesIO(content), "cpu", weights_only=True)
        )
        found = found.get("state_dict") or found.get("model") or found
        return {key.removeprefix("module."): value for key, value in found.items() if isinstance(value, Tensor)}
    except Exception as error:  # torch raises whatever its zip and pickle readers do
        raise WslVizError(
            f"{source}: not a model's zip, or a checkpoint that holds weights and nothing to run."
        ) from error


def _convert(
    weights: dict[str, Tensor],
    folder: Path,
    classes: list[str],
    maps: int | None,
    size: int,
    pooling: Pooling,
    source: str,
) -> None:
    wildcat = "classifier.0.weight" in weights
    if wildcat:
        weights = {
            re.sub(r"^\w+\.\d+", lambda found: WILDCAT_LAYERS.get(found[0], found[0]), key): value
            for key, value in weights.items()
        }
    blocks = len({key.split(".")[1] for key in weights if key.startswith("layer3.")})
    network = timm_network({"architecture": ARCHITECTURES[blocks, "layer1.0.conv3.weight" in weights]})
    network.load(weights)
    weight, bias = weights["fc.weight"].flatten(1).float(), weights["fc.bias"].float()

    if not all(value.isfinite().all() for value in weights.values()):
        raise WslVizError(f"{source}: its weights hold values that are not numbers.")
    outputs = len(weight)
    if wildcat and not (classes or maps):
        raise WslVizError(f"{source}: a wildcat.pytorch checkpoint does not store M: give it, or the class names.")
    layer_maps = check_modality_count(maps or max(1, outputs // len(classes))) if wildcat else 1
    if not classes:
        numbered = [f"class {label}" for label in range(outputs // layer_maps)]
        classes = imagenet_classes() if outputs == 1000 and not wildcat else numbered
    if len(classes) * layer_maps != outputs:
        raise WslVizError(f"{source}: its {outputs} outputs are not {len(classes)} classes of {layer_maps} maps each.")
    halved = 0.5 if wildcat and pooling.counts(1)[1] and pooling.alpha else 1.0  # as wildcat.pytorch does
    config = ModelConfig(
        method="WILDCAT, imported" if wildcat else "ResNet classifier, imported",
        description=f"Imported from {source}.",
        backbone=BUNDLED,
        multi_label=wildcat,
        scales=(Scale(size=size, pooling=pooling),),
        maps=maps or (layer_maps if wildcat else 4),
        layer_maps=layer_maps,
        opening=None if wildcat else PRESETS["wildcat"],
        classes=tuple(classes),
    )
    shape = len(classes), layer_maps
    network.save(folder / "backbone")
    head = Head(halved * weight.reshape(*shape, network.width()), halved * bias.reshape(shape), pooling)
    write_model(folder, Model(config, (), (head,)))
