"""An audit: a model on a labelled set, and the corrections made to it so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from wsl_viz.auditing.answers import Answers, answers
from wsl_viz.auditing.concepts import Concepts
from wsl_viz.auditing.corrections import Correction, appended
from wsl_viz.auditing.duplicates import Duplicate, find_duplicates
from wsl_viz.auditing.images import AuditImages
from wsl_viz.auditing.keeping import labels_table
from wsl_viz.auditing.naming import concept_names
from wsl_viz.auditing.subject import Subject, as_cached, encoded
from wsl_viz.auditing.survey import Survey, survey
from wsl_viz.auditing.suspects import Suspect, find_suspects
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import from_encodings
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Immutable: a correction gives a new audit. An image is given by its index in `images`."""

    subject: Subject
    concepts: Concepts
    survey: Survey
    duplicates: Sequence[Duplicate]
    corrections: tuple[Correction, ...] = ()
    earlier: Self | None = None
    names: Mapping[int, str] | None = None  # of the concepts that `named` found one for, by id

    @classmethod
    def of(cls, subject: Subject, progress: Progress = SILENT) -> Self:
        """Audit a subject that is encoded already. `wsl_viz.audit` makes the subject too.

        Parameters
        ----------
        subject : Subject
            The model, the data, and their cached features.
        progress : Progress, optional
            Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

        Returns
        -------
        Audit
            With no correction.
        """
        model, images, scales = subject.model, subject.images, subject.scales
        concepts = Concepts.of(subject.grouping, subject.head, subject.encodings, images.examined, progress)
        found = survey(model, images, scales, concepts, progress)
        return cls(subject, concepts, found, find_duplicates(images, found.summaries[:, 0], progress))

    def __repr__(self) -> str:
        figures = ", ".join(f"{split} {value:.1f}" for split, value in self.survey.figures.items())
        corrected = ", corrected" if self.corrections else ""
        return f"Audit({self.name!r} on {self.images.dataset.name!r}{corrected}: {figures})"

    @property
    def name(self) -> str:
        """The original model's."""
        return self.subject.name

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed."""
        return [*self.subject.notes, *(self.subject.refit_notes(self.model) if self.corrections else ())]

    @property
    def model(self) -> Model:
        """The model, with the corrections made."""
        return self.survey.model

    @property
    def original(self) -> Model:
        """The model before any correction."""
        return self.subject.model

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
            Its maps and scores under `model`. `wsl_viz.Evidence.of` adds masks and pictures.
        """
        encodings = [encodings[image] for encodings in self.subject.scales]
        return from_encodings(self.model, self.model.read(self.images.samples[image].path), encodings)

    def corrected(self, *corrections: Correction, progress: Progress = SILENT) -> Self:
        """Refit the head under more corrections. Nothing is stored until `save_model`.

        Parameters
        ----------
        *corrections
            Any of Mute, Paint, Relabel and Exclude. The earlier ones still hold.
        progress : Progress, optional
            Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

        Returns
        -------
        Audit
            That of the refitted model.
        """
        made = appended(self.corrections, *corrections)
        return self if made == self.corrections else self.refitted(made, self.subject.refit(made, progress), progress)

    def refitted(self, corrections: tuple[Correction, ...], model: Model, progress: Progress = SILENT) -> Self:
        """As `corrected`, for a model that has been refitted elsewhere.

        Parameters
        ----------
        corrections : tuple
            All that it was refitted under.
        model : Model
            The refitted model.
        progress : Progress, optional
            Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

        Returns
        -------
        Audit
            That model's.
        """
        found = survey(model, self.subject.relabelled(corrections), self.subject.scales, self.concepts, progress)
        return replace(self, survey=found, corrections=corrections, earlier=self)

    def named(self, namer: Model, progress: Progress = SILENT) -> Self:
        """Give the concepts names.

        Parameters
        ----------
        namer : Model
            Its classes are the names to choose from. `from_words` makes one of any words.
        progress : Progress, optional
            Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

        Returns
        -------
        Audit
            With `names` filled in.
        """
        return replace(self, names=concept_names(self.subject, self.concepts, namer, progress))

    def undone(self) -> Self:
        """Take back the last call of `corrected`.

        Returns
        -------
        Audit
            The one before it, or this one if there was none.
        """
        return self.earlier or self

    def answers_of(self, other: Model, progress: Progress = SILENT) -> Answers:
        """Ask another model about the same images.

        Parameters
        ----------
        other : Model
            The model to ask.
        progress : Progress, optional
            Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

        Returns
        -------
        Answers
            Its `scores` [N, C], and its `figures`: accuracy or mAP by split.
        """
        scales, failed = encoded(other := as_cached(other, self.model.device), self.images, progress)
        if failed:
            raise WslVizError(f"{self.images.files[min(failed)]} has changed since the audit: run it again.")
        return answers(other, self.images, scales, progress)

    def save_model(self, name: str, progress: Progress = SILENT) -> Model:
        """Store the corrected model.

        Parameters
        ----------
        name : str
            The new model's, which must not be taken.
        progress : Progress, optional
            Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

        Returns
        -------
        Model
            The stored model, whose card lists the corrections.
        """
        return self.subject.save(self.model, self.corrections, name, progress)

    def labels_table(self) -> str:
        """List every image with its corrected label.

        Returns
        -------
        str
            A CSV table that `train` reads.
        """
        return labels_table(self.images)
