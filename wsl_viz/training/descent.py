"""The gradient-descent loop, for a head on cached features and for fine-tuning alike."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.storage import replacing
from wsl_viz.training.classifier import Classifier
from wsl_viz.training.losses import LOSS_FUNCTIONS
from wsl_viz.training.team import Team

WEIGHT_DECAY = 0.05
# A transformer's background tokens carry scraps of the whole image, and a head that reads them peaks in empty sky.
# Such maps are speckled, so a small price on the roughness of a present class's map keeps peaks on the object.
SMOOTHNESS = 0.25
BACKBONE_RATE = 0.005  # of the head's learning rate
CHECKPOINT_FORMAT = 1


@dataclass(frozen=True)
class Schedule:
    loss: str
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int


def descend(
    classifier: Classifier,
    inputs: Callable[[Sequence[int], int], Tensor],
    indices: Sequence[int],
    targets: Tensor,
    schedule: Schedule,
    team: Team,
    progress: Progress,
    stage: str,
    checkpoint: Path | None = None,
) -> Iterator[tuple[int, float]]:
    """Train on `inputs(batch of indices, epoch)`, yielding (epoch, mean loss) as each epoch ends.

    Batches depend on the seed and the epoch alone, so resuming or adding processes does not change the result.
    """
    classifier.to(team.device).train()
    groups: list[dict[str, Any]] = [{"params": [classifier.weight]}, {"params": [classifier.bias], "weight_decay": 0}]
    if classifier.network is not None:
        groups.append({"params": classifier.network.parameters(), "lr": schedule.learning_rate * BACKBONE_RATE})
    optimiser = torch.optim.AdamW(groups, schedule.learning_rate, weight_decay=WEIGHT_DECAY)
    batches = math.ceil(len(indices) / schedule.batch_size)
    steps = batches * schedule.epochs
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (0.05 * steps), 1 - step / steps)
    )
    scaler = torch.amp.GradScaler(enabled=team.device.type == "cuda" and classifier.network is not None)
    parts: dict[str, Any] = {"classifier": classifier, "optimiser": optimiser, "rates": rates, "scaler": scaler}
    first = _restore(checkpoint, parts, progress)
    module = DistributedDataParallel(classifier) if team.size > 1 else classifier

    for epoch in range(first, schedule.epochs):
        order, total = np.random.default_rng([schedule.seed, epoch]).permutation(indices), 0.0
        for number, batch in enumerate(np.array_split(order, batches)):
            own = batch[team.rank :: team.size].tolist() or [batch[0]]  # every process must take part in a step
            scores, roughness = team.whole_batch(module(inputs(own, epoch).to(team.device)), len(batch)).chunk(2, dim=1)
            truth = targets[batch].to(team.device)
            # Cross-entropy is a mean over images; the others are means over classes too.
            penalty = (roughness * (truth > 0)).mean() * (truth.shape[1] if schedule.loss == "cross-entropy" else 1)
            loss = LOSS_FUNCTIONS[schedule.loss](scores, truth) + SMOOTHNESS * penalty
            optimiser.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimiser)
            scaler.update()
            rates.step()
            total += loss.item()
            progress.step(stage, epoch * batches + number + 1, steps)
        if not math.isfinite(total):
            raise WslVizError("Training diverged: use a lower learning rate.")
        yield epoch + 1, total / batches
        if checkpoint and team.leads:
            state = {name: part.state_dict() for name, part in parts.items()}
            content = io.BytesIO()  # writing to a file itself, torch hides a full disk behind a RuntimeError
            torch.save({"format": CHECKPOINT_FORMAT, "epoch": epoch + 1, **state}, content)
            with replacing(checkpoint) as temporary:
                temporary.write_bytes(content.getbuffer())


def _restore(checkpoint: Path | None, parts: dict[str, Any], progress: Progress) -> int:
    """Load the last checkpoint, if there is one, and return how many epochs it had finished."""
    if checkpoint is None or not checkpoint.exists():
        return 0
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except Exception:  # torch raises whatever its zip and pickle readers do
        progress.warn(f"The checkpoint {checkpoint.name} is damaged, so this stage starts again.")
        return 0
    if state.get("format") != CHECKPOINT_FORMAT:
        progress.warn(f"The checkpoint {checkpoint.name} is from another version, so this stage starts again.")
        return 0
    for name, part in parts.items():
        part.load_state_dict(state[name])
    return int(state["epoch"])
