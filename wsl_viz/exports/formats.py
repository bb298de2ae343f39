"""The fields and columns of result files, which differ between classes and numbers. docs/formats.md describes them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from wsl_viz.evidence.evidence import Evidence, Point, Rectangle
from wsl_viz.evidence.slide import SlideEvidence, SlideObject
from wsl_viz.masks.objects import FoundObject
from wsl_viz.masks.segmentation import Segmentation
from wsl_viz.models.prediction import Prediction
from wsl_viz.tasks import Task

MOST_CLASSES = 100  # with more, only the classes that were found have columns
ESTIMATE = "value", "low", "high"
_YES_OR_NO = {True: "yes", False: "no", None: ""}

Objects = Sequence[FoundObject | SlideObject]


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
    estimates: NotRequired[list[tuple[float, float, float]]]  # each target's value, low and high


class ClassFormat:
    """Results are probabilities, and objects have boxes and areas."""

    object_columns: tuple[str, ...] = ("class", "score", "x", "y", "x0", "y0", "x1", "y1", "area")
    makes_sets = True  # `label` can write a labelled set

    def document(self, evidence: Evidence, top: int, segmentation: Segmentation | None) -> dict[str, Any]:
        """The fields of evidence.json that hold the result."""
        classes = [vars(found) for found in evidence.best(top)]
        document: dict[str, Any] = {"classes": classes}
        if len(evidence.model.heads) > 1 or evidence.head.pool_first:
            document["verdict"] = [{key: one[key] for key in ("name", "score", "probability")} for one in classes]
        document["answer"] = {"name": evidence.answer, "probability": evidence.answer_probability}
        if evidence.model.can_tell_unfamiliar:
            document["answer"]["unfamiliar"] = evidence.unfamiliar
        if segmentation is not None:
            settings = {name: getattr(segmentation, name) for name in ("level", "threshold", "unsure", "warning")}
            document["mask"] = settings | {"objects": _object_results(segmentation.objects)}
        return document

    def needs_objects(self, evidence: Evidence) -> bool:
        """Whether the tables list an image's objects even if no mask is asked for."""
        return evidence.model.task.finds_peaks(evidence.grid)

    def outlined_classes(self, evidence: Evidence, top: int) -> list[int]:
        """The classes whose h+ and h- regions are written to GeoJSON."""
        return evidence.ranking[:top]

    def image_result(self, evidence: Evidence, objects: Objects | None) -> ImageResult:
        return ImageResult(
            verdict=evidence.answer,
            probability=round(evidence.answer_probability, 6),
            unfamiliar=evidence.unfamiliar if evidence.model.can_tell_unfamiliar else None,
            probabilities=evidence.probabilities.round(6).tolist() if len(evidence.scores) <= MOST_CLASSES else [],
            objects=None if objects is None else _object_results(objects),
        )

    def slide_result(self, evidence: SlideEvidence, objects: Objects) -> ImageResult:
        return self.image_result(evidence, objects if evidence.placed else None)

    def image_rows(self, classes: Sequence[str], results: Mapping[str, ImageResult]) -> Iterator[list[Any]]:
        """The titles and then the rows of results.csv, without the columns for the file and its error."""
        is_few = len(classes) <= MOST_CLASSES
        found = {one["name"] for result in results.values() for one in result["objects"] or ()}
        shown = {label: name for label, name in enumerate(classes) if is_few or name in found}
        can_tell = _can_tell(results)
        measures = ["probability"] * is_few + ["count", "area"]
        titles = [f"{name} {measure}" for name in shown.values() for measure in measures]
        yield ["verdict", "probability", *["unfamiliar"] * can_tell, *titles]
        for result in results.values():
            areas = defaultdict(list)
            for one in result["objects"] or ():
                areas[one["name"]].append(one["area"])
            row: list[object] = [result["verdict"], result["probability"]]
            row += [_YES_OR_NO[result["unfamiliar"]]] * can_tell
            for label, name in shown.items():
                row += result["probabilities"][label : label + 1]
                row += ["", ""] if result["objects"] is None else [len(areas[name]), sum(areas[name])]
            yield row

    def bag_cells(self, found: Prediction, best_file: str) -> dict[str, object]:
        """The cells of bags.csv that follow the verdict, by title."""
        pairs = zip(found.names, found.probabilities.tolist(), strict=False)
        each = {f"{name} probability": round(probability, 6) for name, probability in pairs}
        return {"probability": round(found.answer_probability, 6), "best file": best_file, **each}


class NumberFormat(ClassFormat):
    """Results are values with intervals. An amount or a grade has no objects."""

    object_columns = "class", "score", "x", "y"
    makes_sets = False

    def document(self, evidence: Evidence, top: int, segmentation: Segmentation | None) -> dict[str, Any]:
        task = evidence.model.task
        targets = [
            {"name": name, "kind": evidence.model.config.target, **estimate._asdict()}
            | {"score": float(evidence.scores[label]), "baseline": task.baseline(label)}
            for label, (name, estimate) in enumerate(evidence.estimates.items())
        ]
        if segmentation is not None and self.needs_objects(evidence):
            for target in targets:
                target["points"] = [one.point for one in segmentation.objects if one.name == target["name"]]
        doubt = {"unfamiliar": evidence.unfamiliar} if evidence.model.can_tell_unfamiliar else {}
        return {"targets": targets, **doubt}

    def needs_objects(self, evidence: Evidence) -> bool:
        return evidence.model.task.additive

    def outlined_classes(self, evidence: Evidence, top: int) -> list[int]:
        """In a mean or a sum over all the regions, none stands out."""
        return [] if evidence.pooling.k_plus == "100%" else super().outlined_classes(evidence, top)

    def image_result(self, evidence: Evidence, objects: Objects | None) -> ImageResult:
        result = super().image_result(evidence, objects if self.needs_objects(evidence) else None)
        result["estimates"] = [one[:3] for one in evidence.estimates.values()]
        return result

    def slide_result(self, evidence: SlideEvidence, objects: Objects) -> ImageResult:
        """A patch's features do not place the things in it."""
        return self.image_result(evidence, None)

    def image_rows(self, classes: Sequence[str], results: Mapping[str, ImageResult]) -> Iterator[list[Any]]:
        titles = [f"{name} " * (len(classes) > 1) + part for name in classes for part in ESTIMATE]
        yield titles + ["unfamiliar"] * (can_tell := _can_tell(results))
        for result in results.values():
            values = [int(one) if one == int(one) else one for estimate in result["estimates"] for one in estimate]
            yield [*values, *[_YES_OR_NO[result["unfamiliar"]]] * can_tell]

    def bag_cells(self, found: Prediction, best_file: str) -> dict[str, object]:
        each = {f"{name} {part}": getattr(one, part) for name, one in found.estimates.items() for part in ESTIMATE}
        return {"best file": best_file, **each}


def format_of(task: Task) -> ClassFormat:
    return NumberFormat() if task.numeric else ClassFormat()


def _can_tell(results: Mapping[str, ImageResult]) -> bool:
    return any(one["unfamiliar"] is not None for one in results.values())


def _object_results(objects: Iterable[FoundObject | SlideObject]) -> list[ObjectResult]:
    return [
        ObjectResult(name=one.name, score=round(one.score, 6), point=one.point, box=one.box, area=one.area)
        for one in objects
    ]
