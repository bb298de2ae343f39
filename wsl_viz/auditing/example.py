"""The embedded example: a head that is fitted to the beetles as it is needed, and learns their ground."""

import threading
from dataclasses import replace

import numpy as np
from cachetools import LRUCache, cached

from wsl_viz.auditing.audit import Audit
from wsl_viz.auditing.subject import Subject
from wsl_viz.data.beetles import BEETLES, SIDE, beetle_mask
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.splits import describe_training, training_split
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.models.model import Model
from wsl_viz.models.seen import SeenImages
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import home
from wsl_viz.training.fit import fit


@cached(LRUCache(1), key=lambda *_: home(), condition=threading.Condition())
def example_audit(progress: Progress = SILENT, /) -> Audit:
    """Made once, and shared by every caller."""
    return Audit.of(example_subject(progress), progress)


def ground_concepts(audit: Audit) -> list[int]:
    """The concepts of the example that lie mostly off the beetles."""
    on_beetle = np.zeros(len(audit.concepts.ids) + 1)
    for image in audit.images.examined:
        inside = audit.survey.looks[image].grid.downsample(beetle_mask(audit.images.samples[image].path))
        np.add.at(on_beetle, audit.concepts.members[image], (inside > 0.2) - 0.5)
    return [concept for concept in audit.concepts.ids if on_beetle[concept] < 0]


@cached(LRUCache(1), key=lambda *_: home(), condition=threading.Condition())
def example_subject(progress: Progress = SILENT, /) -> Subject:
    """The model and its images, for those who need no concepts."""
    dataset, encoder = read_dataset(BEETLES, progress), Encoder(size=SIDE, fast=True)
    training, validation = training_split(dataset)
    encoder.load(progress)
    encodings = StoredEncodings(encoder, [*training, *validation, *dataset.splits["test"]], progress)
    encodings.fill()
    head = fit(encodings.part(range(len(training))), [sample.labels[0] for sample in training], progress=progress)
    model = Model.of(encoder, head, dataset.classes, data=describe_training(dataset, len(training)))
    return Subject.of(dataset, replace(model, seen=SeenImages.of(training, validation)), progress=progress)
