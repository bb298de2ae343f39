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
from wsl_viz.training.losses import LOSS_FUNCTIONS
from wsl_viz.training.problem import Problem, Step
from wsl_viz.training.settings import Schedule
from wsl_viz.training.team import Team
from wsl_viz.training.trainable import TrainableHead

WEIGHT_DECAY = 0.05
SMOOTHNESS = 0.25  # the price on the roughness of a present class's map; alternation.py says why there is one
BACKBONE_RATE = 0.005  # of the head's learning rate
BLANK_SIDE = 224


def descend(
    trainable: TrainableHead,
    inputs: Callable[[Sequence[int], int], Sequence[Tensor | None]],
    problem: Problem,
    schedule: Schedule,
    team: Team,
    progress: Progress,
    stage: str,
    checkpoint: Path | None = None,
) -> Iterator[Step]:
    """Train on `inputs(batch of indices, epoch)`, where None is an image that can no longer be read.

    Batches depend on the seed and the epoch alone, so resuming or adding processes does not change the result.
    A run that had already ended gives one step, numbered 0.
    """
    with using(team.device):
        trainable.to(team.device).train()
    groups: list[dict[str, Any]] = [{"params": [trainable.weight]}, {"params": [trainable.bias], "weight_decay": 0}]
    if trainable.network is not None:
        groups.append({"params": trainable.network.parameters(), "lr": schedule.learning_rate * BACKBONE_RATE})
    optimiser = torch.optim.AdamW(groups, schedule.learning_rate, weight_decay=WEIGHT_DECAY)
    batches = math.ceil(len(problem) / schedule.batch_size)
    steps = batches * schedule.epochs
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    scaler = torch.amp.GradScaler(enabled=team.device.type == "cuda" and trainable.network is not None)
    parts: dict[str, Any] = {"classifier": trainable, "optimiser": optimiser, "rates": rates, "scaler": scaler}
    first = restore(checkpoint, parts, progress)
    # With joined layers, the blocks after the last of them take no part.
    module = (
        DistributedDataParallel(trainable, find_unused_parameters=bool(trainable.layers))
        if team.size > 1
        else trainable
    )

    def learn(batch: np.ndarray, epoch: int) -> float:
        own = inputs(batch[team.rank :: team.size].tolist() or [batch[0]], epoch)  # every process must take part
        blank = torch.zeros(BLANK_SIDE, BLANK_SIDE, 3, dtype=torch.uint8)
        read = torch.tensor([[one is not None] for one in own], device=team.device)
        outputs = module([blank if one is None else one for one in own])
        scores, roughness = (team.whole_batch(part * read, len(batch)) for part in outputs)
        truth = torch.from_numpy(problem.targets[batch]).to(team.device)
        # Cross-entropy is a mean over images; the others are means over classes too.
        penalty = (roughness * (truth > 0)).mean() * (truth.shape[1] if schedule.loss == "cross-entropy" else 1)
        loss = LOSS_FUNCTIONS[schedule.loss](scores, truth, problem.importance[batch].to(team.device))
        loss = loss + SMOOTHNESS * penalty
        if problem.price:
            head = trainable.head()
            loss = loss + problem.price(head.weight.mean(dim=1), head.bias.mean(dim=1))
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        rates.step()
        return loss.item()

    if first >= schedule.epochs:
        yield Step(0, 0.0, trainable.trained_head())
    for epoch in range(first, schedule.epochs):
        order, total = np.random.default_rng([schedule.seed, epoch]).permutation(len(problem)), 0.0
        for number, batch in enumerate(np.array_split(order, batches)):
            try:
                with using(team.device):
                    total += learn(batch, epoch)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                raise WslVizError(
                    f"The {team.device} device is out of memory with batches of {schedule.batch_size}: use a smaller "
                    "batch size or a smaller size."
                ) from error
            progress.step(stage, epoch * batches + number + 1, steps)
        if not math.isfinite(total):
            raise WslVizError("Training diverged: use a lower learning rate.")
        yield Step(epoch + 1, total / batches, trainable.trained_head())
        if checkpoint and team.leads:
            save_checkpoint(checkpoint, epoch + 1, parts)
