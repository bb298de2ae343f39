"""PASCAL VOC: an XML file of boxes for each image, lists of splits, and masks."""

import math
from collections import defaultdict
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from wsl_viz.colours import voc_palette
from wsl_viz.data.dataset import Box, Listing, boxed_sample
from wsl_viz.data.files import folded, some
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.images import SUFFIXES, opened
from wsl_viz.data.names import SPLITS, ClassNames, split_named, split_of_file
from wsl_viz.errors import WslVizError

VOC_CLASSES = tuple(
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "  # noqa: SIM905
    "pottedplant sheep sofa train tvmonitor".split()
)
_VOID = 255

Instance = tuple[str, tuple[float, float, float, float], bool]


def annotation_files(tree: ImageTree) -> list[Path]:
    """The XML files in an Annotations folder, or else those beside most of the images."""
    files = tree.with_suffix({".xml"})
    if standard := [path for path in files if path.parent.name.lower() == "annotations"]:
        return standard
    paired = [path for path in files if tree.has_image(path.stem)]
    return paired if 2 * len(paired) > len(tree.with_suffix(SUFFIXES)) else []


def read_voc(tree: ImageTree, files: list[Path]) -> Listing:
    warnings, missing, annotated = [], [], {}
    for file in files:
        try:
            named, instances = _parse(file)
        except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
            warnings.append(f"Skipped {tree.short(file)}: not a valid VOC annotation ({error}).")
            continue
        if image := tree.find_image(file.stem, file, "JPEGImages") or tree.find_image(named, file, "JPEGImages"):
            annotated[file] = image, instances
        else:
            missing.append(tree.short(file))

    masks = {path.stem: path for path in tree.with_suffix({".png"}) if path.parent.name.lower() == "segmentationclass"}
    mentions = [name for _, instances in annotated.values() for name, *_ in instances]
    if masks and set(map(folded, mentions)) <= set(VOC_CLASSES):  # masks number all twenty, even in a part of VOC
        mentions += VOC_CLASSES
    classes = ClassNames(mentions, tree.root)

    lists, samples, unlisted = _split_lists(tree), [], []
    for file, (image, instances) in annotated.items():
        boxes = [Box(classes.index(name), *corners, difficult) for name, corners, difficult in instances]
        mask = partial(_read_mask, masks[file.stem], len(classes.names)) if file.stem in masks else None
        sample = boxed_sample(image, boxes, mask)
        splits = lists.get(folded(file.stem), ()) if lists else [split_of_file(_folder_of(file, tree))]
        samples += [(split, sample) for split in splits]
        if not splits:
            unlisted.append(file.stem)
    for cause, names in [
        ("annotations whose image is missing", missing),
        ("images that are in no list of ImageSets/Main", unlisted),
        ("listed images that have no annotation", sorted(lists.keys() - {folded(file.stem) for file in files})),
    ]:
        if names:
            warnings.append(f"Skipped {cause}: {some(names)}.")
    stems = {file.stem for file in files}
    return Listing(
        classes.names,
        samples,
        warnings,
        explained=tree.masks.files | {path for path in tree.photos if path.stem in stems},
    )


def _folder_of(file: Path, tree: ImageTree) -> Path:
    """An image's own name says nothing of its split: it may be train_017.xml for the vehicle."""
    return file.relative_to(tree.root).with_name("_")


def _parse(file: Path) -> tuple[str, list[Instance]]:
    root = ElementTree.parse(file).getroot()
    if root.tag != "annotation":
        raise ValueError(f"it starts with <{root.tag}>")
    instances = []
    for element in root.findall("object"):
        x0, y0, x1, y1 = (float(_text(element, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax"))
        if not math.isfinite(x0 + y0 + x1 + y1):
            raise ValueError("a box's corner is not a number")
        difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
        # VOC counts pixels from 1 and includes the last.
        instances.append((_text(element, "name"), (max(x0 - 1, 0), max(y0 - 1, 0), x1, y1), difficult))
    return root.findtext("filename", "").strip(), instances


def _text(element: ElementTree.Element, path: str) -> str:
    if text := element.findtext(path, "").strip():
        return text
    raise ValueError(f"an object has no {path}")


def _split_lists(tree: ImageTree) -> dict[str, set[str]]:
    """The splits of each image's name. Per-class lists, such as train_val.txt for the vehicle, are not splits."""
    lists = defaultdict(set)
    for file in tree.with_suffix({".txt"}):
        split = split_named(file.stem)
        if split in SPLITS and file.stem.isalpha() and file.parent.name.lower() in ("main", "imagesets"):
            for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
                if name := Path(line.strip().replace("\\", "/")).name:
                    lists[folded(Path(name).stem if Path(name).suffix.lower() in SUFFIXES else name)].add(split)
    return lists


def _read_mask(path: Path, class_count: int) -> np.ndarray:
    with opened(path, str(path)) as image:
        if image.mode in ("RGB", "RGBA"):
            image = image.convert("RGB").quantize(palette=voc_palette(), dither=Image.Dither.NONE)
        mask = np.asarray(image).astype(np.int16)
    mask[mask == _VOID] = -1
    if mask.ndim != 2 or mask.max() > class_count:
        raise WslVizError(f"{path}: a mask holds 0, a class's number from 1 to {class_count}, or {_VOID} for void.")
    return mask
