"""The gradient-descent loop, for a head on cached features and for fine-tuning alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from wsl_viz.encoders.devices import using
from wsl_viz.errors import WslVizError, is_out_of_memory
from wsl_viz.progress import Progress
from wsl_viz.training.checkpoints import restore, save_checkpoint
from wsl_viz.training.distributed import DistributedContext
from wsl_viz.training.objective import Step
from wsl_viz.training.settings import Schedule
from wsl_viz.training.trainable import TrainableHead

WARMUP = 0.5  # the share of the steps over which the smoothness term is brought in
BACKBONE_DECAY = 0.05
BACKBONE_RATE = 0.005  # of the head's learning rate
BLANK_SIDE = 224


def descend(
    trainable: TrainableHead,
    inputs: Callable[[Sequence[int], int], Sequence[Tensor | None]],
    schedule: Schedule,
    world: DistributedContext,
    progress: Progress,
    stage: str,
    checkpoint: Path | None = None,
) -> Iterator[Step]:
    """Train on `inputs(batch of indices, epoch)`, where None is an image that can no longer be read.

    Batches depend on the seed and the epoch alone, so resuming or adding processes does not change the result.
    A run that had already ended gives one step, numbered 0.
    """
    with using(world.device):
        trainable.to(world.device).train()
    groups: list[dict[str, Any]] = [
        {"params": [layer], "weight_decay": 0} for layer in (trainable.weight, trainable.bias)
    ]
    if trainable.network is not None:
        groups.append({"params": trainable.network.parameters(), "lr": schedule.learning_rate * BACKBONE_RATE})
    optimiser = torch.optim.AdamW(groups, schedule.learning_rate, weight_decay=BACKBONE_DECAY)
    count = len(trainable.objective.targets)
    batches = math.ceil(count / schedule.batch_size)
    steps = batches * schedule.epochs
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    scaler = torch.amp.GradScaler(enabled=world.device.type == "cuda" and trainable.network is not None)
    parts: dict[str, Any] = {"classifier": trainable, "optimiser": optimiser, "rates": rates, "scaler": scaler}
    first = restore(checkpoint, parts, progress)
    # With joined layers, the blocks after the last of them take no part.
    module = (
        DistributedDataParallel(trainable, find_unused_parameters=bool(trainable.layers))
        if world.size > 1
        else trainable
    )

    def learn(batch: np.ndarray, epoch: int) -> float:
        own = inputs(batch[world.rank :: world.size].tolist() or [batch[0]], epoch)  # every process must take part
        blank = torch.zeros(BLANK_SIDE, BLANK_SIDE, 3, dtype=torch.uint8)
        read = torch.tensor([[one is not None] for one in own])
        scores = module([blank if one is None else one for one in own]) * read
        scores, head = world.whole_batch(scores.to(world.device), len(batch)).cpu(), trainable.head()
        warmup = 1 if trainable.warm else min(1, rates.last_epoch / (WARMUP * steps))
        loss = trainable.objective(scores, head.weight.mean(dim=1), head.bias.mean(dim=1), batch, warmup).to(
            world.device
        )
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        rates.step()
        return loss.item()

    if first >= schedule.epochs:
        yield Step(0, 0.0, [trainable.trained_head()])
    for epoch in range(first, schedule.epochs):
        order, total = np.random.default_rng([schedule.seed, epoch]).permutation(count), 0.0
        for number, batch in enumerate(np.array_split(order, batches)):
            try:
                with using(world.device):
                    total += learn(batch, epoch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                raise WslVizError(
                    f"The {world.device} device is out of memory with batches of {schedule.batch_size}: use a smaller "
                    "batch size or a smaller size."
                ) from error
            progress.step(stage, epoch * batches + number + 1, steps)
        if not math.isfinite(total):
            raise WslVizError("Training diverged: use a lower learning rate.")
        yield Step(epoch + 1, total / batches, [trainable.trained_head()])
        if checkpoint and world.leads:
            save_checkpoint(checkpoint, epoch + 1, parts)
