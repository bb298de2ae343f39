"""An audit: a model on a labelled set, and the corrections made to it so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from wsl_viz.audits.concepts import Concepts
from wsl_viz.audits.corrected_model import refit_notes, save_refitted
from wsl_viz.audits.corrections import Correction, appended
from wsl_viz.audits.duplicates import Duplicate, find_duplicates
from wsl_viz.audits.images import AuditImages
from wsl_viz.audits.inputs import AuditInputs, encoded, with_cached_features
from wsl_viz.audits.predictions import Predictions, answers
from wsl_viz.audits.refit import refit
from wsl_viz.audits.survey import Survey, survey
from wsl_viz.audits.suspects import Suspect, find_suspects
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.bag_evidence import explain_sample
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress

NAMING_IMAGES = 2  # for each concept: those of its most typical regions
NAMING_SHARE = 0.25  # of a concept's regions must show a class, for it to take that name


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The findings on one data set. It is immutable, and refers to an image by its index in `images`."""

    inputs: AuditInputs
    concepts: Concepts
    survey: Survey
    duplicates: Sequence[Duplicate]
    corrections: tuple[Correction, ...] = ()
    earlier: Self | None = None
    names: Mapping[int, str] | None = None  # of the concepts that `named` found one for, by id

    @classmethod
    def of(cls, inputs: AuditInputs, progress: Progress = SILENT) -> Self:
        """Audit images that are encoded already. `wsl_viz.audit` encodes them too.

        Parameters
        ----------
        inputs : AuditInputs
            The model, the data, and their cached features.
        progress : Progress, optional
            Receives progress reports and warnings. By default nothing is shown.

        Returns
        -------
        Audit
            With no correction.
        """
        model, images, scales = inputs.model, inputs.images, inputs.scales
        concepts = Concepts.of(inputs.clusters, inputs.head, inputs.encodings, images.examined, progress)
        found = survey(model, images, scales, concepts, progress)
        return cls(inputs, concepts, found, find_duplicates(images, found.summaries[:, 0], progress))

    def __repr__(self) -> str:
        figures = ", ".join(f"{split} {value:.1f}" for split, value in self.survey.figures.items())
        corrected = ", corrected" if self.corrections else ""
        return f"Audit({self.name!r} on {self.images.dataset.name!r}{corrected}: {figures})"

    @property
    def name(self) -> str:
        """The original model's."""
        return self.inputs.name

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed."""
        return [*self.inputs.notes, *(refit_notes(self.inputs, self.model) if self.corrections else ())]

    @property
    def model(self) -> Model:
        """The model, with the corrections made."""
        return self.survey.model

    @property
    def original(self) -> Model:
        """The model before any correction."""
        return self.inputs.model

    @property
    def images(self) -> AuditImages:
        """The images of every split, with the corrections made. `images.files` names them."""
        return self.survey.images

    @property
    def first(self) -> Self:
        """The audit before any correction."""
        return self if self.earlier is None else self.earlier.first

    @cached_property
    def suspects(self) -> list[Suspect]:
        """Every image of the examined split, the most suspect first: its `image`, `suggested` labels and `doubt`."""
        return find_suspects(self.images, self.survey.summaries)

    def evidence(self, image: int) -> Evidence:
        """Explain one of the images, from its cached features.

        Parameters
        ----------
        image : int
            Its index in `images.files`.

        Returns
        -------
        wsl_viz.evidence.evidence.Evidence
            Its maps and scores under `model`, or those of a bag's best image.
            `wsl_viz.Evidence.of` adds masks and pictures.
        """
        return explain_sample(self.model, self.images.samples[image], [one[image] for one in self.inputs.scales])[0]

    def corrected(self, *corrections: Correction, progress: Progress = SILENT) -> Self:
        """Refit the head under more corrections. Nothing is stored until `save_model`.

        Parameters
        ----------
        *corrections
            Any of Mute, Paint, Relabel and Exclude. The earlier ones still hold.
        progress : Progress, optional
            Receives progress reports and warnings. By default nothing is shown.

        Returns
        -------
        Audit
            The audit of the refitted model.
        """
        made = appended(self.corrections, *corrections)
        return self if made == self.corrections else self.refitted(made, refit(self.inputs, made, progress), progress)

    def refitted(self, corrections: tuple[Correction, ...], model: Model, progress: Progress = SILENT) -> Self:
        """The same as `corrected`, but with a model that is already refitted.

        Parameters
        ----------
        corrections : tuple
            All the corrections that it was refitted with.
        model : Model
            The refitted model.
        progress : Progress, optional
            Receives progress reports and warnings. By default nothing is shown.

        Returns
        -------
        Audit
            That model's.
        """
        found = survey(model, self.inputs.images.corrected(corrections), self.inputs.scales, self.concepts, progress)
        return replace(self, survey=found, corrections=corrections, earlier=self)

    def named(self, namer: Model, progress: Progress = SILENT) -> Self:
        """Give the concepts names.

        Parameters
        ----------
        namer : Model
            A model whose classes are the names to choose from, such as one from `from_words`.
        progress : Progress, optional
            Receives progress reports and warnings. By default nothing is shown.

        Returns
        -------
        Audit
            With `names` filled in.
        """
        return replace(self, names=concept_names(self.inputs, self.concepts, namer, progress))

    def undone(self) -> Self:
        """Take back the last call of `corrected`.

        Returns
        -------
        Audit
            The one before it, or this one if there was none.
        """
        return self.earlier or self

    def answers_of(self, other: Model, progress: Progress = SILENT) -> Predictions:
        """Run another model on the same images.

        Parameters
        ----------
        other : Model
            The model to run.
        progress : Progress, optional
            Receives progress reports and warnings. By default nothing is shown.

        Returns
        -------
        Predictions
            Its `scores` [N, C], and its `figures`: accuracy or mAP by split.
        """
        scales, failed = encoded(other := with_cached_features(other, self.model.device), self.images.samples, progress)
        if failed:
            raise WslVizError(f"{self.images.files[min(failed)]} has changed since the audit: run it again.")
        return answers(other, self.images, scales, progress)

    def save_model(self, name: str, progress: Progress = SILENT) -> Model:
        """Store the corrected model.

        Parameters
        ----------
        name : str
            The new model's name, which must not be in use.
        progress : Progress, optional
            Receives progress reports and warnings. By default nothing is shown.

        Returns
        -------
        Model
            The stored model, whose card lists the corrections.
        """
        return save_refitted(self.inputs, self.model, self.corrections, name, progress)

    def labels_table(self) -> str:
        """List every image with its corrected label.

        Returns
        -------
        str
            A CSV table that `train` reads.
        """
        return self.images.labels_table()


def concept_names(inputs: AuditInputs, concepts: Concepts, namer: Model, progress: Progress) -> dict[int, str]:
    """Name concepts by a majority vote of their regions, among `namer`'s classes. A concept may get no name."""
    namer, scale = with_cached_features(namer, inputs.model.device), namer.config.default_scale
    images = {}  # by a sample and the image's number in it: its grid and its first region
    for image, region in (place for concept in concepts.ids for place in concepts.typical(concept)[:NAMING_IMAGES]):
        member, grid, own = inputs.encodings[image].layout.locate(region)
        images[image, member] = grid, region - own
    samples = [inputs.images.samples[image].images[member] for image, member in images]
    encodings = StoredEncodings(namer.encoders[scale], samples, progress)
    failed, votes = encodings.fill_if_it_fits(), np.zeros((1 + len(concepts.ids), 1 + len(namer.classes)))
    for place, ((image, _), (grid, first)) in enumerate(images.items()):
        if place not in failed:
            encoding = encodings[place]
            under = encoding.grid.region_at(grid.centres(np.arange(grid.regions)))
            maps = namer.heads[scale].maps(encoding).flatten(1).numpy()[:, under]
            best = np.vstack([np.zeros(grid.regions), maps]).argmax(axis=0)
            np.add.at(votes, (concepts.members[image].ravel()[first : first + grid.regions], best), 1)
    named = (concept for concept in concepts.ids if votes[concept, 1:].max() > NAMING_SHARE * votes[concept].sum())
    return {concept: namer.classes[int(votes[concept, 1:].argmax())] for concept in named}
