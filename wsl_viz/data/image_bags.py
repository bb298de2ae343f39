"""Bags of images: a burst, a patient's slices, a video's frames or a TIFF's pages, with one label for them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import folded, is_hidden, note, some, storable
from wsl_viz.data.frames import frame_files
from wsl_viz.data.groups import column_titles, column_values, main_classes
from wsl_viz.data.images import content_digest
from wsl_viz.data.names import is_container, is_normal, is_surely_split, words
from wsl_viz.data.options import FOLDER
from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress

HINT = "The data looks like bags"
_BAG_WORDS = frozenset(
    "bag burst patient case subject sequence seq series study slide sample specimen event video clip".split()  # noqa: SIM905
)
# Of warnings that no longer hold once the images are in bags.
_OUTDATED = HINT, "Used the outer folders as the classes", "Read only the first page or frame of"
_FEWEST_BAGS = 4
_COLUMN = "column "  # before its title, in `bag_by`


def as_bags(dataset: Dataset, bag_by: str, progress: Progress = SILENT, normal_class: str | None = None) -> Dataset:
    """The set with a sample for each bag. `bag_by` is "folder", for each innermost folder, or a table's column."""
    column = None if bag_by.strip().lower() == FOLDER else _column(dataset, bag_by)
    warnings = [one for one in dataset.warnings if not one.startswith(_OUTDATED)]
    framed = sorted(one.path for one in dataset.samples if one.has_frames)
    frames: dict[Path, list[tuple[Path, str]]] = defaultdict(list)
    for done, path in enumerate(framed, 1):
        try:
            files, notes = frame_files(path)
            frames[path] = [(file, content_digest(file.read_bytes())) for file in files]
            warnings += notes
        except WslVizError as error:
            warnings.append(f"Skipped {error}")
        progress.step("Reading frames", done, len(framed))

    def images(sample: Sample) -> list[Sample]:
        if not sample.has_frames:
            return [sample]
        frame = replace(sample, has_frames=False, boxes=None, mask=None)
        return [replace(frame, path=file, digest=digest) for file, digest in frames[sample.path]]

    bag_of = _bag_paths(dataset, column)
    splits = {}
    places = defaultdict(set)
    for split, samples in dataset.splits.items():
        bags = defaultdict(list)
        for path, image in ((bag_of[one.path], image) for one in samples for image in images(one)):
            bags[path].append(image)
            places[path].add(split)
        if bags:
            splits[split] = tuple(_bag(dataset, path, members, normal_class or "") for path, members in bags.items())
    if not splits:
        raise WslVizError(" ".join([f"{dataset.root}: no bag can be read.", *warnings[-1:]]))
    loose = (one.path for one in dataset.samples if bag_of[one.path] == one.path and not one.has_frames)
    where = f"have no {column!r}" if column else "lie in no bag's folder"
    warnings += note(f"Made a separate bag of each of these images, because they {where}", _names(dataset, loose))
    leaks = _names(dataset, (path for path, own in places.items() if len(own - {"trainval"}) > 1))
    warnings += note("These bags are in several splits, so a score on one of them may be too high", leaks)
    if column is None:
        warnings += note("Skipped bags that hold no image that can be read", _names(dataset, empty_folders({*places})))
    read_as = f"{dataset.read_as}, in bags by {f'the column {column!r}' if column else 'folder and file'}"
    return replace(
        dataset,
        splits=splits,
        warnings=tuple(map(storable, warnings)),
        read_as=read_as,
        kind="bag",
        bag_by=_COLUMN + column if column else FOLDER,
    )


def of_images(bag_by: str) -> bool:
    """Whether a model's `bag_by` stands for bags of images, and not for single images or slides."""
    return bag_by == FOLDER or bag_by.startswith(_COLUMN)


def bag_option(bag_by: str) -> str | None:
    """The option `--bag-by` that gave a model's `bag_by`, or None if its samples are not bags of images."""
    return bag_by.removeprefix(_COLUMN) if of_images(bag_by) else None


def as_trained(
    dataset: Dataset, bag_by: str, progress: Progress = SILENT, strict: bool = False, normal_class: str | None = None
) -> Dataset:
    """The data set as bags. Without `strict`, data that lacks a model's column is read by folder."""
    if not (strict or of_images(bag_by)) or dataset.kind != "image":
        return dataset
    if dataset.with_videos:
        return dataset.with_videos()
    bag_by = bag_by.removeprefix("" if strict else _COLUMN)
    is_known = strict or folded(bag_by) in column_titles(dataset.samples)
    return as_bags(dataset, bag_by if is_known else FOLDER, progress, normal_class)


def bag_hints(dataset: Dataset) -> list[str]:
    """A warning if the data was read as single images, but seems to have one label per bag."""
    samples, classes = dataset.samples, set(map(folded, dataset.classes))
    kinds = len(set(main_classes(samples))) if dataset.target else len(dataset.classes)
    for title in (FOLDER, *(one for one in column_titles(samples).values() if not _BAG_WORDS.isdisjoint(words(one)))):
        labels = defaultdict(set)
        sizes = defaultdict[Path, int](int)
        for sample, path in zip(samples, _bag_paths(dataset, None if title == FOLDER else title).values(), strict=True):
            labels[path].add(sample.values or sample.labels)
            sizes[path] += 1 + sample.has_frames
        bags = [path for path, size in sizes.items() if size > 1 and folded(path.name) not in classes]
        covers = 2 * sum(sizes[path] for path in bags) > sum(sizes.values())
        if covers and len(bags) >= max(_FEWEST_BAGS, 2 * kinds) and max(map(len, labels.values())) == 1:
            unit = "folder or file" if title == FOLDER else title
            examples = some(_names(dataset, bags), 2)
            return [
                f"{HINT} ({examples}), and each image is given its label. If a label holds for a whole {unit} and "
                f"not for every image of it, read them as bags (--bag-by {title})."
            ]
    return []


def hinted(dataset: Dataset) -> str:
    """The `bag_by` that the set's warnings suggest, if any."""
    hint = next((one for one in dataset.warnings if one.startswith(HINT)), "")
    return hint.rpartition("bag-by ")[2].removesuffix(").")


def name_within(path: Path, root: Path) -> str:
    return storable((path.relative_to(root) if path.is_relative_to(root) else path).as_posix())


def _names(dataset: Dataset, paths: Iterable[Path]) -> list[str]:
    return [name_within(path, dataset.root or Path()) for path in paths]


def _column(dataset: Dataset, asked: str) -> str:
    if title := (titles := column_titles(dataset.samples)).get(folded(asked.strip())):
        return title
    known = f"its columns are {some(titles.values(), 10)}" if titles else "it was not read from a table with titles"
    raise WslVizError(f'{dataset.name}: cannot make bags by {asked!r}, as {known}. Give a column, or "{FOLDER}".')


def _bag_paths(dataset: Dataset, column: str | None) -> dict[Path, Path]:
    """The path of each image's bag. That of a column's value is below the data's folder, and need not exist."""
    if not column:
        return {sample.path: _bag_folder(dataset, sample) for sample in dataset.samples}
    root = dataset.root or Path()
    named = zip(dataset.samples, column_values(dataset.samples, column), strict=True)
    return {
        sample.path: root / name.replace("/", "\N{DIVISION SLASH}") if name.strip(".") else sample.path
        for sample, name in named
    }


def _bag_folder(dataset: Dataset, sample: Sample) -> Path:
    """An image's folder, or its own path if it is a bag by itself."""
    named = _naming_parts(folder := sample.path.parent, dataset.root or Path())
    own = [folded(dataset.classes[label]) for label in sample.labels if dataset.read_as.startswith("class folders")]
    in_class_folder = any(name in named and named.index(name) == len(named) - 1 for name in own)
    return sample.path if sample.has_frames or in_class_folder or not named else folder


@lru_cache(256)
def _naming_parts(folder: Path, root: Path) -> list[str]:
    """Those of a folder's path that may name a class or a bag."""
    parts = folder.relative_to(root).parts if folder.is_relative_to(root) else folder.parts
    return [folded(storable(part)) for part in parts if not (is_container(part) or is_surely_split(part))]


def _bag(dataset: Dataset, path: Path, images: Sequence[Sample], normal_class: str) -> Sample:
    """A bag has every class of its images. It is normal only if all of them are."""
    if len({str(one.values) for one in images}) > 1:
        raise WslVizError(
            f"{dataset.name}: the images of the bag {name_within(path, dataset.root or Path())} have different "
            "numbers. Give each of them the whole bag's, or train on single images."
        )
    labels = {label for one in images for label in one.labels}
    if not dataset.target:
        labels = {label for label in labels if folded(dataset.classes[label]) != folded(normal_class.strip())} or labels
        labels = {label for label in labels if not is_normal(dataset.classes[label])} or labels
    if len(labels) > 1 and not dataset.multi_label:
        raise WslVizError(
            f"{dataset.name}: the images of the bag {name_within(path, dataset.root or Path())} have different labels "
            f"({some(dataset.classes[label] for label in sorted(labels))}). Give a bag one label, name the normal "
            "class (--normal-class), or let a bag have several (--multi-label)."
        )
    return replace(
        images[0],
        path=path,
        labels=tuple(sorted(labels)),
        ignored=tuple(sorted({label for one in images for label in one.ignored} - labels)),
        boxes=None,
        mask=None,
        marks=(),
        digest=content_digest("".join(sorted(one.digest for one in images)).encode()),
        has_frames=False,
        is_raster=any(one.is_raster for one in images),
        members=tuple(images),
    )


def empty_folders(bags: set[Path]) -> list[Path]:
    """The folders beside bags that are neither a bag nor on the way to one."""
    used, found = bags | {parent for path in bags for parent in path.parents}, []
    for parent in sorted({path.parent for path in bags}):
        with suppress(OSError):
            found += [one for one in sorted(parent.iterdir()) if one not in used and one.is_dir()]
    return [folder for folder in found if not is_hidden(folder.name)]
