"""Validating what a reader listed: a data set, with a warning for every image and class that is left out."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path

from wsl_viz.data.dataset import UNSPLIT, Dataset, Listing, Sample
from wsl_viz.data.files import IMAGE_SUFFIXES, note, some, storable, walk
from wsl_viz.data.geometry import aligned
from wsl_viz.data.image_check import check_images
from wsl_viz.data.images import opened
from wsl_viz.data.names import SPLITS, class_name_warnings
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.slide_sets import SlideTree
from wsl_viz.data.targets import as_target, numbered, without_unused
from wsl_viz.data.videos import is_video
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress

_NAMED_FAULTS = 50

SplitSamples = list[tuple[str, Sample]]


def build_dataset(source: Path, tree: ImageTree, listing: Listing, progress: Progress) -> Dataset:
    reading = tree.reading
    listing, left_out = _unlabelled_images(source, tree, listing)
    samples, faults = (
        tree.checked(listing) if isinstance(tree, SlideTree) else _readable_samples(tree, listing, progress)
    )
    warnings = tree.unreadable + left_out + listing.warnings + faults
    if not any(sample.labels for _, sample in samples):
        raise WslVizError(
            " ".join([f"{tree.root}: no labelled image can be read.", *(faults or listing.warnings or warnings)[:1]])
        )
    if listing.target:  # images that were added as negatives have none of anything
        samples = [(split, numbered(one, one.values or (0.0,) * len(listing.classes))) for split, one in samples]
    elif reading.multi_label is False:
        samples = _with_one_label(samples, tree, warnings)
    classes = listing.classes
    if not listing.target:
        classes, samples = _without_empty_classes(classes, samples, warnings)
    multi_label = len(classes) == 1 or any(len(sample.labels) != 1 or sample.ignored for _, sample in samples)
    splits = _splits(samples, tree, warnings)
    warnings += [] if listing.target else class_name_warnings(classes)
    warnings += note(
        "Matched file names that are spelled differently",
        (f"{name} as {path.name}" for name, path in tree.inexact.items()),
    )
    if not reading.name_encoding:
        odd = (one.path for _, one in samples if storable(str(one.path)) != str(one.path))
        warnings += tree.note(
            "These names are not UTF-8, and are shown with escapes unless you name their encoding", odd
        )
    dataset = Dataset(
        storable(source.name if source.is_dir() else source.stem, reading.name_encoding),
        classes,
        multi_label or bool(reading.multi_label or listing.target),
        splits,
        tuple(map(storable, warnings)),
        listing.read_as,
        source if source.is_dir() else tree.root,
        target=listing.target,
        units=listing.units,
    )
    if reading.target == "count" and not (listing.target or reading.model_targets):
        dataset = without_unused(dataset)
    return as_target(dataset, reading.target)


def _unlabelled_images(source: Path, tree: ImageTree, listing: Listing) -> tuple[Listing, list[str]]:
    """Warn of the images that have no label, or on request add those that lie beside labelled ones as negatives.

    If the source is a file of labels, only the folders of its images are searched.
    """
    used = {sample.path for _, sample in listing.samples} | listing.explained
    if source.is_dir() or isinstance(tree, SlideTree):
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
    photos = tree.note(f"Skipped images that {listing.lacks}", (path for path in rest if path not in masks))
    return listing, photos + tree.note("Skipped images that are masks", (path for path in rest if path in masks))


def _readable_samples(tree: ImageTree, listing: Listing, progress: Progress) -> tuple[SplitSamples, list[str]]:
    """The samples whose image decodes, each with its digest, and its boxes and mask in that image's pixels."""
    paths = list(dict.fromkeys(sample.path for _, sample in listing.samples if not is_video(sample.path)))
    measured = {sample.path for _, sample in listing.samples if sample.boxes or sample.mask}
    checked = check_images(paths, measured, tree, progress)
    faults = [fault for fault in checked.values() if isinstance(fault, WslVizError)]
    changed, bad_masks = defaultdict(list), []
    done: dict[int, Sample] = {}  # by identity, since one sample may be in several splits
    for sample in {id(sample): sample for _, sample in listing.samples}.values():
        if is_video(sample.path):  # it is checked as its frames are read
            done[id(sample)] = replace(sample, has_frames=True)
            continue
        if isinstance(image := checked[sample.path], WslVizError):
            continue
        ready = replace(sample, digest=image.digest, is_raster=bool(image.bands))
        mask_size = listing.mask_sizes.get(sample.path)
        if image.bands > 3:
            changed[f"A model reads only 3 of the {image.bands} bands of"].append(tree.short(sample.path))
        if image.has_more_pages:
            ready = replace(ready, has_frames=sample.path.suffix.lower() in (".tif", ".tiff"))
            changed["Read only the first page or frame of"].append(tree.short(sample.path))
        try:
            if isinstance(mask_size, Path):
                with opened(mask_size, tree.short(mask_size)) as mask:
                    mask_size = mask.size
        except WslVizError as fault:
            bad_masks.append(str(fault).removesuffix("."))
            ready, mask_size = replace(ready, mask=None), None
        if image.shape:
            ready, changes = aligned(ready, image.shape, listing.frames.get(sample.path), mask_size)
            for change in changes:
                changed[change].append(tree.short(sample.path))
        done[id(sample)] = ready
    samples = [(split, done[id(sample)]) for split, sample in listing.samples if id(sample) in done]
    warnings = [f"Skipped {fault}" for fault in islice(faults, _NAMED_FAULTS)]
    if len(faults) > _NAMED_FAULTS:
        warnings.append(f"Skipped {len(faults) - _NAMED_FAULTS:,} more images that cannot be read.")
    warnings += note("Left out a mask that cannot be read, and kept its image", bad_masks)
    return samples, warnings + [f"{change}: {some(names)}." for change, names in sorted(changed.items())]


def _with_one_label(samples: SplitSamples, tree: ImageTree, warnings: list[str]) -> SplitSamples:
    if several := [tree.short(sample.path) for _, sample in samples if len(sample.labels) > 1]:
        raise WslVizError(f"One label per image was asked for, but these have several: {some(several)}.")
    warnings += tree.note("Skipped images that have no label", (one.path for _, one in samples if not one.labels))
    return [(split, replace(sample, ignored=())) for split, sample in samples if sample.labels]


def _without_empty_classes(
    classes: tuple[str, ...], samples: SplitSamples, warnings: list[str]
) -> tuple[tuple[str, ...], SplitSamples]:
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
    return tuple(classes[index] for index in numbers), [(split, one.relabelled(numbers)) for split, one in samples]


def _splits(samples: SplitSamples, tree: ImageTree, warnings: list[str]) -> dict[str, tuple[Sample, ...]]:
    splits = {split: tuple(sample for where, sample in samples if where == split) for split in (*SPLITS, UNSPLIT)}
    if 0 < len(splits[UNSPLIT]) < len(samples):
        known = {sample.path for split, sample in samples if split != UNSPLIT}
        loose = tuple(sample for sample in splits.pop(UNSPLIT) if sample.path not in known)
        warnings += tree.note("Added images that are in no split to train", (one.path for one in loose))
        splits["train"] += loose
    return {split: found for split, found in splits.items() if found}
