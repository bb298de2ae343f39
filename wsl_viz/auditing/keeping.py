"""What outlasts an audit: the corrected model, and the corrected labels."""

from collections.abc import Sequence
from dataclasses import replace

from wsl_viz.auditing.answers import answers, model_targets
from wsl_viz.auditing.corrections import CORRECTIONS, Correction
from wsl_viz.auditing.images import AuditImages
from wsl_viz.data.dataset import UNSPLIT, targets
from wsl_viz.data.splits import describe_training
from wsl_viz.data.tables import csv_text
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.metrics import baseline_accuracy, one_answer_warning
from wsl_viz.models.model import Model, patch_name
from wsl_viz.models.seen import SeenImages
from wsl_viz.progress import Progress
from wsl_viz.training.familiar import add_familiar
from wsl_viz.training.prototypes import add_prototypes
from wsl_viz.training.segmenter import add_segmenter


def finished(
    model: Model,
    original: Model,
    images: AuditImages,
    scales: Sequence[StoredEncodings],
    corrections: Sequence[Correction],
    progress: Progress,
) -> Model:
    """A refitted model with its card, and with modalities and masks that follow its new maps."""
    dataset, config = images.dataset, model.config
    seen = SeenImages.of(*([images.samples[image] for image in part] for part in (images.learned, images.held)))
    if original.seen:
        seen = seen.model_copy(update={"learned": seen.learned | original.seen.learned})
    trained_on = describe_training(dataset, len(images.learned))
    origin = f" from {original.name}" if original.folder else ""
    facts = {
        "data": trained_on if images.familiar or not config.data else f"{config.data}; then {trained_on}",
        "corrections": (
            *config.corrections,
            f"Refitted{origin} after an audit of {dataset.name} ({images.split}).",
            *map(str, corrections),
        ),
        "training": config.training | {"corrections": CORRECTIONS.dump_python(tuple(corrections), mode="json")},
        **({} if config.finding else _score_facts(model, images, scales, progress)),  # the refit scores a finder
    }
    model = _with_parts(model, images, scales, progress)
    return replace(model, config=config.model_copy(update=facts), seen=seen, folder=None)


def _score_facts(
    model: Model, images: AuditImages, scales: Sequence[StoredEncodings], progress: Progress
) -> dict[str, object]:
    held = replace(images, items=tuple(images.items[image] for image in images.held))
    found = answers(model, held, [encodings.part(images.held) for encodings in scales], progress)
    if not images.held or (value := found.figure_on(range(len(held)))) is None:
        return {"scored_on": "", "scores": {}, "baseline": None, "cautions": ()}
    scores, truth, multi_label = found.ranked[found.judged], found.targets[found.judged], images.dataset.multi_label
    if caution := one_answer_warning(scores - model.config.threshold, truth, multi_label, model.classes):
        progress.warn(caution)
    return {
        "scored_on": f"{len(truth):,} held-out images",
        "scores": {found.figure: round(value, 2)},
        "baseline": None if multi_label else round(baseline_accuracy(truth), 2),
        "cautions": (caution,) if caution else (),
    }


def _with_parts(model: Model, images: AuditImages, scales: Sequence[StoredEncodings], progress: Progress) -> Model:
    """The old prototypes and segmenter describe what the old head looked at, shortcut included."""
    truth, heads, patches = model_targets(model, images)[images.learned], [], dict[str, bytes]()
    if (truth < 0).all(axis=0).any():  # the data has nothing to learn the other classes' parts from
        return model
    for scale, (head, encodings) in enumerate(zip(model.heads, scales, strict=True)):
        learned, pictured = encodings.part(images.learned), bool(model.config.training.get("patches", True))
        if head.prototypes is not None:
            head, sheets = add_prototypes(head, learned, truth, progress, pictured)
            patches |= {patch_name(scale, label): sheet for label, sheet in sheets.items()}
        head = add_familiar(head, learned, truth)
        heads.append(head if head.segmenter is None else add_segmenter(head, learned, truth, progress))
    return replace(model, heads=tuple(heads), patches=patches)


def labels_table(images: AuditImages) -> str:
    """A row for each image that is not excluded. Paths are absolute, so that the table works wherever it is saved."""
    dataset, items = images.dataset, [item for item in images.items if not item.excluded]
    truth = targets([item.sample for item in items], len(dataset.classes))
    columns = {"file": [str(item.sample.path) for item in items]}
    if list(dataset.splits) != [UNSPLIT]:
        splits = {sample.path: split for split, samples in reversed(dataset.splits.items()) for sample in samples}
        columns["split"] = [item.split if item.split in dataset.splits else splits[item.sample.path] for item in items]
    if dataset.multi_label:
        titles, cells = dataset.classes, [[flag if flag >= 0 else "?" for flag in row] for row in truth.tolist()]
    else:
        titles, cells = ("label",), [[dataset.classes[label]] for label in truth.argmax(axis=1)]
    rows = ([*start, *rest] for start, rest in zip(zip(*columns.values(), strict=True), cells, strict=True))
    return csv_text([[*columns, *titles], *rows])
