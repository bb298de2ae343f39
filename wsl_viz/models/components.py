"""The base of a model's optional parts. Each declares its tensors once, and is stored, checked and subset from that."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor


class Stored(NamedTuple):
    key: str  # in weights.safetensors, after the scale's number
    shape: tuple[str, ...]  # C is the classes and D the features. Any other letter must agree within the component
    dtype: torch.dtype
    optional: bool  # it may be None, and is then not stored


def stored(key: str, shape: str, dtype: torch.dtype = torch.float32, **options: Any) -> Any:
    """A dataclass field for a tensor, with a shape such as "C D"."""
    declared = Stored(key, tuple(shape.split()), dtype, "default" in options)
    return field(repr=False, metadata={"stored": declared}, **options)


@dataclass(frozen=True, eq=False)
class Component:
    @classmethod
    def declared(cls) -> Mapping[str, Stored]:
        return {one.name: one.metadata["stored"] for one in fields(cls) if one.metadata}

    def tensors(self) -> dict[str, Tensor]:
        """The tensors by key, in the dtypes that they are stored in."""
        values = {one: getattr(self, name) for name, one in self.declared().items()}
        return {one.key: value.to(one.dtype) for one, value in values.items() if value is not None}

    def only(self, labels: list[int]) -> Self:
        """The component of a model that knows only these classes."""
        by_class = (name for name, one in self.declared().items() if one.shape[0] == "C")
        return replace(self, **{name: getattr(self, name)[labels] for name in by_class})
