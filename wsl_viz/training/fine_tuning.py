"""Training the backbone together with the head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wsl_viz.data.dataset import Sample
from wsl_viz.encoders.backbone import to_input
from wsl_viz.encoders.devices import using
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.networks import load_network
from wsl_viz.encoders.stored import StoredEncodings, decode
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.training.descent import descend
from wsl_viz.training.images import photo_if_sound
from wsl_viz.training.problem import Problem
from wsl_viz.training.run import Run
from wsl_viz.training.trainable import TrainableHead
from wsl_viz.training.watching import Watcher


def fine_tune(run: Run, encoder: Encoder, folder: Path) -> Head:
    """A new head. The leading process saves its tuned network in `folder`.

    A twin would double a long run, so the images that calibrate the head are simply not trained on.
    """
    images, settings, lost = run.images, run.settings, set()
    untuned = StoredEncodings(encoder, images.samples, run.progress)
    untuned.stores = False  # a few images are read, once, to standardise the features
    kept, network = images.calibration_split[0], load_network(encoder.load().folder)
    problem = images.problem(untuned).part(kept)
    trainable = TrainableHead(problem, settings, network=network)

    def augmented(index: int, epoch: int) -> Tensor | None:
        try:
            photo = decode(images.samples[index])
        except WslVizError as error:
            if index not in lost:
                lost.add(index)
                run.progress.warn(f"Skipped {error}")
            return None
        size = encoder.input_size(photo.width, photo.height)
        return augment(photo.pixels, size, np.random.default_rng([settings.seed, epoch, index]))

    steps = descend(
        trainable, lambda batch, epoch: [augmented(kept[place], epoch) for place in batch], problem,
        settings.schedule(len(images.training), problem.multi_label), run.team, run.progress, "Fine-tuning",
        run.checkpoints.path("Fine-tuning"),
    )  # fmt: skip
    if not run.team.leads:
        return [*steps][-1].head
    live = _LiveEncodings(images.validation, encoder, trainable)
    validation = Problem(live, images.targets[images.scored], problem.multi_label)
    head = Watcher(images, run.progress, run.workdir).follow(steps, validation, str(encoder))
    with using(run.team.device):
        network.cpu().save(folder)
    return head


def augment(image: Image.Image, size: tuple[int, int], random: np.random.Generator) -> Tensor:
    """A flip, a change of brightness, and a crop mild enough that the labels still hold: uint8 [height, width, 3]."""
    extent = random.uniform(0.75, 1, 2) * image.size
    corner = random.uniform(0, 1, 2) * (image.size - extent)
    pixels = to_input(image.crop((*np.floor(corner), *np.ceil(corner + extent))), size)
    pixels = (pixels * random.uniform(0.8, 1.2)).clamp(max=255).to(torch.uint8)
    return pixels.flip(1) if random.random() < 0.5 else pixels


@dataclass(frozen=True)
class _LiveEncodings:
    """From a network that is still changing, so nothing is cached. They serve the curves and previews alone."""

    samples: Sequence[Sample]
    encoder: Encoder
    trainable: TrainableHead

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Encoding]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Encoding:
        photo = photo_if_sound(self.samples[index])
        image = photo.pixels if photo else Image.new("RGB", (1, 1))
        size = self.encoder.input_size(*image.size)
        with torch.no_grad(), using(self.trainable.mean.device):
            features = self.trainable.features([to_input(image, size)])[0].cpu()
        window = self.encoder.load().network.window(*size)
        return Encoding(features, Grid(features.shape[0], features.shape[1], *image.size, window))
