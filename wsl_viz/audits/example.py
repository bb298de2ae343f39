"""The built-in example: a head fitted to the beetles on first use, which learns their backgrounds."""

import threading
from dataclasses import replace

import numpy as np
from cachetools import LRUCache, cached

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.inputs import AuditInputs
from wsl_viz.data.beetles import BEETLES, SIDE, beetle_mask
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.splits import describe_training, training_split
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.models.model import Model
from wsl_viz.models.seen import SeenImages
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import home
from wsl_viz.training.fit import fit


@cached(LRUCache(1), key=lambda *_: home(), condition=threading.Condition())
def example_audit(progress: Progress = SILENT, /) -> Audit:
    """The audit of the example, which is computed once and shared."""
    return Audit.of(example_inputs(progress), progress)


def ground_concepts(audit: Audit) -> list[int]:
    """The concepts of the example that lie mostly off the beetles."""
    on_beetle = np.zeros(len(audit.concepts.ids) + 1)
    for image in audit.images.examined:
        inside = audit.survey.predictions[image].grid.downsample(beetle_mask(audit.images.samples[image].path))
        np.add.at(on_beetle, audit.concepts.members[image], (inside > 0.2) - 0.5)
    return [concept for concept in audit.concepts.ids if on_beetle[concept] < 0]


@cached(LRUCache(1), key=lambda *_: home(), condition=threading.Condition())
def example_inputs(progress: Progress = SILENT, /) -> AuditInputs:
    """The example's model and encoded images."""
    dataset, encoder = read_dataset(BEETLES, progress), Encoder(size=SIDE)
    training, validation = training_split(dataset)
    encoder.load(progress)
    encodings = StoredEncodings(encoder, [*training, *validation, *dataset.splits["test"]], progress)
    encodings.fill()
    head = fit(encodings.part(range(len(training))), [sample.labels[0] for sample in training], progress=progress)
    model = Model.of(encoder, head, dataset.classes, data=describe_training(dataset, len(training)))
    return AuditInputs.of(dataset, replace(model, seen=SeenImages.of(training, validation)), progress=progress)
