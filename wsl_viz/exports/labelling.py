"""Turning a folder of images into a model-labelled data set: VOC palette masks, COCO JSON, YOLO boxes and tables."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from wsl_viz.data.files import storable
from wsl_viz.data.images import image_bytes, opened
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.exports.annotations import coco_annotations, yolo_lines, yolo_settings
from wsl_viz.exports.results import OBJECTS, RESULTS, ImageResult, image_result, write_tables
from wsl_viz.masks.segmentation import segment
from wsl_viz.models.model import Model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import write_file

FORMAT = 1
MASKS, INDEX, LABELS, README = "SegmentationClass", "instances.json", "labels.txt", "README.txt"
BOXES, SETTINGS, IMAGES = "labels", "data.yaml", "images"
_OWN_NAMES = (MASKS, LABELS, README, BOXES, SETTINGS, INDEX)
_GUIDE = f"""\
{MASKS}/ holds VOC masks. Line n of {LABELS}, counted from 0, names mask value n.
{INDEX} is COCO.
{BOXES}/ and {SETTINGS} are YOLO, which wants the images in {IMAGES}/ beside them.
{RESULTS} has a row for each image, and {OBJECTS} one for each object.
"""
_VOID = 255
_RESERVE = ".room-for-the-index"
_SPARE_BYTES = 16_384  # a disk gives out whole blocks
_GROWTH = 1.1  # the index is rewritten whenever the set has grown this much, in case the process is killed


@dataclass(frozen=True, eq=False)
class Labelled:
    """One image. `mask` is a PNG file whose values `found` names."""

    name: Path
    source: Path
    size: dict[str, int]
    mask: bytes
    found: dict[int, str]
    annotations: list[dict[str, Any]]
    result: ImageResult


def label_image(name: Path, evidence: Evidence, level: str, threshold: float | None = None) -> Labelled:
    segmentation, photo = segment(evidence, level, threshold), evidence.photo
    return Labelled(
        name,
        Path(photo.name),
        {"width": photo.width, "height": photo.height},
        image_bytes(segmentation.to_image()),
        segmentation.found,
        list(coco_annotations(segmentation)),
        image_result(evidence, segmentation),
    )


def write_labels(
    model: Model,
    results: Iterable[Labelled],
    out: Path,
    level: str,
    progress: Progress = SILENT,
    with_images: bool = False,
) -> dict[str, int]:
    """Write a set, or add to this model's earlier one, and return counts. However it ends, what is done is indexed."""
    labels, counts = None, {"images": 0, "objects": 0}
    try:
        for labelled in results:
            labels = labels or _LabelledSet(model, out, level, progress)
            labels.add(labelled, with_images)
            counts["images"] += 1
            counts["objects"] += len(labelled.annotations)
    finally:
        if labels:
            labels.close()
    return counts


class _LabelledSet:
    def __init__(self, model: Model, out: Path, level: str, progress: Progress) -> None:
        self.out, self.progress, self.classes, name = out, progress, model.classes, storable(model.name)
        description = f"Model-labelled by wsl-viz with the model {name}. No person has checked these labels."
        self.heading = {
            "info": {
                "description": description,
                "format": FORMAT,
                "labelled_by": "model",
                "model": name,
                "level": level,
                "tile": model.encoders[0].tile,
            },
            "licenses": [],
            "categories": [{"id": label, "name": one} for label, one in enumerate(model.classes, 1)],
        }
        # One value for a class in every mask: its own where a palette holds them all, else in order of appearance.
        self.values = list(map(_line, model.classes)) if len(model.classes) < _VOID else []
        self.images: dict[str, tuple[dict[str, Any], list[dict[str, Any]]]] = {}
        self.overflowed = False
        self._take_over()
        self.taken = {image["mask_file"].casefold() for image, _ in self.images.values()}
        write_file(out / README, f"{description}\n\n{_GUIDE}".encode())
        write_file(out / SETTINGS, yolo_settings(model.classes, IMAGES))
        self.unreserved = self._write_index() + _SPARE_BYTES

    def add(self, labelled: Labelled, with_image: bool) -> None:
        name = labelled.name.as_posix()
        mask_file = self.images[name][0]["mask_file"] if name in self.images else self._new_mask_file(labelled.name)
        image = {"file_name": name, "mask_file": mask_file, **labelled.size, "result": labelled.result}
        entry, path, mask = (image, labelled.annotations), self.out / MASKS / mask_file, self._renumbered(labelled)
        self._reserve(2 * len(json.dumps(entry)) + 40 * (1 + len(labelled.annotations)))  # with its rows and ids
        if with_image:
            self._copy(labelled, (self.out / IMAGES / mask_file).with_suffix(labelled.source.suffix))
        boxes = yolo_lines(labelled.annotations, **labelled.size)
        write_file((self.out / BOXES / mask_file).with_suffix(".txt"), boxes)
        try:
            write_file(path, mask)
        finally:
            with suppress(OSError):
                if path.read_bytes() == mask:  # an interruption may come just before the renaming, or just after
                    self.images[name] = entry
        if len(self.images) > _GROWTH * self.indexed:
            self._write_index()

    def close(self) -> None:
        (self.out / _RESERVE).unlink(missing_ok=True)
        self._write_index()

    def _take_over(self) -> None:
        """Go on with an earlier set of the same kind, and move any other out of the way."""
        if not any((self.out / name).exists() for name in _OWN_NAMES):
            return
        with suppress(OSError, ValueError, KeyError, TypeError):
            earlier = json.loads((self.out / INDEX).read_bytes())
            if all(earlier[key] == value for key, value in self.heading.items()):
                by_id: dict[int, Any] = {image.pop("id"): (image, []) for image in earlier["images"]}
                for annotation in earlier["annotations"]:
                    by_id[annotation["image_id"]][1].append(annotation)
                self.values = (self.out / LABELS).read_text(encoding="utf-8").splitlines()[1:]
                self.images = {
                    image["file_name"]: (image, annotations)
                    for image, annotations in by_id.values()
                    if (self.out / MASKS / image["mask_file"]).is_file() and _is_inside(image["mask_file"])
                }
                return
        aside = next(folder for number in count(1) if not (folder := self.out / f"earlier-{number}").exists())
        aside.mkdir()
        for name in (RESULTS, OBJECTS, *_OWN_NAMES):
            with suppress(FileNotFoundError):
                (self.out / name).rename(aside / name)
        self.progress.warn(f"{self.out} held other labels, which are now in {aside.name}.")

    def _copy(self, labelled: Labelled, target: Path) -> None:
        content = labelled.source.read_bytes()
        if target.exists() and target.read_bytes() == content:
            return
        if target.exists() and labelled.name.as_posix() not in self.images:
            raise WslVizError(f"{target}: another image has this name; choose an empty folder for the set.")
        write_file(target, content)

    def _new_mask_file(self, name: Path) -> str:
        readable = Path(storable(name.as_posix()))  # a zip takes no name that is not UTF-8
        mask = readable.with_suffix(".png")
        while mask.as_posix().casefold() in self.taken:  # a.jpg beside a.png
            mask = mask.with_stem(f"{mask.stem}{readable.suffix or '_'}")
        if mask.stem != readable.stem:
            self.progress.warn(f"Another image shares the name of {readable}, so its labels are named {mask.stem}.")
        self.taken.add(mask.as_posix().casefold())
        return mask.as_posix()

    def _renumbered(self, labelled: Labelled) -> bytes:
        table = list(range(256))
        for value, name in labelled.found.items():
            if _line(name) not in self.values and len(self.values) < _VOID - 1:
                self.values.append(_line(name))
            table[value] = self.values.index(_line(name)) + 1 if _line(name) in self.values else _VOID
            if table[value] == _VOID and not self.overflowed:
                self.overflowed = True
                self.progress.warn(
                    f"A palette mask holds {_VOID - 1} classes. Those found later, from {name} on, are void ({_VOID}) "
                    f"in the masks, and whole in {INDEX}."
                )
        if table == list(range(256)):
            return labelled.mask
        with opened(labelled.mask, str(labelled.name)) as mask:
            return image_bytes(mask.point(table))

    def _reserve(self, size: int) -> None:
        """Hold room on the disk, so that the index can still be written when it is full."""
        size, self.unreserved = size + self.unreserved, 0
        try:
            with (self.out / _RESERVE).open("ab") as file:
                file.write(os.urandom(size))  # zeros take no room on a disk that compresses
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.out)) from error

    def _write_index(self) -> int:
        """Returns the bytes written."""
        images, annotations = [], []
        for number, (image, objects) in enumerate(self.images.values(), 1):
            images.append({"id": number} | image)
            annotations += [one | {"image_id": number} for one in objects]
        numbered = [one | {"id": number} for number, one in enumerate(annotations, 1)]
        index = json.dumps(self.heading | {"images": images, "annotations": numbered}).encode()
        write_file(self.out / LABELS, "".join(f"{name}\n" for name in ("background", *self.values)).encode())
        write_file(self.out / INDEX, index)
        write_tables(self.out, self.classes, {name: image["result"] for name, (image, _) in self.images.items()})
        self.indexed = len(self.images)
        return len(index)


def _line(name: str) -> str:
    return " ".join(name.split())


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
