"""A folder per class, with or without folders for the splits."""

from pathlib import Path

from wsl_viz.data.dataset import UNSPLIT, Listing, Sample
from wsl_viz.data.files import Tree, some
from wsl_viz.data.images import is_image
from wsl_viz.data.names import ClassNames, split_named

Folders = tuple[str, ...]


def read_class_folders(tree: Tree) -> Listing | None:
    """The images under their class folders, or None if there are not two classes."""
    images = {path: path.parent.relative_to(tree.root).parts for path in tree.files if is_image(path)}
    wrapper = _wrapper(set(images.values()))
    inside = {
        parts[len(wrapper) :]: folder
        for folder in tree.folders
        if (parts := folder.relative_to(tree.root).parts)[: len(wrapper)] == wrapper
    }
    places = _places({parts for parts, folder in inside.items() if _holds_image(tree, folder, images)}, set(inside))
    place_of = {inside[parts]: place for parts, place in places.items()}
    placed = [(path, *place_of[path.parent]) for path in images if path.parent in place_of]
    classes = ClassNames([name for *_, name in placed] + [name for _, name in places.values()], tree.root)
    samples = [(split, Sample(path, (classes.index(name),))) for path, split, name in placed]
    if len({sample.labels for _, sample in samples}) < 2:
        return None
    warnings = []
    if stray := [tree.short(path) for path in images if path.parent not in place_of]:
        warnings.append(f"Skipped images that are in no class folder: {some(stray)}.")
    if others := [tree.short(path) for path in tree.files if path not in images and path.parent in place_of]:
        warnings.append(f"Skipped files that are not images in a known format: {some(others)}.")
    return Listing(classes.names, samples, warnings)


def _holds_image(tree: Tree, folder: Path, images: dict[Path, Folders]) -> bool:
    return any(folder / name in images for name in tree.folders[folder])


def _wrapper(filled: set[Folders]) -> Folders:
    """The folders that enclose all the others, as a zip's top folder does. A lone "train" is a split, not one."""
    wrapper: Folders = ()
    while True:
        depth = len(wrapper)
        below = [parts[depth:] for parts in filled if len(parts) > depth]
        tops = {parts[0] for parts in below}
        if len(tops) != 1 or (split_named(below[0][0]) and not any(map(split_named, _names_at(below, 1)))):
            return wrapper
        wrapper += (tops.pop(),)


def _names_at(folders: list[Folders] | set[Folders], depth: int) -> set[str]:
    return {parts[depth] for parts in folders if len(parts) > depth}


def _places(filled: set[Folders], folders: set[Folders]) -> dict[Folders, tuple[str, str]]:
    """The split and class of each folder that has them. `filled` are the folders that hold images."""
    # "train" and "test" can be classes: they are splits if they hold folders, and most of their neighbours are too.
    tops = _names_at(filled, 0)
    nested = {parts[0] for parts in filled if len(parts) > 1}
    splits_outside = 2 * len(list(filter(split_named, nested))) > len(nested)
    splits_outside &= 2 * len(list(filter(split_named, tops))) >= len(tops)
    splits_inside = all(len(parts) > 1 and split_named(parts[1]) for parts in filled if parts)
    doubled = {top for top in nested if _is_doubled(top, filled)} if splits_outside else set()
    places = {}
    for parts in sorted(folders - {()}):
        if splits_outside:
            split, names = split_named(parts[0]), parts[1:]
            if parts[0] in doubled:
                names = names[1:]
        else:
            split, names = split_named(parts[1]) if splits_inside and len(parts) > 1 else UNSPLIT, parts
        if split and names:
            places[parts] = split, names[0]
    return places


def _is_doubled(top: str, filled: set[Folders]) -> bool:
    """Whether a split is wrapped once more, as in train/train/cat, which unpacking a zip for each split leaves."""
    below = [parts for parts in filled if parts[:1] == (top,)]
    return all(len(parts) > 2 and parts[1].lower() in (top.lower(), "images") for parts in below)
