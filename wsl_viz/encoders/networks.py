"""From a backbone's folder to its network. Nothing that a config names is run or fetched."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from safetensors.torch import load_file

from wsl_viz.encoders.dinov2 import Dinov2, is_plain_dinov2
from wsl_viz.encoders.network import CONFIG, PREPROCESSOR, WEIGHTS, Network
from wsl_viz.encoders.timm_networks import is_timm_model, timm_network
from wsl_viz.encoders.transformer_networks import FAMILIES, TransformerNetwork
from wsl_viz.errors import WslVizError

# By a config's `model_type`. Each is made from the config and the preprocessor's.
NETWORKS: dict[str, Callable[[dict[str, Any], dict[str, Any]], Network]] = dict.fromkeys(FAMILIES, TransformerNetwork)

_building = threading.Lock()  # transformers' lazy imports, and its loading, are not safe between threads


def load_network(folder: Path) -> Network:
    """The network that a folder's config.json names, with the weights of its model.safetensors."""
    with building(folder):
        network = _blank_network(folder)
        network.load(load_file(folder / WEIGHTS))  # maps the file: only its header is read here
        return network


def check_config(folder: Path, name: str) -> None:
    """Refuse a backbone that could not be used, before its weights are there."""
    with building(name):
        _blank_network(folder)


def _blank_network(folder: Path) -> Network:
    config = read_json(folder / CONFIG)
    kind = config.get("architecture") or config.get("model_type")
    if is_plain_dinov2(config):
        return Dinov2(config, read_json(folder / PREPROCESSOR))
    if config.get("model_type") in NETWORKS:
        return NETWORKS[config["model_type"]](config, read_json(folder / PREPROCESSOR))
    if "architecture" in config and is_timm_model(kind):
        return timm_network(config)
    raise ValueError(f"{kind!r} is not timm's ResNet or another of its models, or the hub's DINOv2, ViT or SigLIP")


def read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise WslVizError(f"{path}: the backbone's config is damaged.") from error


@contextmanager
def building(name: str | Path, kind: str = "backbone") -> Iterator[None]:
    """Report any failure to build a network as an error in its files."""
    try:
        with _building:
            yield
    except WslVizError:
        raise
    except KeyError as error:
        raise WslVizError(f"{name}: the {kind}'s files lack {error}.") from error
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise WslVizError(f"{name}: the {kind}'s config has a value of {place} that cannot be used.") from error
    except Exception as error:  # timm, transformers and safetensors each raise their own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise WslVizError(f"{name}: the {kind} cannot be loaded ({cause}).") from error
