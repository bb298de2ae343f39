"""A labelled set whose samples are slides or files of features. Its table or class folders are read as images' are."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from wsl_viz.data.dataset import UNSPLIT, Dataset, Listing, Sample
from wsl_viz.data.files import IMAGE_SUFFIXES, Tree, absolute, folded, note, path_parts
from wsl_viz.data.groups import column_titles, column_values
from wsl_viz.data.mask_folders import MaskFiles
from wsl_viz.data.names import words
from wsl_viz.data.options import Reading
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.slides import (
    FEATURE_SUFFIXES,
    SLIDE_SUFFIXES,
    TIFF_SUFFIXES,
    is_feature_file,
    is_slide,
    one_for_each_slide,
    sampled_digest,
)
from wsl_viz.errors import WslVizError

SLIDE_KINDS = ("feature file", "slide")  # of a Dataset
CASE_TITLES = tuple(  # by their letters alone
    who + what
    for what in ("id", "", "submitterid", "no", "nr", "num", "number", "code", "barcode", "name")
    for who in ("case", "patient", "subject", "participant")
)
_ANY_SUFFIX = (*FEATURE_SUFFIXES, *SLIDE_SUFFIXES, *TIFF_SUFFIXES)
# A table may name the slide that features came from, in a format that is not read here.
_NAMED_SUFFIXES = (*_ANY_SUFFIX, *IMAGE_SUFFIXES, ".czi", ".dcm", ".isyntax", ".kfb", ".qptiff", ".sdpc", ".vsi")


class SlideTree(ImageTree):
    """Its "images" are the feature files under `folder`, or with `slides` the slides. A name needs no suffix."""

    case_titles = CASE_TITLES

    def __init__(self, root: Path, reading: Reading, folder: Path, slides: bool) -> None:
        super().__init__(root, reading)
        self.folder, self.slides = folder, slides
        self.kind = SLIDE_KINDS[slides]

    @cached_property
    def images(self) -> list[Path]:
        files = Tree(self.folder, self.reading).with_suffix(_ANY_SUFFIX)
        if self.slides:
            return [path for path in files if not is_feature_file(path)]
        return one_for_each_slide(list(filter(is_feature_file, files)))

    @cached_property
    def masks(self) -> MaskFiles:
        return MaskFiles(set(), {})

    def is_sample(self, path: Path) -> bool:
        return path in self._named(path.name)

    def find_image(self, name: str, beside: Path, hint: str = "", split: str = "") -> Path | None:
        found = self._named(name)
        for folder in [*map(folded, path_parts(name)[-2:-1]), folded(hint)]:
            found = [path for path in found if folded(path.parent.name) == folder] or found
        if len(found) > 1:
            raise WslVizError(f"{self.short(beside)}: {name!r} may be {found[0]} or {found[1]}; name one's folder.")
        return found[0] if found else None

    def find_folders(self, name: str, beside: Path) -> list[Path]:
        """A slide is a bag by itself."""
        return []

    def has_image(self, name: str, beside: Path | None = None) -> bool:
        return bool(self._named(name))

    def checked(self, listing: Listing) -> tuple[list[tuple[str, Sample]], list[str]]:
        """Each sample with its digest. What a file holds is checked once it is needed, since that reads gigabytes."""
        samples, faults = [], []
        for split, sample in listing.samples:
            try:
                samples.append((split, replace(sample, digest=sampled_digest(sample.path))))
            except OSError as error:
                faults.append(f"Skipped {self.short(sample.path)}: {error.strerror}.")
        return samples, faults + _shared_cases(samples)

    def reworded(self, message: str) -> str:
        """A reader's warning, with "image" replaced by this tree's kind of file. Names after a colon are kept."""
        sentence, colon, names = message.partition(": ")
        return re.sub(r"(?<= )image(?=s?\b(?!\.\w))", self.kind, sentence) + colon + names

    def _named(self, name: str) -> list[Path]:
        file = folded("".join(path_parts(name)[-1:]))
        stem = file.rpartition(".")[0] if file.endswith(_NAMED_SUFFIXES) else file
        number = stem.removesuffix(".0").lstrip("0")  # as a spreadsheet or pandas may have changed it
        return self._by_stem.get(file) or self._by_stem.get(stem) or self._by_stem.get(f"/{number}", [])

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self.images:
            found[folded(path.stem)].append(path)
            found[f"/{path.stem.lstrip('0')}"] += [path] * path.stem.isdecimal()
        return found


def slide_tree(tree: ImageTree, look: bool) -> ImageTree:
    """The tree of the slides or feature files that were asked for. With `look`, also of those that fill the folder."""
    reading = tree.reading
    if named := reading.features or reading.slides:
        found = SlideTree(tree.root, reading, absolute(named), slides=not reading.features)
        if not found.folder.is_dir():
            raise WslVizError(f"{named}: no such folder.")
        if not found.images:
            suffixes = ", ".join(SLIDE_SUFFIXES + TIFF_SUFFIXES if found.slides else FEATURE_SUFFIXES)
            raise WslVizError(f"{named}: the folder holds no {found.kind}s ({suffixes}).")
        return found
    if not look:
        return tree
    pictures, tiffs = len(tree.with_suffix(IMAGE_SUFFIXES)), tree.with_suffix(TIFF_SUFFIXES)
    pyramids = len(tiffs) if tiffs and is_slide(tiffs[0]) and is_slide(tiffs[-1]) else 0
    features, slides = len(tree.with_suffix(FEATURE_SUFFIXES)), len(tree.with_suffix(SLIDE_SUFFIXES)) + pyramids
    if max(features, slides) <= max(1, pictures - pyramids):
        return tree
    return SlideTree(tree.root, reading, tree.root, slides=slides > features)


def case_column(dataset: Dataset) -> str | None:
    """The title of the column of case or patient ids."""
    return _case_title(dataset.samples)


def _case_title(samples: Sequence[Sample]) -> str | None:
    known = {"".join(words(title)): title for title in column_titles(samples).values()}
    return next((known[title] for title in CASE_TITLES if title in known), None)


def _shared_cases(placed: Sequence[tuple[str, Sample]]) -> list[str]:
    """A warning if the data's own splits part the slides of a case."""
    samples, splits = [sample for _, sample in placed], defaultdict(set)
    if not (title := _case_title(samples)):
        return []
    for (split, _), case in zip(placed, column_values(samples, title), strict=True):
        splits[case].add("train" if split == UNSPLIT else split)
    shared = [case for case, own in splits.items() if case and len(own - {"trainval"}) > 1]
    return note("These cases have slides in several splits, so a score on one of them may be too high", shared)
