"""Finding an experiment's data in a folder, which may be the set's own or one above it."""

import re
from collections.abc import Callable
from pathlib import Path

from wsl_viz.bags.readers import BAG_SUFFIXES
from wsl_viz.data.files import IMAGE_SUFFIXES, is_hidden, some
from wsl_viz.data.names import split_named
from wsl_viz.errors import WslVizError

DEPTH = 3  # of the folders that are looked into, as in DIR/pascal/VOCdevkit/VOC2007
# UCI calls the Musk sets clean1 and clean2.
MIL_NAMES = {
    name: re.compile(rf"(?<![a-z]){pattern}(?![a-z\d])")
    for name, pattern in {
        "Musk1": r"(musk|clean)[ _-]?1(norm)?",
        "Musk2": r"(musk|clean)[ _-]?2(norm)?",
        "Elephant": "elephant",
        "Fox": "fox",
        "Tiger": "tiger",
    }.items()
}
# The original archive puts CAL, MIT or PAR before some of these.
SCENE_NAME = re.compile(
    "(cal|mit|par)?(bedroom|coast|forest|highway|industrial|insidecity|kitchen|livingroom|mountain|office|opencountry"
    "|store|street|suburb|tallbuilding)"
)


def mil_files(data: Path) -> dict[str, Path]:
    """A file for each set that is there. Of several copies, the least deep with the shortest name is taken."""
    files = [data] if data.is_file() else [one for depth in range(DEPTH + 1) for one in _glob(data, "*/" * depth + "*")]
    files = [file for file in files if file.suffix.lower() in BAG_SUFFIXES and file.is_file()]
    files.sort(key=lambda file: (len(file.parts), len(file.name)))
    copies = {name: [one for one in files if pattern.search(one.stem.lower())] for name, pattern in MIL_NAMES.items()}
    return {name: found[0] for name, found in copies.items() if found}


def voc_folder(data: Path) -> Path | None:
    return _only(data, lambda folder: any(folder.glob("[Aa]nnotations/*.[Xx][Mm][Ll]")), "2007")


def scene_folder(data: Path) -> Path | None:
    """Its classes have 15-Scene's names. Some copies number them instead, and are known by the folder's name."""

    def has_scene_names(folder: Path) -> bool:
        names = _class_names(folder)
        return len(names) > 1 and 2 * sum(bool(SCENE_NAME.fullmatch(name)) for name in names) > len(names)

    def is_called_scenes(folder: Path) -> bool:
        return "scene" in folder.name.lower() and len(_class_names(folder)) > 1

    return _only(data, has_scene_names, "15") or _only(data, is_called_scenes, "15")


def _only(data: Path, matches: Callable[[Path], bool], hint: str) -> Path | None:
    """The least deep folder that matches. Of several, the one with `hint` in its name."""
    for depth in range(DEPTH + 1):
        if found := list(filter(matches, _glob(data, "*/" * depth) if depth else [data])):
            found = [folder for folder in found if hint in folder.name] or found
            if len(found) > 1:
                names = some([str(folder.relative_to(data)) for folder in found], 4)
                raise WslVizError(f"{data}: several sets could be meant ({names}); give the folder of one.")
            return found[0]
    return None


def _class_names(folder: Path) -> set[str]:
    """Of the folders of images in it or in its splits, in lower-case letters and digits."""
    inner = [one for top in _glob(folder, "*/") for one in (_glob(top, "*/") if split_named(top.name) else [top])]
    filled = (one for one in inner if any(file.suffix.lower() in IMAGE_SUFFIXES for file in _glob(one, "*")))
    return {re.sub(r"[\W_]", "", one.name.lower()) for one in filled}


def _glob(folder: Path, pattern: str) -> list[Path]:
    """The sorted matches that are not hidden."""
    return sorted(path for path in folder.glob(pattern) if not any(map(is_hidden, path.parts[len(folder.parts) :])))
