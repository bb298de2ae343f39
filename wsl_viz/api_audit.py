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
    """What a model learned from a set. Immutable: `corrected` gives a new audit, and `undone` the one before."""

    def save(
        self, folder: str | Path, *, against: str | Path | Model | None = None, progress: Progress = SILENT
    ) -> None:
        """Write report.html, images.csv and audit.json into `folder`.

        against: a second model to set beside this one. After a correction, it is by default the original.
        """
        other = None if against is None else against if isinstance(against, Model) else load_model(against)
        write_audit(self, Path(folder), self.answers_of(other, progress) if other else None, progress)

    def to_html(self) -> str:
        """The report as one page that needs no network."""
        return report_html(self)


def audit(
    data: str | Path | Dataset,
    model: str | Path | Model,
    *,
    split: str | None = None,
    device: str | None = None,
    progress: Progress = SILENT,
) -> Audit:
    """What `model` relies on in a labelled set, which labels look wrong, and which images are near-duplicates.

    data: a folder, a zip, a table of labels, a COCO file, "beetles", or what `read_dataset` gave.
    model: a name, a model's folder, or a loaded model.
    split: the one that concepts and suspects come from; by default the training split, its held-out part included.
        The other splits are scored and searched for duplicates.
    device: "cpu", "cuda", "cuda:1" or "mps". By default, the best there is.
    progress: is told of each step, and of whatever is left out or looks wrong.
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
    """Refit `model` under some corrections, and store the result as the new model `name`.

    data, model, split, device, progress: as for `audit`. Only the split and the held-out images are encoded.
    mute: the ids of concepts that are not evidence, as the audit of the same data, split and model gives them.
    corrections: any of Mute, Paint, Relabel and Exclude.
    """
    check_new_name(name)
    made = appended((), *(Mute(concept=concept) for concept in mute), *corrections)
    subject = Subject.of(data, model, split, progress, device=device, others=False)
    return subject.save(subject.refit(made, progress), made, name, progress)
