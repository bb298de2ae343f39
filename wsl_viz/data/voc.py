"""PASCAL VOC: an XML file of boxes for each image, lists of splits, and masks."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from wsl_viz.colours import voc_palette
from wsl_viz.data.dataset import Box, Listing, Sample, boxed_sample
from wsl_viz.data.files import IMAGE_SUFFIXES, folded, note, path_parts
from wsl_viz.data.images import opened
from wsl_viz.data.names import ClassNames, split_named, split_of_folder, words
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.errors import WslVizError

VOC_CLASSES = tuple(
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "  # noqa: SIM905
    "pottedplant sheep sofa train tvmonitor".split()
)
_MASKS_TRIED = 8
_VOID = 255
_VOID_COLOUR = (224, 224, 192)
_LEGEND_FILES = ("labelmap.txt", "class_names.txt", "labels.txt", "classes.txt")  # CVAT's, labelme's and others'

Colour = tuple[int, ...]
Mask = Callable[[], np.ndarray]


class _Annotation(NamedTuple):
    image_name: str
    size: tuple[int, int] | None
    objects: list[tuple[str, tuple[float, float, float, float], bool]]


class _Legend(NamedTuple):
    """The class of each mask value in turn, None for background; and its colour, if masks are painted in their own."""

    names: tuple[str | None, ...]
    colours: tuple[Colour, ...] = ()


def annotation_files(tree: ImageTree, share: float = 0.5) -> list[Path]:
    """The XML files in an Annotations folder, or else those named after more than `share` of the images."""
    files = tree.with_suffix({".xml"})
    if standard := [path for path in files if path.parts[-2].lower() == "annotations"]:
        return standard
    paired = [path for path in files if tree.has_image(path.stem)]
    return paired if len(paired) > share * len(tree.photos) else []


def mask_files(tree: ImageTree) -> dict[Path, Path]:
    """Each image's mask of classes."""
    pairs = ((image, mask) for image, masks in tree.masks.of.items() for mask in masks)
    return {image: mask for image, mask in pairs if "segmentationclass" in map(str.lower, tree.parts(mask))}


def read_voc(tree: ImageTree, files: list[Path]) -> Listing:
    annotated, explained, warnings = _annotations(tree, files)
    outlined = mask_files(tree)
    classes, masks = _classes_and_masks(tree, annotated, outlined, warnings)
    lists, samples, unlisted = _split_lists(tree), [], []
    for image in dict.fromkeys([*annotated, *tree.photos]):
        if image in annotated:
            boxes = [Box(classes.index(name), *corners, hard) for name, corners, hard in annotated[image].objects]
            sample = boxed_sample(image, boxes, masks.get(image))
        elif image in masks:
            sample = Sample(image, _shown(masks[image]), mask=masks[image])
        elif tree.reading.unlabelled == "negative" and image not in explained:
            sample = boxed_sample(image, [], None)
        else:
            continue
        splits = lists.get(folded(image.stem), ()) if lists else [split_of_folder(tree.parts(image)[:-1])]
        samples += [(split, sample) for split in splits]
        if not splits:
            unlisted.append(image)
    warnings += note("Skipped images that are in no list of ImageSets", (image.stem for image in unlisted))
    absent = lists.keys() - {folded(path.stem) for path in (*tree.photos, *files)}
    warnings += note("Skipped listed images that are missing and have no annotation", sorted(absent))
    return Listing(
        classes.names,
        samples,
        warnings,
        "PASCAL VOC",
        "have no annotation (if they show no class, take unlabelled images for negatives)",
        explained | tree.masks.files | set(unlisted),
        {image: annotation.size for image, annotation in annotated.items() if annotation.size},
        dict(outlined),
    )


def _annotations(tree: ImageTree, files: list[Path]) -> tuple[dict[Path, _Annotation], set[Path], list[str]]:
    """Each image's annotation, the images whose annotation is faulty, and warnings."""
    annotated, faulty, faults, missing, repeated = {}, set(), [], [], []
    for file in files:
        image = tree.find_image(file.stem, file, "JPEGImages")
        try:
            annotation = _parse(_document(tree, file))
        except WslVizError:
            raise
        except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
            faults.append(f"{tree.short(file)}: not a valid VOC annotation ({error})")
            faulty |= {image} if image else set()
            continue
        image = image or tree.find_image(annotation.image_name, file, "JPEGImages")
        if image is None:
            missing.append(file)
        elif image in annotated:
            repeated.append(file)
        else:
            annotated[image] = annotation
    warnings = note("Skipped images for their annotation", faults)
    warnings += tree.note("Skipped annotations whose image is missing", missing)
    return annotated, faulty, warnings + tree.note("Skipped second annotations of an image", repeated)


def _document(tree: ImageTree, file: Path) -> ElementTree.Element:
    """Parse an XML file. Labelling tools on Windows use the local encoding without declaring it."""
    if tree.reading.encoding:
        return ElementTree.fromstring(tree.text(file))
    data = file.read_bytes()
    try:
        return ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError):
        if data.rstrip().endswith(b"</annotation>"):
            tree.text(file)  # which says what to do, if the encoding is the cause
        raise


def _parse(root: ElementTree.Element) -> _Annotation:
    if root.tag != "annotation":
        raise ValueError(f"it starts with <{root.tag}>")
    objects = []
    for element in root.findall("object"):
        box = element.find("bndbox")
        x0, y0, x1, y1 = (float(_text(box, side)) for side in ("xmin", "ymin", "xmax", "ymax"))
        if not math.isfinite(x0 + y0 + x1 + y1):
            raise ValueError("a box's corner is not a number")
        difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
        # VOC counts pixels from 1 and includes the last.
        corners = max(min(x0, x1) - 1, 0), max(min(y0, y1) - 1, 0), max(x0, x1), max(y0, y1)
        objects.append((_text(element, "name"), corners, difficult))
    size = root.find("size")
    sides = [] if size is None else [size.findtext(side, "").strip().partition(".")[0] for side in ("width", "height")]
    stated = [int(side) for side in sides if side.isdecimal() and int(side)]
    return _Annotation(
        root.findtext("filename", "").strip(), (stated[0], stated[1]) if len(stated) == 2 else None, objects
    )


def _text(element: ElementTree.Element | None, tag: str) -> str:
    if element is not None and (text := element.findtext(tag, "").strip()):
        return text
    raise ValueError(f"an object has no {tag}")


def _classes_and_masks(
    tree: ImageTree, annotated: dict[Path, _Annotation], files: dict[Path, Path], warnings: list[str]
) -> tuple[ClassNames, dict[Path, Mask]]:
    """Masks number the classes as their legend says, or as VOC does, or else in alphabetical order if that fits."""
    mentions = [name for annotation in annotated.values() for name, *_ in annotation.objects]
    legend = _read_legend(tree, next(iter(files.values()))) if files else None
    if files and not legend and mentions and {folded(name) for name in set(mentions)} <= set(VOC_CLASSES):
        legend = _Legend((None, *VOC_CLASSES))  # masks number all twenty, even in a part of VOC
    classes = ClassNames(mentions + list(filter(None, legend.names if legend else ())), tree.root)
    known = legend or _Legend((None, *classes.names))
    values = tuple(0 if name is None else classes.index(name) + 1 for name in known.names)
    masks: dict[Path, Mask] = {image: partial(_read_mask, file, values, known.colours) for image, file in files.items()}
    if legend or not files:
        return classes, masks
    boxed = {
        image: {classes.index(name) for name, *_ in annotated[image].objects} for image in masks if image in annotated
    }
    distinct = {
        frozenset(labels): image for image, labels in boxed.items() if 0 < len(labels) < max(2, len(values) - 1)
    }
    tried = sorted(distinct.items(), key=lambda one: len(one[0]))[:_MASKS_TRIED]
    with suppress(WslVizError):
        if tried and all(set(_shown(masks[image])) <= labels for labels, image in tried):
            return classes, masks
    warnings.append(
        "Left out the masks, since nothing shows which class each value is; add a labelmap.txt beside them."
    )
    return classes, {}


def _shown(mask: Mask) -> tuple[int, ...]:
    return tuple(value - 1 for value in np.unique(mask()).tolist() if value > 0)


def _split_lists(tree: ImageTree) -> dict[str, set[str]]:
    """The splits of each image's name. Main's lists overrule Segmentation's. train_val.txt is the class "train"."""
    main: dict[str, set[str]] = defaultdict(set)
    segmentation: dict[str, set[str]] = defaultdict(set)
    for file in tree.with_suffix({".txt"}):
        lists = {"main": main, "imagesets": main, "segmentation": segmentation}.get(file.parent.name.lower())
        if lists is not None and file.stem.isalpha() and (split := split_named(file.stem)):
            for name in (folded(name) for line in tree.lines(file) for name in path_parts(line)[-1:]):
                stem, dot, suffix = name.rpartition(".")
                lists[stem if dot + suffix in IMAGE_SUFFIXES else name].add(split)
    return {**segmentation, **main}


def _read_legend(tree: ImageTree, mask: Path) -> _Legend | None:
    """The list of classes in a folder above the masks, if there is one. CVAT's lines are name:r,g,b:parts:actions."""
    files = [
        file for folder in mask.parents for file in tree.folders.get(folder, ()) if file.name.lower() in _LEGEND_FILES
    ]
    if not files:
        return None
    file = min(files, key=lambda file: _LEGEND_FILES.index(file.name.lower()))
    lines = [line for line in tree.lines(file) if not line.startswith("#") and line != "__ignore__"]
    fields = [line.rsplit(":", 3) for line in lines]
    colours: list[Colour] = []
    if all(len(one) == 4 for one in fields):
        lines = [name.strip() for name, *_ in fields]
        try:
            colours = [tuple(bytes(map(int, one[1].split(",")))) for one in fields if one[1]]
        except ValueError as error:
            raise WslVizError(f"{tree.short(file)}: a colour must be three numbers from 0 to 255.") from error
    names = [None if words(name) == ["background"] else name for name in lines]
    if None not in names:
        names, colours = [None, *names], [(0, 0, 0), *colours]
    is_painted = len(set(colours)) == len(names) and all(len(colour) == 3 for colour in colours)
    return _Legend(tuple(names), tuple(colours) if is_painted else ())


def _read_mask(path: Path, values: tuple[int, ...], colours: tuple[Colour, ...] = ()) -> np.ndarray:
    """A mask in the form of `Sample.mask`. `values` and `colours` have an item for each entry of the legend."""
    with opened(path, str(path)) as image:
        if colours and (image.mode in ("RGB", "RGBA") or _is_painted_in(image, colours)):
            entries = _legend_entries(image.convert("RGB"), colours)
        elif image.mode in ("RGB", "RGBA"):
            entries = np.asarray(image.convert("RGB").quantize(palette=voc_palette(), dither=Image.Dither.NONE))
        else:
            entries = np.asarray(image).astype(np.int32)
    is_void = entries == _VOID
    if entries.ndim != 2 or (entries[~is_void] >= len(values)).any():
        raise WslVizError(f"{path}: a mask holds 0, a class's number from 1 to {len(values) - 1}, or {_VOID} for void.")
    return np.where(is_void, -1, np.take(values, entries, mode="clip")).astype(np.int16)


def _is_painted_in(image: Image.Image, colours: tuple[Colour, ...]) -> bool:
    used = image.convert("RGB").getcolors() if image.mode == "P" else None
    return bool(used) and all(colour in (*colours, _VOID_COLOUR) for _, colour in used or ())


def _legend_entries(image: Image.Image, colours: tuple[Colour, ...]) -> np.ndarray:
    """Each pixel's entry in the legend. Any other colour is void."""
    weights = np.array([65536, 256, 1], dtype=np.int32)
    packed = np.asarray(image) @ weights
    entries = np.full(packed.shape, _VOID)
    for entry, colour in enumerate(colours):
        entries[packed == np.dot(colour, weights)] = entry
    return entries
