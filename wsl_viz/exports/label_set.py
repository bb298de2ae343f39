"""What `wsl-viz label` writes: a model-labelled data set, as VOC palette masks, COCO JSON, YOLO boxes and tables."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from wsl_viz.data.files import storable
from wsl_viz.data.images import image_bytes, opened
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import Outcome
from wsl_viz.evidence.slide import SlideEvidence, SlideObject
from wsl_viz.exports.annotations import coco_annotations, yolo_lines, yolo_settings
from wsl_viz.exports.formats import ClassFormat, ImageResult
from wsl_viz.exports.geojson import CLASS_MAPS, GEOJSON, geotiff_files, slide_geojson
from wsl_viz.exports.output_folder import OutputFolder, open_output
from wsl_viz.exports.results import OBJECTS, RESULTS, Batch, Record, ResultWriter
from wsl_viz.exports.slide import each_slide, split_slides
from wsl_viz.masks.segmentation import Segmentation

FORMAT = 1
MASKS, INDEX, LABELS, README = "SegmentationClass", "instances.json", "labels.txt", "README.txt"
BOXES, SETTINGS, IMAGES = "labels", "data.yaml", "images"
PLACED = "evidence"
_GUIDE = f"""\
{MASKS}/ holds VOC masks. Line n of {LABELS}, counted from 0, names mask value n.
{INDEX} is COCO.
{BOXES}/ and {SETTINGS} are YOLO, which wants the images in {IMAGES}/ beside them.
{RESULTS} has a row for each image, and {OBJECTS} one for each object.
{PLACED}/ holds GeoJSON for any slides, feature files and GeoTIFFs, and the GeoTIFFs' class maps.
"""
_VOID = 255


class ImageLabels(NamedTuple):
    """`mask` is a PNG file whose values `found` names. A slide has none. `placed` are its GeoJSON and the like."""

    size: dict[str, int]
    mask: bytes
    found: dict[int, str]
    annotations: list[dict[str, Any]]
    result: ImageResult
    placed: dict[str, bytes]


def slide_labels(evidence: SlideEvidence, objects: list[SlideObject]) -> ImageLabels:
    placed = {GEOJSON: slide_geojson(evidence, objects)} if evidence.placed else {}
    return ImageLabels({}, b"", {}, [], ClassFormat().slide_result(evidence, objects), placed)


def image_labels(segmentation: Segmentation) -> ImageLabels:
    photo = segmentation.evidence.photo
    return ImageLabels(
        {"width": photo.width, "height": photo.height},
        image_bytes(segmentation.to_image()),
        segmentation.found,
        list(coco_annotations(segmentation)),
        ClassFormat().image_result(segmentation.evidence, segmentation.objects),
        geotiff_files(segmentation),
    )


def label_files(batch: Batch, paths: Sequence[Path], out: Path, with_images: bool = False) -> dict[str, Any]:
    """Write a set, or add to one of the same model and settings. Returns this run's counts."""
    batch.model.refuse_numbers("a labelled set of masks and boxes")
    names = batch.find(paths, out)
    with open_output(out, names, True, batch.progress) as folder:
        writer = LabelWriter(batch, folder, with_images)
        slides, images = split_slides(batch, writer.named(names))
        labelled = batch.each(images, lambda evidence: image_labels(batch.segment(evidence)))
        writer.write(chain(labelled, each_slide(batch, slides, slide_labels)))
    counts = {"images": writer.added, "objects": writer.objects, "verdicts": dict(writer.verdicts.most_common())}
    return counts | ({"slides": writer.slides} if writer.slides else {})


class LabelWriter(ResultWriter[ImageLabels]):
    """An image that the set holds already keeps its files and its COCO entries, which a person may have corrected."""

    SECTION = "label"

    def __init__(self, batch: Batch, folder: OutputFolder, with_images: bool = False) -> None:
        super().__init__(batch, folder)
        self.with_images, self.objects, self.verdicts = with_images, 0, Counter[str]()
        self.slides = 0  # which `added` counts too
        classes = batch.model.classes
        if self.is_new:
            written = [file for one in self.records.values() for file in one["files"]]
            written += [file for name in self.records for file in _placed_files(name).values() if folder.current(file)]
            folder.set_aside([MASKS, BOXES, LABELS, README, SETTINGS, INDEX, *written])
            folder.set_aside([RESULTS, OBJECTS] if self.records else [])
            self.records.clear()
            # One value for a class in every mask: its own where a palette holds them all, else in order of appearance.
            self.state["mask_labels"] = list(map(_line, classes)) if len(classes) < _VOID else []
        self._values: list[str] = self.state["mask_labels"]
        self._stems = {file.casefold() for one in self.records.values() for file in one["files"][:1]}
        self._index = _CocoIndex(batch, folder.current(INDEX))
        self._overflowed = False

    def add(self, outcome: Outcome[ImageLabels], value: ImageLabels) -> None:
        name = self._name(outcome)
        known, placed = self.records.get(name), _placed_files(name)
        wanted = (file for file in value.placed if not (known and self.folder.current(placed[file])))
        self.folder.stage({placed[file]: value.placed[file] for file in wanted})
        if value.mask:
            self._add_image(outcome, value, name, known)
        elif not known:
            self.records[name] = Record(
                source=self.source_of(outcome.source), digest=outcome.digest, files=[], result=value.result
            )
        if outcome.bag and outcome.bag["bag"] == storable(outcome.name.as_posix()):  # it is a bag by itself
            outcome.bag.update({"bag": storable(name), "best file": storable(name)})
        self.slides += not value.mask
        self.objects += len(value.annotations if value.mask else value.result["objects"] or ())
        self.verdicts[value.result["verdict"]] += 1

    def _add_image(self, outcome: Outcome[ImageLabels], value: ImageLabels, name: str, known: Record | None) -> None:
        mask = Path(known["files"][0]).relative_to(MASKS) if known else self._new_mask(outcome, name)
        files: dict[str, bytes | Path] = {
            f"{MASKS}/{mask.as_posix()}": self._renumbered(value),
            f"{BOXES}/{mask.with_suffix('.txt').as_posix()}": yolo_lines(value.annotations, **value.size),
        }
        copy = _copy_name(mask, outcome)
        if self.with_images and not self.folder.current(copy):
            files[copy] = self._copy(outcome)
        elif known and copy not in known["files"] and self._is_another_image(mask, outcome):
            raise WslVizError(f"{outcome.source}: it cannot be copied, since {copy} is another image.")
        self.folder.stage({file: one for file, one in files.items() if not (known and self.folder.current(file))})
        record = Record(source=self.source_of(outcome.source), digest=outcome.digest, files=[], result=value.result)
        record = self.records.setdefault(name, record)
        record["files"] += [file for file in files if file not in record["files"]]
        self._stems.add(record["files"][0].casefold())
        file_name = copy.removeprefix(f"{IMAGES}/") if self.with_images else name
        entry = {"file_name": file_name, "mask_file": mask.as_posix(), **value.size, "result": value.result}
        self._index.add(entry, value.annotations)

    def commit(self) -> None:
        files = {
            README: f"{self._index.description}\n\n{_GUIDE}".encode(),
            SETTINGS: yolo_settings(self.batch.model.classes, IMAGES),
            LABELS: "".join(f"{name}\n" for name in ("background", *self._values)).encode(),
        }
        self.folder.stage(files | ({INDEX: self._index.to_bytes()} if self._index.changed else {}))
        super().commit()

    def _name(self, outcome: Outcome[ImageLabels]) -> str:
        """Its name in the set, which is numbered where another image has it."""
        namesakes = []
        for name in _numbered(outcome.name):
            if name not in self.records:
                break
            if self.records[name]["digest"] == outcome.digest:
                return name
            namesakes.append(name)
        for old in namesakes:
            # The file has changed, and the set has no copy of the image that the old labels are of.
            if self.records[old]["source"] == self.source_of(outcome.source) and not self.records[old]["files"][2:]:
                self._withdraw(old)
                return old
        if namesakes:
            self.batch.progress.warn(f"The set has another {outcome.name}, so {outcome.source} is called {name}.")
        return name

    def _withdraw(self, name: str) -> None:
        files = self.records.pop(name)["files"]
        self.folder.set_aside([*files, *_placed_files(name).values()])
        for mask in files[:1]:
            self._stems.remove(mask.casefold())
            self._index.remove(mask.removeprefix(f"{MASKS}/"))

    def _new_mask(self, outcome: Outcome[ImageLabels], name: str) -> Path:
        readable = Path(storable(name))  # a zip takes no name that is not UTF-8
        mask = readable.with_suffix(".png")
        while f"{MASKS}/{mask.as_posix()}".casefold() in self._stems or self._is_another_image(mask, outcome):
            mask = mask.with_stem(f"{mask.stem}{readable.suffix or '_'}")  # a.jpg beside a.png
        if mask.stem != readable.stem:
            self.batch.progress.warn(f"Another image shares the name of {readable}, so its labels are {mask.stem}.")
        return mask

    def _is_another_image(self, mask: Path, outcome: Outcome[ImageLabels]) -> bool:
        there = self.folder.current(_copy_name(mask, outcome)) if self.with_images else None
        return there is not None and not self._shows(there, outcome)

    def _copy(self, outcome: Outcome[ImageLabels]) -> Path:
        self.folder.work.mkdir(exist_ok=True)
        copy = shutil.copyfile(outcome.source, self.folder.work / f"image{outcome.source.suffix}")
        if not self._shows(copy, outcome):
            raise WslVizError(f"{outcome.source}: the file changed after it was labelled; label it again.")
        return copy

    def _shows(self, file: Path, outcome: Outcome[ImageLabels]) -> bool:
        with suppress(WslVizError):
            return self.batch.model.read(file).digest == outcome.digest
        return False

    def _renumbered(self, labels: ImageLabels) -> bytes:
        table = list(range(256))
        for value, name in labels.found.items():
            if _line(name) not in self._values and len(self._values) < _VOID - 1:
                self._values.append(_line(name))
            table[value] = self._values.index(_line(name)) + 1 if _line(name) in self._values else _VOID
            if table[value] == _VOID and not self._overflowed:
                self._overflowed = True
                self.batch.progress.warn(
                    f"A palette mask holds {_VOID - 1} classes. Those found later, from {name} on, are void ({_VOID}) "
                    f"in the masks, and whole in {INDEX}."
                )
        if table == list(range(256)):
            return labels.mask
        with opened(labels.mask, "the mask") as mask:
            return image_bytes(mask.point(table))


class _CocoIndex:
    """instances.json. It goes on from the file as it is now, so that corrections and ids are kept."""

    def __init__(self, batch: Batch, file: Path | None) -> None:
        model, name = batch.model, storable(batch.model.name)
        self.description = f"Model-labelled by wsl-viz with the model {name}. No person has checked these labels."
        info = {"description": self.description, "format": FORMAT, "labelled_by": "model", "model": name}
        info |= {"level": batch.level, "threshold": batch.threshold, "tile": model.encoders[0].tile}
        categories = [{"id": label, "name": one} for label, one in enumerate(model.classes, 1)]
        self._heading: dict[str, Any] = {"info": info, "licenses": [], "categories": categories}
        self._images: dict[str, dict[str, Any]] = {}
        self._annotations: list[dict[str, Any]] = []
        self._ids, self._annotation_ids, self.changed = count(1), count(1), True
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            found = json.loads(file.read_bytes()) if file else {}
            images, annotations = found.pop("images"), found.pop("annotations")
            by_mask = {one.get("mask_file") or _mask_of(one["file_name"]): one for one in images}
            self._ids, self._annotation_ids = _next_ids(images), _next_ids(annotations)
            self._heading, self._images, self._annotations, self.changed = found, by_mask, annotations, False

    def add(self, image: dict[str, Any], annotations: list[dict[str, Any]]) -> None:
        if image["mask_file"] not in self._images:
            number, self.changed = next(self._ids), True
            self._images[image["mask_file"]] = {"id": number} | image
            self._annotations += [one | {"image_id": number, "id": next(self._annotation_ids)} for one in annotations]

    def remove(self, mask_file: str) -> None:
        if image := self._images.pop(mask_file, None):
            self._annotations = [one for one in self._annotations if one.get("image_id") != image["id"]]
            self.changed = True

    def to_bytes(self) -> bytes:
        lists = {"images": list(self._images.values()), "annotations": self._annotations}
        return json.dumps(self._heading | lists).encode()


def _placed_files(name: str) -> dict[str, str]:
    return {file: f"{PLACED}/{storable(name)}/{file}" for file in (GEOJSON, CLASS_MAPS)}


def _next_ids(entries: list[dict[str, Any]]) -> "count[int]":
    return count(1 + max((int(one["id"]) for one in entries), default=0))


def _numbered(name: Path) -> Iterator[str]:
    yield name.as_posix()
    yield from (name.with_stem(f"{name.stem} ({number})").as_posix() for number in count(2))


def _mask_of(file_name: str) -> str:
    """An annotation tool drops the fields that it does not know, such as `mask_file`."""
    return Path(file_name).with_suffix(".png").as_posix()


def _copy_name(mask: Path, outcome: Outcome[ImageLabels]) -> str:
    return f"{IMAGES}/{mask.with_suffix(outcome.source.suffix).as_posix()}"


def _line(name: str) -> str:
    return " ".join(name.split())
