"""What a run learns from besides its data's labels: marks, and images that were labelled later."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path

from wsl_viz.data import mark_set
from wsl_viz.data.added_labels import added_samples
from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import absolute, note, some
from wsl_viz.data.mark_set import MarkSet, mark_labels, read_mark_set
from wsl_viz.data.mark_sources import own_marks, table_marks
from wsl_viz.data.marks import BACKGROUND, Mark
from wsl_viz.data.splits import named_training_split, spread
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_OWN_MARKED
from wsl_viz.models.catalog import model_folder
from wsl_viz.models.config import ModelConfig, read_config
from wsl_viz.models.model import Model
from wsl_viz.models.seen import read_seen
from wsl_viz.progress import Progress
from wsl_viz.training.settings import NO_MARKS, OWN_MARKS, TrainSettings

ONLY_MUTES_KEPT = "Further training keeps the ignored concepts, but not the labels, exclusions or painted regions."

ByDigest = Mapping[str, Sequence[Mark]]


def with_added(dataset: Dataset, settings: TrainSettings) -> Dataset:
    """The set with the images of the tables `settings.add` in its training split. An image's last label counts."""
    if not settings.add:
        return dataset
    if dataset.target:
        raise WslVizError(f"{dataset.name}: its labels are numbers, and added images can only have classes (--add).")
    split, training = named_training_split(dataset, settings.split)
    added = {one.digest: one for table in settings.add for one in added_samples(absolute(table), dataset)}
    return _training_on(dataset, split, [*(one for one in training if one.digest not in added), *added.values()])


def with_marks(dataset: Dataset, settings: TrainSettings, replaced: Path, progress: Progress) -> Dataset:
    """The set with marks on its samples. A marked image of another split moves into the training split.

    The marks of the model to start from and of the `replaced` one are kept. New marks of an image replace its old ones.
    """
    if settings.marks == NO_MARKS:
        return dataset
    split, training = named_training_split(dataset, settings.split)
    marks = dict[str, Sequence[Mark]]()
    for folder in _earlier_models(settings, replaced):
        marks |= _stored(read_mark_set(folder / mark_set.FILE), dataset, folder.name, progress)
    given = _given(settings.marks, dataset, split, progress) if settings.marks else {}
    if kept := len(marks.keys() - given.keys()):
        progress.warn(
            f"Kept the earlier model's marks in {kept:,} image{'s' * (kept > 1)}. They can be left out (--marks none)."
        )
    if not (marks := marks | dict(given)):
        return dataset
    known = {sample.digest for sample in training}
    others = {one.digest: one for one in dataset.samples if one.digest not in known}
    moved = [sample for digest, sample in others.items() if digest in marks]
    marked = [
        replace(one, marks=tuple(marks[one.digest])) if one.digest in marks else one for one in (*training, *moved)
    ]
    unlabelled = [sample.path.name for sample in marked if _unlabelled(sample)]
    for warning in [
        *note("These marked images of other splits are now learned from", (one.path.name for one in moved)),
        *note("A mark names a class that the labels of these images lack", unlabelled),
    ]:
        progress.warn(warning)
    return _training_on(dataset, split, marked)


def as_learned(dataset: Dataset, model: Model, split: str | None) -> Dataset:
    """If the model was trained on `split`, the set with its added and marked images in that split again."""
    (split, training), seen = named_training_split(dataset, split), model.seen
    learned = {one.digest: one for one in dataset.samples if seen and seen.has_learned(one)}
    inside = learned.keys() & {sample.digest for sample in training}
    if seen is None or 2 * len(inside) <= max(len(training), len(learned)):
        return dataset
    extra = {digest: one for digest, one in learned.items() if digest in model.marks.images and digest not in inside}
    for table in model.config.training.get("add", ()):
        with suppress(WslVizError):  # a refit says how many images it lacks
            extra |= {one.digest: one for one in added_samples(absolute(table), dataset) if seen.has_learned(one)}
    return _training_on(dataset, split, [*(one for one in training if one.digest not in extra), *extra.values()])


def dropped_supervision(dataset: Dataset, settings: TrainSettings, replaced: Path) -> Iterator[str]:
    """Warnings of what the `replaced` model or the one to start from was taught, and this run is not."""
    for folder in _earlier_models(settings, replaced):
        try:
            config, seen = read_config(folder), read_seen(folder)
        except WslVizError:  # there is none, or it is damaged
            continue
        tables = [Path(table).name for table in config.training.get("add", ())]
        if tables and seen and (missing := seen.count_missing(dataset.samples)):
            yield (
                f"This run lacks {missing:,} of the images that {folder.name} learned from. To keep those that were "
                f"added from {some(tables)}, add them again (--add)."
            )
        if settings.start and folder == model_folder(settings.start):
            if has_image_corrections(config):
                yield f"{folder.name} was corrected in an audit. {ONLY_MUTES_KEPT}"
        elif config.corrections:
            yield f"{folder.name} was corrected in an audit. The model that replaces it does not keep the corrections."


def has_image_corrections(config: ModelConfig) -> bool:
    """Whether an audit relabelled, excluded or painted any of the model's images."""
    return any("file" in one for one in config.training.get("corrections", ()))


def marked_encodings(encodings: StoredEncodings, marks: MarkSet, classes: Sequence[str]) -> StoredEncodings:
    """The same encodings, with a model's marks on their samples."""
    marked, labels = copy(encodings), mark_labels(classes)
    marked.samples = [replace(sample, marks=marks.of_sample(sample, labels)) for sample in encodings.samples]
    return marked


def _earlier_models(settings: TrainSettings, replaced: Path) -> list[Path]:
    return list(dict.fromkeys([*([model_folder(settings.start)] if settings.start else []), replaced]))


def _training_on(dataset: Dataset, split: str, training: Sequence[Sample]) -> Dataset:
    """The set with these samples as `split`. Those that are new to it leave the other splits."""
    new = {sample.digest for sample in training} - {sample.digest for sample in dataset.splits[split]}
    splits = {name: tuple(one for one in samples if one.digest not in new) for name, samples in dataset.splits.items()}
    return replace(dataset, splits={name: one for name, one in (splits | {split: tuple(training)}).items() if one})


def _unlabelled(sample: Sample) -> set[int]:
    return {mark.label for mark in sample.marks} - {*sample.labels, *sample.ignored, BACKGROUND}


def _given(source: str, dataset: Dataset, split: str, progress: Progress) -> ByDigest:
    if source == OWN_MARKS:
        return _own(dataset, split, progress)
    if not (path := absolute(source)).is_file():
        raise WslVizError(f"{source}: no such file. Marks are a table, a model's {mark_set.FILE}, 'own' or 'none'.")
    if path.suffix.lower() != ".json":
        return table_marks(path, dataset, split, progress)
    if not (marks := _stored(read_mark_set(path), dataset, source, progress)):
        raise WslVizError(f"{source}: it has no marks for the images of {dataset.name}.")
    return marks


def _stored(stored: MarkSet, dataset: Dataset, name: str, progress: Progress) -> ByDigest:
    labels = mark_labels(dataset.classes)
    marks = {sample.digest: own for sample in dataset.samples if (own := stored.of_sample(sample, labels))}
    lost = [image.file for digest, image in stored.images.items() if len(marks.get(digest, ())) < len(image.marks)]
    for warning in note(f"Left out marks of {name}, as the data no longer has their image or class", lost):
        progress.warn(warning)
    return marks


def _own(dataset: Dataset, split: str, progress: Progress) -> ByDigest:
    annotated = [one for one in dataset.splits[split] if one.labels and (one.boxes or one.mask)]
    if len(annotated) > MAX_OWN_MARKED:
        progress.warn(f"Took marks from {MAX_OWN_MARKED:,} of the {len(annotated):,} images with boxes or masks.")
    chosen, marks = spread(annotated, MAX_OWN_MARKED), dict[str, list[Mark]]()
    for done, sample in enumerate(chosen, 1):
        boxes_only = dataset.target and sample.boxes  # a mask does not say how many things it holds
        marks |= (
            {sample.digest: own} if (own := own_marks(replace(sample, mask=None) if boxes_only else sample)) else {}
        )
        progress.step("Reading boxes and masks", done, len(chosen))
    if not marks:
        having = [name for name, samples in dataset.splits.items() if any(one.boxes or one.mask for one in samples)]
        others = "".join(f" Those of {name} are kept for scoring." for name in having[:1] if name != split)
        raise WslVizError(f"{dataset.name}: no training image has a box or a mask to take marks from.{others}")
    return marks
