"""COCO JSON: instances with boxes and outlines."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError

from wsl_viz.data.dataset import Box, Listing, Sample, boxed_sample
from wsl_viz.data.files import check_file_count, folded, note, some
from wsl_viz.data.finding import ImageTree
from wsl_viz.data.names import check_class_count, split_of_file
from wsl_viz.data.outlines import VOID, draw_mask
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_PIXELS, MAX_TABLE_BYTES


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Image(_Record):
    id: str
    file_name: str
    width: int = 0
    height: int = 0


class _Category(_Record):
    id: str
    name: str
    supercategory: str | None = None


class _RunLengths(_Record):
    size: tuple[int, int]
    counts: list[int] | str


class _Annotation(_Record):
    image_id: str
    category_id: str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | tuple[()] | None = None
    segmentation: list[list[FiniteFloat]] | _RunLengths | None = None
    iscrowd: bool | None = False


class _Instances(_Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def instance_files(tree: ImageTree) -> list[Path]:
    """The JSON files that hold COCO instances. COCO's own captions and key points lie beside them, and do not count."""
    files = tree.with_suffix({".json"})
    named = [path for path in files if path.name.lower().startswith("instances")]
    return named or [path for path in files if _mentions_coco_keys(path)]


def read_coco(tree: ImageTree, files: list[Path]) -> Listing:
    documents = {file: _parse(file, tree.text(file)) for file in files}
    spellings, groups = _class_names(list(documents.values()))
    check_class_count(len(spellings), files[0])
    indices = {key: index for index, key in enumerate(spellings)}

    frames: dict[Path, tuple[int, int]] = {}
    samples, notes = [], note("Left out categories that only group the others", groups)
    for file, document in documents.items():
        labels = {one.id: indices[folded(one.name)] for one in document.categories if folded(one.name) in indices}
        if not document.annotations and len(files) > 1:
            notes.append(f"Skipped {tree.short(file)}: it has no annotations, so its images are unlabelled.")
            continue
        if len({image.id for image in document.images}) < len(document.images):
            raise WslVizError(f"{file}: several images have the same id, so their annotations cannot be told apart.")
        instances = defaultdict(list)
        for annotation in document.annotations:
            if annotation.category_id not in labels:
                raise WslVizError(f'{file}: category {annotation.category_id} is used but is not in "categories".')
            instances[annotation.image_id].append((labels[annotation.category_id], annotation))
        has_boxes = any(annotation.bbox for annotation in document.annotations)
        has_masks = any(annotation.segmentation for annotation in document.annotations)
        split, missing = split_of_file(file.relative_to(tree.root)), []
        for image in document.images:
            if path := tree.find_image(image.file_name, file, file.stem.rpartition("_")[2], split):
                samples.append((split, _sample(path, image, instances[image.id], has_boxes, has_masks)))
                frames |= {path: (image.width, image.height)} if min(image.width, image.height) > 0 else {}
            else:
                missing.append(image.file_name)
        notes += note(f"Skipped images that {tree.short(file)} names but that are missing", missing)
        unknown = sorted(instances.keys() - {image.id for image in document.images})
        notes += note(f"Skipped annotations of {tree.short(file)} whose image id is not among its images", unknown)
    names = some(map(tree.short, files))
    return Listing(
        tuple(spellings.values()), samples, notes, f"COCO ({names})", f"are not in {names}", set(), frames, dict(frames)
    )


def _class_names(documents: list[_Instances]) -> tuple[dict[str, str], list[str]]:
    """The classes by their folded names, and the categories that are nothing but the supercategory of others."""
    spellings: dict[str, str] = {}
    used, parents = set(), set()
    for document in documents:
        ids = {annotation.category_id for annotation in document.annotations}
        for category in document.categories:
            key = folded(category.name)
            spellings.setdefault(key, category.name)
            used |= {key} if category.id in ids else set()
            parents |= {folded(category.supercategory or "")} - {key}
    groups = [spellings.pop(key) for key in sorted(spellings.keys() & parents - used)]
    return spellings, groups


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
    return document


def _sample(
    path: Path, image: _Image, instances: list[tuple[int, _Annotation]], has_boxes: bool, has_masks: bool
) -> Sample:
    outlined = has_masks and all(annotation.segmentation for _, annotation in instances)
    sized = min(image.width, image.height) > 0 and image.width * image.height <= MAX_PIXELS
    mask = partial(_draw_mask, path, image.height, image.width, instances) if outlined and sized else None
    boxes = []
    for label, annotation in instances:
        x, y, width, height = annotation.bbox or (0, 0, 0, 0)
        boxes.append(Box(label, x, y, x + width, y + height, bool(annotation.iscrowd)))
    sample = boxed_sample(path, boxes, mask)
    boxed = has_boxes and all(annotation.bbox for _, annotation in instances)
    return sample if boxed else Sample(path, sample.labels, sample.ignored, None, mask)


def _draw_mask(path: Path, height: int, width: int, instances: list[tuple[int, _Annotation]]) -> np.ndarray:
    """Crowds are void."""
    outlines = [
        (VOID if one.iscrowd else label + 1, one.model_dump(mode="json")["segmentation"]) for label, one in instances
    ]
    return draw_mask(path, height, width, outlines)
