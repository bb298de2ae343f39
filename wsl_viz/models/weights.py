"""A model's weights.safetensors. docs/formats.md names its tensors."""

import hashlib
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_FEATURES, MAX_MAPS
from wsl_viz.models.components import Component
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model, configured_task
from wsl_viz.models.postprocessing import POSTPROCESSORS, Postprocessing, Prototypes
from wsl_viz.models.prediction import Fusion
from wsl_viz.models.terms import TERMS

WEIGHTS = "weights.safetensors"
# The longest that an axis may be, where the config does not fix it.
_LONGEST = {"D": MAX_FEATURES, "G": 255, "K": 25_000, "N": 100_000, "P": 512}


def weights_bytes(model: Model) -> bytes:
    tensors = {} if model.fusion is None else model.fusion.tensors()
    for scale, (head, after) in enumerate(zip(model.heads, model.postprocessing, strict=True)):
        own = {"weight": head.weight.float(), "bias": head.bias.float()}
        for component in filter(None, (*head.terms, *vars(after).values())):
            own |= component.tensors()
        tensors |= {f"{scale}.{key}": value for key, value in own.items()}
    return save({key: value.detach().cpu().contiguous().clone() for key, value in tensors.items()})


def weights_digest(folder: Path) -> str:
    with (folder / WEIGHTS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_weights(folder: Path, config: ModelConfig) -> dict[str, Any]:
    """The fields of Model that hold tensors."""
    path, classes, scales = folder / WEIGHTS, len(config.classes), len(config.scales)
    try:
        if config.weights_sha256 and config.weights_sha256 != weights_digest(folder):
            raise WslVizError(f"{path}: the model's weights are damaged: they do not match their checksum.")
        tensors = _Tensors(path)
        heads, postprocessing = zip(*(_scale(tensors, scale, config) for scale in range(scales)), strict=True)
        fusion = tensors.component(Fusion, "", {"C": classes, "S*C": scales * classes}) if scales > 1 else None
        return {"heads": heads, "postprocessing": postprocessing, "fusion": fusion}
    except (OSError, SafetensorError) as error:
        raise WslVizError(f"{path}: the model's weights cannot be read ({error}).") from error


class _Tensors:
    """Reads only the tensors that are asked for, and only once the header shows that they fit."""

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, safe_open(path, "pt")
        self.names = set(self.file.keys())

    def take(self, key: str, shape: tuple[str, ...], lengths: dict[str, int]) -> Tensor:
        """A finite tensor of floats. `lengths` has the axes that are known, and learns the others."""

        def fits(axis: str, length: int) -> bool:
            known = lengths.setdefault(axis, int(axis) if axis.isdigit() else min(length, _LONGEST.get(axis, 0)))
            return length == known > 0

        header = self.file.get_slice(key) if key in self.names else None
        if (
            header is None
            or header.get_dtype() not in ("F16", "BF16", "F32", "F64")
            or len(header.get_shape()) != len(shape)
            or not all(map(fits, shape, header.get_shape()))
        ):
            raise WslVizError(f"{self.path}: {key} is missing or does not fit the model's config.")
        found = self.file.get_tensor(key).float().clone()  # no longer tied to the file, which may be renamed
        if not found.isfinite().all():
            raise WslVizError(f"{self.path}: {key} holds values that are not numbers.")
        return found

    def component(self, kind: type[Component], prefix: str, known: dict[str, int]) -> Any:
        lengths = dict(known)
        wanted = [
            (name, one) for name, one in kind.declared().items() if not one.optional or prefix + one.key in self.names
        ]
        return kind(**{name: self.take(prefix + one.key, one.shape, lengths) for name, one in wanted})

    def optional(self, kind: type[Component], prefix: str, known: dict[str, int]) -> Any:
        stored = any(prefix + one.key in self.names for one in kind.declared().values())
        return self.component(kind, prefix, known) if stored else None


def _scale(tensors: _Tensors, scale: int, config: ModelConfig) -> tuple[Head, Postprocessing]:
    lengths = {"C": len(config.classes), "L": config.layer_maps}
    weight, bias = tensors.take(f"{scale}.weight", (*"CLD",), lengths), tensors.take(f"{scale}.bias", (*"CL",), lengths)
    lengths |= {"1+C": 1 + lengths["C"], "D+1": lengths["D"] + 1}
    after = Postprocessing(*(tensors.optional(kind, f"{scale}.", lengths) for kind in POSTPROCESSORS))
    if not config.weights_sha256 and _ends_blank(weight, after.prototypes, config):
        raise WslVizError(f"{tensors.path}: the model's weights are damaged: the file ends in zeros.")
    head = Head(weight, bias, config.scales[scale].pooling, config.pool_first, configured_task(config))
    return head.with_terms(*(tensors.optional(kind, f"{scale}.", lengths) for kind in TERMS)), after


def _ends_blank(weight: Tensor, prototypes: Prototypes | None, config: ModelConfig) -> bool:
    """Format 1 has no checksum, but a write that was cut short leaves zeros from some point to the end of the file."""
    if prototypes is None:
        return not weight[-1, -1].any() and not config.training.get("solver")  # an SVM may leave a class at zero
    # A class with no training image has no prototypes at all. Any other has them up to the largest M.
    shown = prototypes.centres[prototypes.centres.flatten(1).any(dim=1)]
    return not len(shown) or not shown[-1, -MAX_MAPS:].any()
