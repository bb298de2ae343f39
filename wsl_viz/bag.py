"""A head's input: instance features, with a layout that gives their positions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from wsl_viz.layouts import Layout, Stack, Unplaced

BLOCK = 2048  # regions


@dataclass(frozen=True, eq=False)
class Bag:
    features: Tensor = field(repr=False)  # [*layout.shape, D]. In float16 they may map a file, and be very many
    layout: Layout

    @staticmethod
    def of(features: Tensor) -> "Bag":
        """From features [N, D] that have no place."""
        return Bag(features, Unplaced(features.shape[0]))

    @staticmethod
    def stack(bags: Sequence["Bag"]) -> "Bag":
        """One bag of all the regions of several images or frames."""
        return Bag(torch.cat([bag.features.flatten(0, -2) for bag in bags]), Stack(tuple(bag.layout for bag in bags)))

    @property
    def regions(self) -> Tensor:
        """float32 [N, D], in the order of the layout's region numbers."""
        return self.features.flatten(0, -2).float()

    @property
    def mean(self) -> Tensor:
        """float32 [D]."""
        return torch.stack([block.sum(dim=0) for block in self.blocks()]).sum(dim=0) / self.layout.regions

    def blocks(self) -> Iterator[Tensor]:
        """`regions`, a few thousand at a time, which bounds the memory that a large bag takes."""
        regions = self.features.flatten(0, -2)
        return (block.float() for block in ([regions] if torch.compiler.is_compiling() else regions.split(BLOCK)))

    def each(self, measure: Callable[[Tensor], Tensor]) -> Tensor:
        """Apply a function from features [n, D] to values [n, ...] to all the regions."""
        if self.features.dtype == torch.float32 or self.layout.regions <= BLOCK:
            return measure(self.regions)
        # Results go straight into one tensor. In a list, each would stop a block's memory from being used again.
        for number, block in enumerate(self.blocks()):
            values = measure(block)
            if not number:
                whole = values.new_empty(self.layout.regions, *values.shape[1:])
            whole[number * BLOCK : (number + 1) * BLOCK] = values
            del values
        return whole
