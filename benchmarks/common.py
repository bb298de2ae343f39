"""What the benchmarks share: a stopwatch, the stock forward pass that ratios are taken against, and tables."""

import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor

from wsl_viz.data.dataset import Sample
from wsl_viz.data.images import is_image, read_photo
from wsl_viz.encoders.backbone import to_input
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.encoders.hub import backbone_folder
from wsl_viz.encoders.network import Network
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.models.model import Model

SIZE = 448


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def race(
    entries: Mapping[str, Callable[[], object]], rounds: int, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """Each entry's median time after a warm-up. They take turns, so that a drift of the machine slows all alike."""
    times = [[seconds(work, clock) for work in entries.values()] for _ in range(1 + rounds)]
    return {name: statistics.median(taken[1:]) for name, taken in zip(entries, zip(*times, strict=True), strict=True)}


def images_in(folder: Path, count: int) -> list[Path]:
    return [path for path in sorted(folder.iterdir())[:count] if is_image(path)]


def stock_resnet() -> Any:
    """The `imagenet` model's weights, as timm loads them."""
    network = timm.create_model("resnet50").eval()
    network.load_state_dict(load_file(backbone_folder("resnet50") / "model.safetensors"))
    return network


def stock_input(path: Path) -> Tensor:
    pixels = to_input(read_photo(path).pixels, (SIZE, SIZE))[None] / 255
    return ((pixels - torch.tensor(Network.mean)) / torch.tensor(Network.deviation)).permute(0, 3, 1, 2).contiguous()


@torch.no_grad()
def forward(network: Callable[[Tensor], Any], batch: Tensor) -> Any:
    return network(batch)


def explained(model: Model, samples: Sequence[Sample]) -> Iterator[tuple[Sample, Evidence]]:
    """Each sample with its evidence, through the feature cache."""
    encodings = StoredEncodings(replace(model.encoders[0], rounded=True), samples)
    for sample, encoding in zip(samples, encodings, strict=True):
        yield sample, from_encodings(model, read_photo(sample.path), [encoding])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
    print()
