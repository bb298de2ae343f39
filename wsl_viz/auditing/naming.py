"""Naming an audit's concepts by the classes of another model, such as one made from words."""

import numpy as np

from wsl_viz.auditing.concepts import Concepts
from wsl_viz.auditing.subject import Subject, as_cached
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.models.model import Model
from wsl_viz.progress import Progress

IMAGES = 2  # for each concept: those of its most typical regions
LEAST = 0.25  # of a concept's regions must show a class, for it to take that name


def concept_names(subject: Subject, concepts: Concepts, namer: Model, progress: Progress) -> dict[int, str]:
    """By id. Each region votes for its best class, if that is present there. A concept that none fits is left out."""
    namer, scale = as_cached(namer, subject.model.device), namer.config.default_scale
    images = sorted({image for concept in concepts.ids for image, _ in concepts.typical(concept)[:IMAGES]})
    encodings = StoredEncodings(namer.encoders[scale], [subject.images.samples[image] for image in images], progress)
    failed, votes = encodings.fill_if_it_fits(), np.zeros((1 + len(concepts.ids), 1 + len(namer.classes)))
    for place, image in enumerate(images):
        if place not in failed:
            encoding, grid = encodings[place], subject.encodings[image].grid
            under = encoding.grid.region_at(grid.centres(np.arange(grid.regions)))
            maps = namer.heads[scale].maps(encoding).flatten(1).numpy()[:, under]
            best = np.vstack([np.zeros(grid.regions), maps]).argmax(axis=0)
            np.add.at(votes, (concepts.members[image].ravel(), best), 1)
    named = (concept for concept in concepts.ids if votes[concept, 1:].max() > LEAST * votes[concept].sum())
    return {concept: namer.classes[int(votes[concept, 1:].argmax())] for concept in named}
