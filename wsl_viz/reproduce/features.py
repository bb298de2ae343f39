"""The frozen features that the experiments on images share."""

from collections.abc import Sequence
from pathlib import Path

from wsl_viz.data.dataset import Sample
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.progress import Progress
from wsl_viz.reproduce.experiments import Options
from wsl_viz.reproduce.fits import digest


def square_encoder(options: Options, backbone: str, size: int, progress: Progress) -> Encoder:
    """The thesis warps every image to a square. `backbone` and `size` are the experiment's defaults."""
    name = canonical_name(options.backbone or backbone)
    network = Encoder(name, options.size or size, device=options.device).load(progress).network
    return Encoder(name, network.usable_size(options.size or size), keep_aspect=False, device=options.device)


def encoded(encoder: Encoder, samples: Sequence[Sample], progress: Progress) -> StoredEncodings:
    """Of the images that can be decoded. The others are named in warnings."""
    failed = (encodings := StoredEncodings(encoder, samples, progress)).fill()
    return encodings.part([index for index in range(len(encodings)) if index not in failed])


def contents(encodings: StoredEncodings) -> str:
    """A digest of the images, their labels and the encoder, wherever the files are."""
    labels = [(sample.labels, sample.ignored, sample.boxes) for sample in encodings.samples]
    return digest([entry.name for entry in encodings.entries], labels)


def network_name(encoder: Encoder) -> str:
    return Path(encoder.backbone).name
