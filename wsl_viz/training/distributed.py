"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from wsl_viz.encoders.devices import named_device, pick_device
from wsl_viz.errors import WslVizError


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def whole_batch(self, own: Tensor, length: int) -> Tensor:
        """Rows rank, rank + size, ... of a batch [length, C] from every process, with a gradient for our own.

        Every process then computes the same loss, which a ranking loss needs.
        """
        if self.size == 1:
            return own
        rows = torch.arange(length, device=own.device)[self.rank :: self.size]
        mine = own.new_zeros(length, own.shape[1]).index_copy(0, rows, own[: len(rows)])
        everyone = mine.detach().clone()
        distributed.all_reduce(everyone)
        # DDP averages the processes' gradients, and these must add up.
        return everyone + self.size * (mine - mine.detach())


def member_device(wanted: str | None) -> torch.device:
    """The device for one of torchrun's processes: a card of its own, or the CPU."""
    chosen = pick_device(wanted)
    if chosen.type == "mps" and named_device(wanted):
        raise WslVizError("torchrun's processes cannot work together on MPS: run without torchrun, or on the CPU.")
    if chosen.type != "cuda":
        return torch.device("cpu")
    rank, cards = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
    if (processes := int(os.environ.get("LOCAL_WORLD_SIZE", rank + 1))) > cards:
        raise WslVizError(
            f"torchrun started {processes} processes here, and each needs a CUDA card of its own: "
            f"use --nproc-per-node {cards}, or --device cpu."
        )
    return torch.device("cuda", rank)


@contextmanager
def process_group(device: str | None) -> Iterator[DistributedContext]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield DistributedContext(pick_device(device))
        return
    chosen = member_device(device)
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    distributed.init_process_group("nccl" if chosen.type == "cuda" else "gloo", timeout=timedelta(hours=6))
    try:
        yield DistributedContext(chosen, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
