"""A folder per class, with or without folders for the splits and for masks. MVTec's layout is one of these."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from wsl_viz.data.dataset import UNSPLIT, Listing, Sample
from wsl_viz.data.files import folded, note, some, storable
from wsl_viz.data.geometry import blank_mask
from wsl_viz.data.mask_folders import is_surely_masks, read_binary_masks
from wsl_viz.data.names import (
    ClassNames,
    are_splits,
    is_container,
    is_normal,
    is_only_split,
    is_surely_split,
    is_unlabelled,
    split_named,
    words,
)
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.errors import WslVizError

Folders = tuple[str, ...]
Place = tuple[str, str]  # a split and a class


def read_class_folders(tree: ImageTree) -> Listing | None:
    """The images under their class folders, or None unless there are two classes, or one such as "good"."""
    masks, videos = tree.masks.files, set(tree.videos if tree.takes_videos else ())
    photos = {
        folder: [one for one in files if one not in masks and (one in videos or tree.is_sample(one))]
        for folder, files in tree.folders.items()
    }
    # A folder with no files counts, so that an empty class gets a warning.
    paths = {
        folder: parts
        for folder, parts in _meaningful_parts(tree).items()
        if photos[folder] or (masks.isdisjoint(tree.folders[folder]) and tree.reading.layout != "inner-folders")
    }
    wrapper = _wrapper({parts for folder, parts in paths.items() if photos[folder]})
    paths = {folder: parts[len(wrapper) :] for folder, parts in paths.items() if parts[: len(wrapper)] == wrapper}
    paths = _anomalib_splits(paths)
    filled = {parts for folder, parts in paths.items() if photos[folder]}
    _refuse_several_sets(tree, filled)
    copies = set() if tree.reading.bag_by else _nested_copies(filled)  # a bag may be numbered as a class is
    filled = {parts for parts in filled if parts[:1] not in copies}
    places = _without_unlabelled_splits(
        _places(filled, {parts for parts in paths.values() if parts[:1] not in copies}), filled
    )
    around_masks = {folder for mask_folder in {mask.parent for mask in masks} for folder in mask_folder.parents}
    place_of = {
        folder: places[parts]
        for folder, parts in paths.items()
        if parts in places and (photos[folder] or folder not in around_masks)
    }
    placed = [(path, *place) for folder, place in place_of.items() for path in photos[folder]]
    shown = {folded(name) for *_, name in placed}
    if len(shown) < 2 and not any(map(is_normal, shown)):
        if not is_normal(tree.root.name) or not tree.photos:
            return None
        placed, place_of = [(path, UNSPLIT, tree.root.name) for path in tree.photos], {}
    classes = ClassNames([name for *_, name in placed] + [name for _, name in place_of.values()], tree.root)
    samples = [(split, Sample(path, (classes.index(name),))) for path, split, name in placed]
    used = masks | {path for path, *_ in placed}
    warnings = note(
        "Skipped files that are not images in a known format",
        (tree.short(path) for folder in place_of for path in tree.folders[folder] if path not in used),
    )
    doubtful = {name for _, split, name in placed if split == UNSPLIT and is_only_split(name)}
    warnings += note("Read as a class, although it could be the name of a split", doubtful)
    warnings += note(
        "Used the outer folders as the classes, not the inner ones (--layout inner-folders)",
        _classes_with_subfolders(places, filled),
    )
    return _with_masks(Listing(classes.names, samples, warnings, "class folders", "are in no class folder"), tree)


def _meaningful_parts(tree: ImageTree) -> dict[Path, Folders]:
    """The names that lead to each folder, without those like "images". A folder like "unlabelled" is left out."""
    found: dict[Path, Folders] = {tree.root: ()}
    for folder in tree.folders:
        if folder.parent in found and folder != tree.root and not is_unlabelled(folder.name):
            name = () if is_container(folder.name) else (storable(folder.name, tree.reading.name_encoding),)
            found[folder] = found[folder.parent] + name
    if tree.reading.layout == "inner-folders":
        found = {folder: (*filter(is_only_split, parts[:-1]), *parts[-1:]) for folder, parts in found.items()}
    return {folder: parts for folder, parts in found.items() if folder in tree.folders}


def _wrapper(filled: set[Folders]) -> Folders:
    """The folders that enclose all the others, as a zip's top folder does. A lone "train" or "good" is not one."""
    wrapper: Folders = ()
    while True:
        depth = len(wrapper)
        below = [parts[depth : depth + 2] for parts in filled if len(parts) > depth]
        tops, seconds = _names_at(below, 0), _names_at(below, 1)
        if len(tops) != 1:
            return wrapper
        top = tops.pop()
        if (split_named(top) and not any(map(split_named, seconds))) or (is_normal(top) and not seconds):
            return wrapper
        wrapper += (top,)


def _anomalib_splits(paths: dict[Path, Folders]) -> dict[Path, Folders]:
    """Beside a folder such as normal_test, normal images are for training, and the other classes for testing."""
    tops = sorted(_names_at(list(paths.values()), 0))
    bare = {
        top: "_".join(word for word in words(top) if not split_named(word)) if split_named(top) else top for top in tops
    }
    if not any(split_named(top) and is_normal(bare[top]) for top in tops):
        return paths
    normal = min((top for top in tops if is_normal(bare[top])), key=lambda top: bool(split_named(top)))
    names = {top: bare[normal] if is_normal(bare[top]) else bare[top] for top in tops}
    with_split = {names[top] for top in tops if split_named(top)}
    places = {top: (split_named(top) or ("train" if names[top] in with_split else "test"), names[top]) for top in tops}
    return {
        folder: (*places[parts[0]], *parts[1:]) if parts and names[parts[0]] else parts
        for folder, parts in paths.items()
    }


def _names_at(folders: list[Folders] | set[Folders], depth: int) -> set[str]:
    return {parts[depth] for parts in folders if len(parts) > depth}


def _refuse_several_sets(tree: ImageTree, filled: set[Folders]) -> None:
    """nut/train/good and tile/train/good are two data sets, not the classes nut and tile."""
    if any(map(is_only_split, _names_at(filled, 0) - {"train"})):
        return
    inner = {(parts[0], folded(parts[2])) for parts in filled if len(parts) > 2 and is_surely_split(parts[1])}
    shared = [name for name, count in Counter(name for _, name in inner).items() if count > 1 and name.isalpha()]
    if len(shared) > 1 or any(map(is_normal, shared)):
        sets = sorted({top for top, _ in inner})
        raise WslVizError(
            f"{tree.root}: it holds several data sets, each with its own splits and classes ({some(sets)}); "
            "give the folder of one, and train a model for each."
        )


def _nested_copies(filled: set[Folders]) -> set[Folders]:
    """Top folders that hold copies of the other class folders, as flowers/rose does beside rose."""
    tops = _names_at(filled, 0)
    repeated = {parts[:2] for parts in filled if len(parts) > 1 and parts[1] in tops and parts[1] != parts[0]}
    counts = Counter(top for top, name in repeated if not split_named(top) and not split_named(name))
    return {(top,) for top, count in counts.items() if count > 1}


def _split_folders(filled: set[Folders]) -> set[str]:
    """The top folders that are splits. One "train" among vehicles, or "test" against "control", is a class."""
    tops = _names_at(filled, 0)
    nested = {parts[0] for parts in filled if len(parts) > 1}
    named = set(filter(split_named, tops))
    if named == tops or (2 * len(named & nested) > len(nested) and 2 * len(named) >= len(tops)):
        return named
    plain = set(filter(is_only_split, tops))
    inside = _names_at([parts for parts in filled if parts and parts[0] in plain], 1)
    # Whatever its name, a folder with the same class folders as a split is a split too.
    pairs = {parts[:2] for parts in filled if len(parts) > 1}
    shared = Counter(top for top, name in pairs if name in inside and not split_named(name))
    copies = {top for top, count in shared.items() if count > 1} - plain
    is_lone = len(plain) == 1 and not copies and inside.isdisjoint(tops - plain)
    return set() if is_lone and (len(tops) == 2 or set(map(folded, plain)) == {"train"}) else plain | copies


def _places(filled: set[Folders], folders: set[Folders]) -> dict[Folders, Place]:
    """The split and class of each folder that has them. `filled` are the folders that hold images."""
    splits = _split_folders(filled)
    doubled = {top for top in splits if _is_doubled(top, filled)}
    places = {}
    for parts in folders:
        if parts and parts[0] in splits and (names := parts[1 + (parts[0] in doubled) :]):
            places[parts] = split_named(parts[0]) or UNSPLIT, names[0]
    in_splits = {folded(name) for parts, (_, name) in places.items() if parts in filled}
    others = {parts for parts in folders if parts and parts[0] not in splits}
    is_split_inside = are_splits(parts[1] if parts[1:] else "" for parts in others & filled)
    for parts in others:
        if not in_splits or folded(parts[0]) in in_splits:
            inner = len(parts) > 1 and (is_split_inside or is_surely_split(parts[1])) and split_named(parts[1])
            places[parts] = inner or UNSPLIT, parts[0]
    return places


def _is_doubled(top: str, filled: set[Folders]) -> bool:
    """Whether a split is wrapped once more, as in train/train/cat, which unpacking a zip for each split leaves."""
    below = [parts for parts in filled if parts[:1] == (top,)]
    return all(len(parts) > 2 and parts[1].lower() == top.lower() for parts in below)


def _without_unlabelled_splits(places: dict[Folders, Place], filled: set[Folders]) -> dict[Folders, Place]:
    """Drop a split such as test/test or test/unknown, where unlabelled images are often kept to suit ImageFolder."""
    names = defaultdict(set)
    for parts in filled & places.keys():
        names[places[parts][0]].add(folded(places[parts][1]))
    known = names["train"] | names[UNSPLIT]
    unlabelled = {split for split, own in names.items() if len(own) == 1 < len(known) and not own & known}
    return {parts: place for parts, place in places.items() if place[0] not in unlabelled}


def _classes_with_subfolders(places: dict[Folders, Place], filled: set[Folders]) -> list[str]:
    """The classes with several folders inside, which could themselves be the classes."""
    inside = defaultdict(set)
    for parts in filled & places.keys():
        name = places[parts][1]
        inside[name].update([part for part in parts if part != name and not split_named(part)][:1])
    return [f"{name} ({some(sorted(folders), 2)})" for name, folders in sorted(inside.items()) if len(folders) > 1]


def _with_masks(listing: Listing, tree: ImageTree) -> Listing:
    """Attach each image's masks, as its class. In a split that has masks, a normal image gets an empty one."""
    files = tree.masks.of
    outlined = {split for split, sample in listing.samples if sample.path in files}
    samples, frames, bare = [], {}, []
    for split, sample in listing.samples:
        if sample.path in files:
            sample = replace(sample, mask=partial(read_binary_masks, files[sample.path], sample.labels[0]))
            frames[sample.path] = files[sample.path][0]
        elif split in outlined and is_normal(listing.classes[sample.labels[0]]):
            sample = replace(sample, mask=partial(blank_mask, sample.path))
        elif split in outlined:
            bare.append(tree.short(sample.path))
        samples.append((split, sample))
    assumed = [mask for mask in frames.values() if not any(map(is_surely_masks, tree.parts(mask)))]
    warnings = tree.note("Read these as masks of their image's class, and not as training images", assumed)
    return replace(
        listing,
        samples=samples,
        warnings=listing.warnings + warnings + note("These images have no mask, so their outline is not scored", bare),
        read_as=listing.read_as + (" with masks" if outlined else ""),
        explained={mask for path in frames for mask in files[path]},
        mask_sizes=dict(frames),
    )
