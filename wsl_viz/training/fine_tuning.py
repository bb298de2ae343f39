"""Training the backbone together with the head."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from wsl_viz.data.dataset import Sample
from wsl_viz.encoders.backbone import to_input
from wsl_viz.encoders.devices import using
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.encoders.feature_store import StoredEncodings, decode
from wsl_viz.encoders.networks import load_network
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.training.descent import descend
from wsl_viz.training.folds import Folds
from wsl_viz.training.images import try_decode
from wsl_viz.training.model_fit import score_held_out
from wsl_viz.training.objective import LazyEncodings
from wsl_viz.training.previews import Previews
from wsl_viz.training.run import Run
from wsl_viz.training.trainable import TrainableHead


def fine_tune(run: Run, folds: Folds, folder: Path) -> Head:
    """A head that learns from the last of `folds.subsets`. The leading process saves its tuned network in `folder`."""
    images, settings, [encoder], lost = run.images, run.settings, run.encoders, set()
    untuned = StoredEncodings(encoder, images.samples, run.progress)
    untuned.stores = False  # a few images are read, once, to standardise the features
    kept, network = folds.subsets[-1].tolist(), load_network(encoder.load().folder)
    trainable = TrainableHead(images.problem(untuned).part(kept), settings, network)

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

    def live(samples: Sequence[Sample]) -> LazyEncodings:
        """From a network that is still changing, so nothing is cached. They serve the curves and previews alone."""

        def encode(index: int) -> Encoding:
            photo = try_decode(samples[index])
            image = photo.pixels if photo else Image.new("RGB", (1, 1))
            size = encoder.input_size(*image.size)
            with torch.no_grad(), using(run.world.device):
                features = trainable.features([to_input(image, size)])[0].cpu()
            return Encoding(features, Grid(features.shape[0], features.shape[1], *image.size, network.window(*size)))

        return LazyEncodings(encode, range(len(samples)))

    steps = descend(
        trainable, lambda batch, epoch: [augmented(kept[place], epoch) for place in batch],
        settings.schedule(len(images.samples), images.task), run.world, run.progress, "Fine-tuning",
        run.checkpoints.path("Fine-tuning"),
    )  # fmt: skip
    if not run.world.leads:
        return [*steps][-1].heads[0]
    previews, problem = Previews(images, run.workdir), images.problem(live(images.samples))
    for epoch, loss, [head] in steps:
        if epoch:
            result = score_held_out(problem, [head, head], folds, settings.model_copy(update={"loss": None}))
            run.progress.record(epoch=epoch, scale=str(encoder), loss=loss, **result.headline)
        previews.write(epoch, head, live(previews.samples))
    with using(run.world.device):
        network.cpu().save(folder)
    return head


def augment(image: Image.Image, size: tuple[int, int], random: np.random.Generator) -> Tensor:
    """A flip, a change of brightness, and a crop mild enough that the labels still hold: uint8 [height, width, 3]."""
    extent = random.uniform(0.75, 1, 2) * image.size
    corner = random.uniform(0, 1, 2) * (image.size - extent)
    pixels = to_input(image.crop((*np.floor(corner), *np.ceil(corner + extent))), size)
    pixels = (pixels * random.uniform(0.8, 1.2)).clamp(max=255).to(torch.uint8)
    return pixels.flip(1) if random.random() < 0.5 else pixels
