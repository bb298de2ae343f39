"""COCO JSON: instances with boxes and outlines."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, ValidationError

from wsl_viz.data.dataset import UNIT_FRAME, Box, Listing, Sample, boxed_sample
from wsl_viz.data.files import check_file_count, folded, note, some
from wsl_viz.data.geometry import VOID, draw_mask
from wsl_viz.data.names import ClassNames, split_of_file
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_PIXELS, MAX_TABLE_BYTES


def _outline(segmentation: Any) -> Any:
    """Tools write a missing outline as [], [[]], {} or "", and some leave out the list around a single polygon."""
    if isinstance(segmentation, list):
        polygons = segmentation if all(isinstance(one, list) for one in segmentation) else [segmentation]
        segmentation = list(filter(None, polygons))
    return segmentation or None


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Image(_Record):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None

    @property
    def size(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height and min(self.width, self.height) > 0 else None


class _Category(_Record):
    id: str
    name: str = Field(min_length=1)
    supercategory: str | None = None


class _RunLengths(_Record):
    size: tuple[int, int]
    counts: list[int] | str


class _Annotation(_Record):
    image_id: str
    category_id: str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | tuple[()] | None = None
    segmentation: Annotated[list[list[FiniteFloat]] | _RunLengths | None, BeforeValidator(_outline)] = None
    iscrowd: bool | None = False
    attributes: object = None  # CVAT writes them

    @property
    def has_box(self) -> bool:
        return any(self.bbox or ())


class _Instances(_Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []


def instance_files(tree: ImageTree) -> list[Path]:
    """The JSON files that hold COCO instances. COCO's own captions and key points lie beside them, and do not count."""
    files = tree.with_suffix({".json"})
    named = [path for path in files if path.name.lower().startswith("instances")]
    return named or [path for path in files if _mentions_coco_keys(path)]


def read_coco(tree: ImageTree, files: list[Path]) -> Listing:
    documents = {file: _parse(file, tree.text(file)) for file in files}
    categories = [one for document in documents.values() for one in document.categories]
    groups = _group_names(categories, list(documents.values()))
    classes = ClassNames((one.name for one in categories if one.name not in groups), files[0], in_order=True)

    frames: dict[Path, tuple[int, int]] = {}
    unlabelled = tree.reading.unlabelled
    samples: dict[tuple[str, Path], tuple[Path, Sample]] = {}  # by split and image, each with its file
    bare: list[Path] = []
    notes = note("Left out categories that only group the others", sorted(groups))
    for file, document in documents.items():
        labels = {one.id: classes.index(one.name) for one in document.categories if one.name not in groups}
        if not document.annotations and len(files) > 1 and unlabelled != "negative":
            notes.append(f"Skipped {tree.short(file)}: it has no annotations, so its images are unlabelled.")
            continue
        if len({image.id for image in document.images}) < len(document.images):
            raise WslVizError(f"{file}: several images have the same id, so their annotations cannot be told apart.")
        instances = defaultdict(list)
        for annotation in document.annotations:
            if annotation.category_id not in labels:
                raise WslVizError(f'{file}: category {annotation.category_id} is used but is not in "categories".')
            instances[annotation.image_id].append((labels[annotation.category_id], annotation))
        largest = max((value for one in document.annotations for value in one.bbox or ()), default=0)
        if in_shares := 0 < largest <= 1:
            notes.append(f"No box of {tree.short(file)} has a value above 1, so they are read as fractions.")
        has_masks = not in_shares and any(annotation.segmentation for annotation in document.annotations)
        split = split_of_file(file.relative_to(tree.root))
        found: dict[Path, list[tuple[int, _Annotation]]] = defaultdict(list)  # an image may be listed twice
        missing = []
        for image in document.images:
            if path := tree.find_image(image.file_name, file, file.stem.rpartition("_")[2], split):
                found[path] += instances[image.id]
                if frame := UNIT_FRAME if in_shares else image.size:
                    frames[path] = frame
            else:
                missing.append(image.file_name)
        bare += [path for path, own in found.items() if not own]
        for path, own in found.items():
            if own or unlabelled != "skip":
                sample = _sample(path, frames.get(path), own, largest > 0, has_masks)
                other, earlier = samples.setdefault((split, path), (file, sample))
                if (earlier.labels, earlier.boxes) != (sample.labels, sample.boxes):
                    both = f"{tree.short(other)} and {tree.short(file)} annotate {tree.short(path)} differently"
                    raise WslVizError(f"{tree.root}: {both}; give the path of one file.")
        if tree.reading.target == "count":
            crowded = (path for path, own in found.items() if any(one.iscrowd for _, one in own))
            notes += tree.note("Counted each crowd as one object in", crowded)
        notes += note(f"Skipped images that {tree.short(file)} names but that are missing", missing)
        unknown = sorted(instances.keys() - {image.id for image in document.images})
        notes += note(f"Skipped annotations of {tree.short(file)} whose image id is not among its images", unknown)
    bare = list(dict.fromkeys(bare))
    if unlabelled == "skip":
        notes += tree.note("Skipped images that have no annotation", bare)
    elif not unlabelled:
        notes += tree.note("Assumed that images with no annotation show no class (--unlabelled)", bare)
    names = some(map(tree.short, files))
    lacks = f"are not in {names}"
    listed = [(split, sample) for (split, _), (_, sample) in samples.items()]
    return Listing(classes.names, listed, notes, f"COCO ({names})", lacks, set(bare), frames, dict(frames))


def _group_names(categories: list[_Category], documents: list[_Instances]) -> set[str]:
    """The names of unused categories that are the supercategory of others, as Roboflow's first one is."""
    parents = {key for one in categories if (key := folded(one.supercategory or "")) != folded(one.name)}
    for document in documents:
        used = {annotation.category_id for annotation in document.annotations}
        parents -= {folded(one.name) for one in document.categories if one.id in used}
    return {one.name for one in categories if folded(one.name) in parents}


def _mentions_coco_keys(path: Path) -> bool:
    if path.stat().st_size > MAX_TABLE_BYTES:
        return True  # so that it is refused by name
    data = path.read_bytes()
    return b'"file_name"' in data and b'"category_id"' in data


def _parse(file: Path, text: str) -> _Instances:
    try:
        document = _Instances.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:3])) or "the file"
        raise WslVizError(f"{file}: not COCO instances ({place}: {first['msg']}).") from error
    check_file_count(len(document.images), file)
    # CVAT sets iscrowd on whatever was painted with a brush, since COCO keeps run lengths for crowds.
    all_crowds = all(one.iscrowd for one in document.annotations)
    for one in document.annotations:
        if all_crowds or (one.attributes is not None and isinstance(one.segmentation, _RunLengths)):
            one.iscrowd = False
    return document


def _sample(
    path: Path, size: tuple[int, int] | None, instances: list[tuple[int, _Annotation]], has_boxes: bool, has_masks: bool
) -> Sample:
    outlined = has_masks and all(annotation.segmentation for _, annotation in instances)
    mask = partial(_draw_mask, path, *size, instances) if outlined and size and math.prod(size) <= MAX_PIXELS else None
    boxes = []
    for label, annotation in instances:
        x, y, width, height = annotation.bbox or (0, 0, 0, 0)
        corners = min(x, x + width), min(y, y + height), max(x, x + width), max(y, y + height)
        boxes.append(Box(label, *corners, bool(annotation.iscrowd)))
    sample = boxed_sample(path, boxes, mask)
    return sample if has_boxes and all(one.has_box for _, one in instances) else replace(sample, boxes=None)


def _draw_mask(path: Path, width: int, height: int, instances: list[tuple[int, _Annotation]]) -> np.ndarray:
    """Crowds are void."""
    outlines = [
        (VOID if one.iscrowd else label + 1, one.model_dump(mode="json")["segmentation"]) for label, one in instances
    ]
    return draw_mask(path, height, width, outlines)
