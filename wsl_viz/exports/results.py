"""A batch's two tables: results.csv, with a row for each image, and objects.csv, with one for each object."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from wsl_viz.data.files import storable
from wsl_viz.data.tables import csv_text
from wsl_viz.evidence.evidence import Evidence, Point, Rectangle
from wsl_viz.masks.segmentation import Segmentation
from wsl_viz.storage import write_file

RESULTS, OBJECTS = "results.csv", "objects.csv"
_MOST_CLASSES = 100  # with more, only the classes that were found have columns


class ObjectResult(TypedDict):
    name: str
    score: float
    point: Point
    box: Rectangle
    area: int


class ImageResult(TypedDict):
    """`unfamiliar` is None for a model that cannot tell, and `objects` where no mask was made."""

    verdict: str
    probability: float
    unfamiliar: bool | None
    probabilities: list[float]
    objects: list[ObjectResult] | None


def object_results(segmentation: Segmentation) -> list[ObjectResult]:
    return [
        ObjectResult(name=one.name, score=round(one.score, 6), point=one.point, box=one.box, area=one.area)
        for one in segmentation.objects
    ]


def image_result(evidence: Evidence, segmentation: Segmentation | None) -> ImageResult:
    finding = evidence.model.config.finding
    return ImageResult(
        verdict=evidence.answer,
        probability=round(evidence.answer_probability, 6),
        unfamiliar=evidence.unfamiliar if finding and finding.novelty_threshold is not None else None,
        probabilities=evidence.probabilities.round(6).tolist() if len(evidence.scores) <= _MOST_CLASSES else [],
        objects=None if segmentation is None else object_results(segmentation),
    )


def write_tables(folder: Path, classes: Sequence[str], results: Mapping[str, ImageResult]) -> None:
    """`results` are by file name. Without masks nothing was counted, and there is no table of objects."""
    tables = {RESULTS: _image_rows(classes, results)}
    if any(one["objects"] is not None for one in results.values()):
        tables[OBJECTS] = _object_rows(results)
    else:
        (folder / OBJECTS).unlink(missing_ok=True)
    for name, rows in tables.items():
        write_file(folder / name, csv_text(rows).encode("utf-8-sig"))  # without the mark, Excel takes a code page


def _image_rows(classes: Sequence[str], results: Mapping[str, ImageResult]) -> Iterator[list[object]]:
    is_few = len(classes) <= _MOST_CLASSES
    found = {one["name"] for result in results.values() for one in result["objects"] or ()}
    shown = {label: name for label, name in enumerate(classes) if is_few or name in found}
    can_tell = any(one["unfamiliar"] is not None for one in results.values())
    measures = ["probability"] * is_few + ["count", "area"]
    titles = [f"{name} {measure}" for name in shown.values() for measure in measures]
    yield ["file", "verdict", "probability", *["unfamiliar"] * can_tell, *titles]
    for file, result in results.items():
        areas = defaultdict(list)
        for one in result["objects"] or ():
            areas[one["name"]].append(one["area"])
        row: list[object] = [storable(file), result["verdict"], result["probability"]]
        row += ["yes" if result["unfamiliar"] else "no"] * can_tell
        for label, name in shown.items():
            row += result["probabilities"][label : label + 1]
            row += ["", ""] if result["objects"] is None else [len(areas[name]), sum(areas[name])]
        yield row


def _object_rows(results: Mapping[str, ImageResult]) -> Iterator[list[object]]:
    yield ["file", "class", "score", "x", "y", "x0", "y0", "x1", "y1", "area"]
    for file, result in results.items():
        for one in result["objects"] or ():
            yield [storable(file), one["name"], one["score"], *one["point"], *one["box"], one["area"]]
