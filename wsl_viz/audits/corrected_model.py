"""A refitted model as the user gets it: notes on what the refit left out, and the stored model with its card."""

from collections.abc import Sequence
from dataclasses import replace

from wsl_viz.audits.corrections import CORRECTIONS, Correction, Paint, appended
from wsl_viz.audits.inputs import AuditInputs
from wsl_viz.audits.predictions import model_targets
from wsl_viz.audits.refit import ANCHORED, is_anchored, without_overruled_marks
from wsl_viz.data.files import some
from wsl_viz.data.mark_set import MarkSet
from wsl_viz.data.splits import describe_training
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import check_new_name
from wsl_viz.models.model import Model
from wsl_viz.models.seen import SeenImages
from wsl_viz.models.store import save_model
from wsl_viz.models.terms import MemoryBank
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training.learners import learner_for
from wsl_viz.training.supervision import marked_encodings

THEN = "; then "  # between the data sets on a card


def refit_notes(inputs: AuditInputs, refitted: Model) -> list[str]:
    notes, data = [], inputs.images.dataset.name
    if not inputs.images.familiar:
        near = ", and stays near its weights" * is_anchored(inputs)
        notes.append(f"{inputs.name} was trained on other images. The refit uses only these{near}.")
    elif is_anchored(inputs):
        notes.append(f"The refit stays near the weights of {inputs.name}, which came from an earlier model.")
    seen = inputs.model.seen if inputs.images.familiar else None
    if seen and (missing := seen.count_missing(inputs.images.dataset.samples)):
        notes.append(
            f"The refit lacks {missing:,} of the {inputs.images.dataset.kind}s that {inputs.name} learned from."
        )
    if lost := len(inputs.model.marks.images.keys() - {sample.digest for sample in inputs.images.samples}):
        notes.append(f"The refit cannot use the marks of {lost:,} image{'s' * (lost > 1)} that {data} lacks.")
    if repeated := len(inputs.earlier_corrections):
        notes.append(
            f"The refit repeats the earlier labels, exclusions and painted regions of {inputs.name}: {repeated:,}."
        )
    if dropped := [name for name in inputs.model.classes if name not in refitted.classes]:
        notes.append(f"The corrected model no longer knows the classes that {data} lacks: {some(dropped)}.")
    return notes


def save_refitted(
    inputs: AuditInputs, model: Model, corrections: Sequence[Correction], name: str, progress: Progress = SILENT
) -> Model:
    """Store what `refit` gave as a new model, with the corrections on its card."""
    check_new_name(name)
    if not corrections:
        raise WslVizError("There is no correction to save.")
    for note in refit_notes(inputs, model):
        progress.warn(note)
    applied = appended(inputs.earlier_corrections, *corrections)
    images, original, config = inputs.images.corrected(applied), inputs.model, model.config
    own, held = ([images.samples[image] for image in part] for part in (images.learned, images.held))
    painted = [images.samples[images.index(one.file)] for one in applied if isinstance(one, Paint)]  # of any split
    seen = SeenImages.of(own + painted, held, original.seen)
    model, detector = without_overruled_marks(model, images, applied), model.heads[0].term(MemoryBank) is not None
    learned = [marked_encodings(one.part(images.learned), model.marks, model.classes) for one in inputs.scales]
    # The old prototypes and segmenter describe what the old head looked at, shortcut included.
    truth = model_targets(model, images)[images.learned]
    if (truth >= 0).any(axis=0).all():
        patches = bool(config.training.get("patches", True))
        model = learner_for(model.task, detector).postprocessed(model, learned, truth, progress, patches)
    # On its own data, this refit takes the place of the last training.
    before = config.data.rpartition(THEN)[0] if images.familiar else config.data
    made = {"corrections": CORRECTIONS.dump_python(applied, mode="json"), ANCHORED: is_anchored(inputs)}
    origin = f" from {original.name}" if original.folder else ""
    heading = f"Refitted{origin} after an audit of {images.dataset.name} ({images.split})."
    facts = {
        "data": THEN.join(filter(None, [before, describe_training(images.dataset, len(own))])),
        "corrections": (*config.corrections, heading, *map(str, corrections)),
        "training": config.training | made,
    }
    if used := str(MarkSet.of(learned[0].samples, model.classes)):
        facts["marks"] = used
    elif painted:
        facts["marks"] = "the regions that were painted in an audit"
    elif original.marks and not model.postprocessing[0].marks:
        facts["marks"] = "none"
    return save_model(replace(model.with_facts(**facts), seen=seen, folder=None), name)
