"""Reading the tensors of an external checkpoint. Nothing in it is run, and nothing large is read to refuse it."""

import io
import re
import threading
import zipfile
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load, load_file
from torch import Tensor

from wsl_viz.data.images import open_file
from wsl_viz.errors import WslVizError
from wsl_viz.models.archive import MAX_MODEL_BYTES, check_packing, is_safetensors
from wsl_viz.models.classifiers import class_names

Weights = dict[str, Tensor]

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")  # near the start of a file from before PyTorch 1.6
_loading = threading.Lock()  # torch keeps one allow-list for the whole process


class _Placeholder:
    """Takes the place of an object that is saved beside the weights, so that none of its own code runs."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


class _PlainDict:
    """The weights-only loader fills no other kind of dict."""

    def __new__(cls, *_: object) -> Any:
        return OrderedDict()


_OBJECTS = (
    *("argparse.Namespace", "types.SimpleNamespace", "numpy.dtype", "numpy.ndarray"),
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("scalar", "_reconstruct")),
    *(f"pathlib{inner}.{name}Path" for inner in ("", "._local") for name in ("Posix", "Windows", "PurePosix")),
    *(f"datetime.{name}" for name in ("datetime", "date", "timedelta", "timezone")),
    *(f"builtins.{name}" for name in ("list", "dict", "int", "float", "bytes", "range", "slice", "frozenset")),
    "torch.torch_version.TorchVersion",
)
_DICTS = (
    "collections.defaultdict",
    "easydict.EasyDict",
    "pytorch_lightning.utilities.parsing.AttributeDict",
    *(f"{package}.utilities.data.AttributeDict" for package in ("lightning.fabric", "lightning_fabric")),
)
_ALLOWED: list[Any] = [*((_Placeholder, name) for name in _OBJECTS), *((_PlainDict, name) for name in _DICTS)]


class Checkpoint(NamedTuple):
    weights: Weights
    classes: tuple[str, ...]  # empty unless it names them


def read_checkpoint(file: Path | bytes, source: str) -> Checkpoint:
    """The state dict in a safetensors file, or in a PyTorch file under any key. A file on disk is memory-mapped."""
    try:
        found = _load(file, source)
        named = [found[key] for key in ("state_dict", "model", "model_state_dict") if isinstance(found.get(key), dict)]
        weights = max(map(_tensors, named or [found, *found.values()]), key=len)
    except WslVizError:
        raise
    except Exception as error:  # torch raises whatever its zip and pickle readers do
        held = re.search(r"GLOBAL ([\w.]{1,100})", str(error))
        raise WslVizError(
            f"{source}: not a model's zip, or a checkpoint that holds only weights"
            f"{f' (it holds a {held[1]})' if held else ''}. Save the network's state_dict() alone."
        ) from error
    _check_size(4 * sum(tensor.numel() for tensor in weights.values()), source)
    for key in ("class_to_idx", "idx_to_class", "classes", "class_names"):
        with suppress(WslVizError):
            if isinstance(found.get(key), dict | list | tuple):
                return Checkpoint(weights, class_names(found[key]))
    return Checkpoint(weights, ())


def _load(file: Path | bytes, source: str) -> Any:
    with open_file(file) as stream:
        start = stream.read(32)
        if is_safetensors(start):
            return load(file) if isinstance(file, bytes) else load_file(file)
        if is_zip := start.startswith(b"PK"):
            check_packing(zipfile.ZipFile(stream), source)
        elif _LEGACY_MAGIC in start:  # which cannot be mapped
            _check_size(stream.seek(0, io.SEEK_END), source)
        else:
            raise ValueError("no checkpoint")
    with _loading, torch.serialization.safe_globals(_ALLOWED):
        given = io.BytesIO(file) if isinstance(file, bytes) else file
        return torch.load(given, "cpu", weights_only=True, mmap=is_zip and isinstance(file, Path))


def _check_size(size: int, source: str) -> None:
    if size > MAX_MODEL_BYTES:
        raise WslVizError(f"{source}: its weights are past the limit of {MAX_MODEL_BYTES >> 30} GB for a model.")


def _tensors(entry: object) -> Weights:
    pairs = entry.items() if isinstance(entry, dict) else ()
    return {re.sub(r"^(module\.|_orig_mod\.)+", "", str(key)): one for key, one in pairs if isinstance(one, Tensor)}
