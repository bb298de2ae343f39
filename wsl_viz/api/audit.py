"""`audit` and `correct`, and the audit that they return: the core's, with its report as methods."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wsl_viz.audits import audit as core
from wsl_viz.audits.corrected_model import save_refitted
from wsl_viz.audits.corrections import Correction, Exclude, Mute, Paint, Relabel, appended
from wsl_viz.audits.inputs import AuditInputs, with_cached_features
from wsl_viz.audits.refit import refit
from wsl_viz.data.dataset import Dataset
from wsl_viz.exports.audit_report import SUMMARISED, ResidualAudit, report_html, write_audit
from wsl_viz.models.card import SCORE_TITLES
from wsl_viz.models.catalog import check_new_name
from wsl_viz.models.model import Model
from wsl_viz.models.store import as_model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import saving_files

__all__ = ["Audit", "Exclude", "Mute", "Paint", "Relabel", "audit", "correct"]


class Audit(core.Audit):
    """What a model learned from a labelled set, as `audit` gives it. Immutable: `corrected` gives a new one.

    An image is given by its index in `images.files`.

    Attributes
    ----------
    inputs : AuditInputs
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
            Where report.html, images.csv and audit.json go. It is made if need be. A file of yours in their way is
            moved aside.
        against : str, Path or Model, optional
            A second model to set beside this one. After a correction, it is by default the original.
        progress : Progress, optional
            Receives progress reports and warnings. By default nothing is shown.
        """
        other = None if against is None else self.answers_of(as_model(against), progress)
        with saving_files(Path(folder)) as draft:
            write_audit(self, draft, other, progress)

    @property
    def summary(self) -> str:
        """The main findings in a few lines, as `wsl-viz audit` prints them."""
        survey = self.survey
        figures = ", ".join(f"{name} {value:.1f}" for name, value in survey.figures.items())
        lines = [f"{SCORE_TITLES[survey.figure]}: {figures}"]
        for label in survey.shown_classes[:SUMMARISED]:
            leading = (f"{share:.0%} concept {concept}" for concept, share in survey.leading(survey.plus[label])[:3])
            lines.append(f"Evidence for {self.model.classes[label]}: {', '.join(leading)}")
        if self.names is not None:
            names = ", ".join(f"{concept} {name}" for concept, name in self.names.items())
            lines.append(f"Concepts that fit a word: {names or 'none'}")
        doubted = f"{sum(suspect.doubt > 0.5 for suspect in self.suspects):,} of {len(self.suspects):,}"
        return "\n".join([*lines, f"Suspect labels: {doubted}. Near-duplicate pairs: {len(self.duplicates):,}."])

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
) -> Any:
    """Find what a model relies on in a labelled set, which labels look wrong, and which images are near-duplicates.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a zip, a table of labels, a COCO or YOLO file, the name of a built-in data set such as "shapes",
        or the result of `read_dataset`.
    model : str, Path or Model
        A model's name, its folder, or a loaded model.
    split : str, optional
        The split to find concepts and suspects in. By default, the training split with its held-out part. The
        other splits are scored and searched for duplicates.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, a GPU if there is one.
    progress : Progress, optional
        Receives progress reports and warnings. By default nothing is shown.

    Returns
    -------
    Audit or ResidualAudit
        The findings, ready to be saved or corrected. For a model of numbers they are its `suspects` alone.
    """
    model = as_model(model)
    if model.task.numeric:
        return ResidualAudit.of(data, with_cached_features(model, device), split, progress)
    return Audit.of(AuditInputs.of(data, model, split, progress, device=device), progress)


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
        A folder, a zip, a table of labels, a COCO or YOLO file, the name of a built-in data set such as "shapes",
        or the result of `read_dataset`.
    model : str, Path or Model
        A model's name, its folder, or a loaded model.
    name : str
        The new model's name, which must not be in use.
    mute : list of int, optional
        The ids of the concepts to ignore, from the audit of the same data, split and model.
    corrections : list, optional
        Any of Mute, Paint, Relabel and Exclude.
    split : str, optional
        The split to train on, as for `audit`.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, a GPU if there is one.
    progress : Progress, optional
        Receives progress reports and warnings. By default nothing is shown.

    Returns
    -------
    Model
        The stored model, whose card lists the corrections.
    """
    check_new_name(name)
    made = appended((), *(Mute(concept=concept) for concept in mute), *corrections)
    names_files = not all(isinstance(one, Mute) for one in made)  # which may be in any split
    inputs = AuditInputs.of(data, model, split, progress, device=device, others=names_files)
    return save_refitted(inputs, refit(inputs, made, progress), made, name, progress)
