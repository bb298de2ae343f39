"""`audit` and `correct`, and the audit that they return: the core's, with its report as methods."""

from collections.abc import Iterable
from pathlib import Path

from wsl_viz.auditing import audit as core
from wsl_viz.auditing.corrections import Correction, Exclude, Mute, Paint, Relabel, appended
from wsl_viz.auditing.subject import Subject
from wsl_viz.data.dataset import Dataset
from wsl_viz.exports.audit_report import report_html, write_audit
from wsl_viz.models.catalog import check_new_name
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.progress import SILENT, Progress

__all__ = ["Audit", "Exclude", "Mute", "Paint", "Relabel", "audit", "correct"]


class Audit(core.Audit):
    """What a model learned from a labelled set, as `audit` gives it. Immutable: `corrected` gives a new one.

    An image is given by its index in `images.files`.

    Attributes
    ----------
    subject : Subject
        The original model, the data, and their cached features.
    concepts : Concepts
        The groups of regions that look alike. `concepts.ids` are what Mute takes.
    survey : Survey
        The model's answers. `survey.figures` is its accuracy or mAP by split, in per cent. `survey.plus[label, id]` is
        a concept's share of a class's h+, and `survey.minus` likewise of h-.
    duplicates : list of Duplicate
        Pairs that are one photograph twice: the images `first` and `second`, and their `likeness` up to 1.
    corrections : tuple
        Those made so far.
    earlier : Audit or None
        The audit before the last of them.
    names : dict or None
        A word for each concept that `named` found one for, by id.
    """

    def save(
        self, folder: str | Path, *, against: str | Path | Model | None = None, progress: Progress = SILENT
    ) -> None:
        """Write the files of `wsl-viz audit`, which docs/audit.md describes.

        Parameters
        ----------
        folder : str or Path
            Where report.html, images.csv and audit.json go. It is made if need be.
        against : str, Path or Model, optional
            A second model to set beside this one. After a correction, it is by default the original.
        progress : Progress, optional
            Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.
        """
        other = None if against is None else against if isinstance(against, Model) else load_model(against)
        write_audit(self, Path(folder), self.answers_of(other, progress) if other else None, progress)

    def to_html(self) -> str:
        """Make the report as one page.

        Returns
        -------
        str
            HTML that holds a copy of each image, and needs no network.
        """
        return report_html(self)


def audit(
    data: str | Path | Dataset,
    model: str | Path | Model,
    *,
    split: str | None = None,
    device: str | None = None,
    progress: Progress = SILENT,
) -> Audit:
    """Find what a model relies on in a labelled set, which labels look wrong, and which images are near-duplicates.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a zip, a table of labels, a COCO or YOLO file, an embedded set ("shapes", "faults" or "beetles"), or
        what `read_dataset` gave.
    model : str, Path or Model
        A model's name, its folder, or a loaded model.
    split : str, optional
        The one that concepts and suspects come from. By default the training split, its held-out part included. The
        other splits are scored and searched for duplicates.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, the best there is.
    progress : Progress, optional
        Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

    Returns
    -------
    Audit
        The findings, ready to be saved or corrected.
    """
    return Audit.of(Subject.of(data, model, split, progress, device=device), progress)


def correct(
    data: str | Path | Dataset,
    model: str | Path | Model,
    name: str,
    *,
    mute: Iterable[int] = (),
    corrections: Iterable[Correction] = (),
    split: str | None = None,
    device: str | None = None,
    progress: Progress = SILENT,
) -> Model:
    """Refit a model under some corrections, and store the result. The original stays as it is.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a zip, a table of labels, a COCO or YOLO file, an embedded set ("shapes", "faults" or "beetles"), or
        what `read_dataset` gave.
    model : str, Path or Model
        A model's name, its folder, or a loaded model.
    name : str
        The new model's, which must not be taken.
    mute : list of int, optional
        The ids of concepts that are not evidence, as the audit of the same data, split and model gives them.
    corrections : list, optional
        Any of Mute, Paint, Relabel and Exclude.
    split : str, optional
        The one to learn from, as for `audit`. Only it and the held-out images are encoded.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, the best there is.
    progress : Progress, optional
        Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.

    Returns
    -------
    Model
        The stored model, whose card lists the corrections.
    """
    check_new_name(name)
    made = appended((), *(Mute(concept=concept) for concept in mute), *corrections)
    subject = Subject.of(data, model, split, progress, device=device, others=False)
    return subject.save(subject.refit(made, progress), made, name, progress)
