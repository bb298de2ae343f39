"""From what a reader listed to a data set, with a word on every image and class that did not make it."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path

from wsl_viz.data.checking import check_images
from wsl_viz.data.dataset import UNSPLIT, Dataset, Listing, Sample
from wsl_viz.data.files import IMAGE_SUFFIXES, note, some, storable, walk
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.geometry import Size, fitted, stored_size
from wsl_viz.data.names import SPLITS, doubts_about
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress

_NAMED_FAULTS = 50

Placed = list[tuple[str, Sample]]


def account(source: Path, tree: ImageTree, listing: Listing, progress: Progress) -> Dataset:
    reading = tree.reading
    listing, left_out = _settle_unused(source, tree, listing)
    samples, faults = _sound_samples(tree, listing, progress)
    warnings = tree.unreadable + left_out + listing.warnings + faults
    if not any(sample.labels for _, sample in samples):
        raise WslVizError(
            " ".join([f"{tree.root}: no labelled image can be read.", *(faults or listing.warnings or warnings)[:1]])
        )
    if reading.multi_label is False:
        samples = _with_one_label(samples, tree, warnings)
    classes, samples = _without_empty_classes(listing.classes, samples, warnings)
    multi_label = len(classes) == 1 or any(len(sample.labels) != 1 or sample.ignored for _, sample in samples)
    splits = _splits(samples, tree, warnings)
    warnings += doubts_about(classes)
    warnings += note(
        "Matched names that are spelled otherwise", (f"{name} as {path.name}" for name, path in tree.inexact.items())
    )
    if not reading.name_encoding:
        odd = (tree.short(one.path) for _, one in samples if storable(str(one.path)) != str(one.path))
        warnings += note("These names are not UTF-8, and are shown with escapes unless you name their encoding", odd)
    return Dataset(
        storable(source.name if source.is_dir() else source.stem, reading.name_encoding),
        classes,
        multi_label or bool(reading.multi_label),
        splits,
        tuple(map(storable, warnings)),
        listing.read_as,
        source if source.is_dir() else tree.root,
    )


def _settle_unused(source: Path, tree: ImageTree, listing: Listing) -> tuple[Listing, list[str]]:
    """Name the images that no label speaks of; or if so asked, take those among labelled ones for negatives.

    A file of labels answers only for the folders that it draws on; a folder, for all that it holds.
    """
    used = {sample.path for _, sample in listing.samples} | listing.explained
    if source.is_dir():
        images, masks = tree.images, tree.masks.files
    else:
        folders = sorted({sample.path.parent for _, sample in listing.samples})
        listed = (found for folder in folders for found in walk(folder, lambda _: None, enter=lambda _: False))
        images = [
            folder / name for folder, names in listed for name in names if Path(name).suffix.lower() in IMAGE_SUFFIXES
        ]
        masks = set()
    rest = [path for path in images if path not in used]
    if tree.reading.unlabelled == "negative":
        splits = defaultdict(set)
        for split, sample in listing.samples:
            splits[sample.path.parent].add(split)
        split_of = {folder: own.pop() if len(own) == 1 else UNSPLIT for folder, own in splits.items()}
        added = [(split_of[one.parent], Sample(one, ())) for one in rest if one.parent in split_of and one not in masks]
        listing = replace(listing, samples=listing.samples + added)
        rest = [path for path in rest if path.parent not in split_of or path in masks]
    photos = note(f"Skipped images that {listing.lacks}", (tree.short(path) for path in rest if path not in masks))
    return listing, photos + note("Skipped images that are masks", (tree.short(path) for path in rest if path in masks))


def _sound_samples(tree: ImageTree, listing: Listing, progress: Progress) -> tuple[Placed, list[str]]:
    """The samples whose image decodes, each with its digest, and its boxes and mask in that image's pixels."""
    paths = list(dict.fromkeys(sample.path for _, sample in listing.samples))
    measured = {sample.path for _, sample in listing.samples if sample.boxes or sample.mask}
    checked = check_images(paths, measured, tree, progress)
    faults = [fault for fault in checked.values() if isinstance(fault, WslVizError)]
    changed, bad_masks = defaultdict(list), []
    done: dict[int, Sample] = {}  # by identity, since one sample may be in several splits
    for sample in {id(sample): sample for _, sample in listing.samples}.values():
        if isinstance(sound := checked[sample.path], WslVizError):
            continue
        ready, mask_size = replace(sample, digest=sound.digest), None
        try:
            mask_size = _mask_size(sample.path, listing)
        except WslVizError as fault:
            bad_masks.append(str(fault).removesuffix("."))
            ready = replace(ready, mask=None)
        if sound.shape:
            ready, changes = fitted(ready, sound.shape, listing.frames.get(sample.path), mask_size)
            for change in changes:
                changed[change].append(tree.short(sample.path))
        done[id(sample)] = ready
    samples = [(split, done[id(sample)]) for split, sample in listing.samples if id(sample) in done]
    warnings = [f"Skipped {fault}" for fault in islice(faults, _NAMED_FAULTS)]
    if len(faults) > _NAMED_FAULTS:
        warnings.append(f"Skipped {len(faults) - _NAMED_FAULTS:,} more images that cannot be read.")
    warnings += note("Left out a mask that cannot be read, and kept its image", bad_masks)
    return samples, warnings + [f"{change}: {some(names)}." for change, names in sorted(changed.items())]


def _mask_size(path: Path, listing: Listing) -> Size | None:
    mask = listing.mask_sizes.get(path)
    return stored_size(mask) if isinstance(mask, Path) else mask


def _with_one_label(samples: Placed, tree: ImageTree, warnings: list[str]) -> Placed:
    if several := [tree.short(sample.path) for _, sample in samples if len(sample.labels) > 1]:
        raise WslVizError(f"One label an image was asked for, but these have several: {some(several)}.")
    warnings += note(
        "Skipped images that have no label", (tree.short(one.path) for _, one in samples if not one.labels)
    )
    return [(split, replace(sample, ignored=())) for split, sample in samples if sample.labels]


def _without_empty_classes(
    classes: tuple[str, ...], samples: Placed, warnings: list[str]
) -> tuple[tuple[str, ...], Placed]:
    used = {label for _, sample in samples for label in sample.labels}
    empty = some((name for index, name in enumerate(classes) if index not in used), 10)
    if not empty:
        return classes, samples
    # Boxes and masks number the classes as their data does, so those sets keep all of theirs.
    if any(sample.boxes is not None or sample.mask for _, sample in samples):
        warnings.append(f"No image shows these classes: {empty}.")
        return classes, samples
    warnings.append(f"Left out classes that have no image: {empty}.")
    numbers = {old: new for new, old in enumerate(sorted(used))}

    def renumbered(labels: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(numbers[label] for label in labels if label in numbers)

    kept = [
        (split, replace(one, labels=renumbered(one.labels), ignored=renumbered(one.ignored))) for split, one in samples
    ]
    return tuple(classes[index] for index in numbers), kept


def _splits(samples: Placed, tree: ImageTree, warnings: list[str]) -> dict[str, tuple[Sample, ...]]:
    splits = {split: tuple(sample for where, sample in samples if where == split) for split in (*SPLITS, UNSPLIT)}
    if 0 < len(splits[UNSPLIT]) < len(samples):
        known = {sample.path for split, sample in samples if split != UNSPLIT}
        loose = tuple(sample for sample in splits.pop(UNSPLIT) if sample.path not in known)
        warnings += note("Added images that are in no split to train", (tree.short(one.path) for one in loose))
        splits["train"] += loose
    return {split: found for split, found in splits.items() if found}
