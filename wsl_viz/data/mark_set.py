"""The marks of a set of images, as a model stores them: images are known by their content, and classes by name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from wsl_viz.data.dataset import Sample
from wsl_viz.data.files import folded, storable
from wsl_viz.data.marks import BACKGROUND, BACKGROUND_NAME, Mark
from wsl_viz.errors import WslVizError

FILE = "marks.json"

Share = Annotated[float, Field(ge=0, le=1)]


class NamedMark(BaseModel, frozen=True):
    """A `Mark`, with its class's name in place of the label."""

    name: str
    x: Share
    y: Share
    x1: Share | None = None
    y1: Share | None = None
    mask: Annotated[str, Field(pattern=r"^[0-o]+$")] | None = None

    @classmethod
    def of(cls, mark: Mark, classes: Sequence[str]) -> Self:
        return cls(name=BACKGROUND_NAME if mark.label == BACKGROUND else classes[mark.label], **asdict(mark))

    def labelled(self, label: int) -> Mark:
        return Mark(label, self.x, self.y, self.x1, self.y1, self.mask)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.x1 is None) != (self.y1 is None):
            raise ValueError("a box needs both x1 and y1")
        if self.mask:
            self.labelled(0).pixels(1, 1)  # run lengths that overflow their square raise ValueError
        return self


class MarkedImage(BaseModel, frozen=True):
    file: str  # for messages
    marks: tuple[NamedMark, ...]


class MarkSet(BaseModel, frozen=True):
    format: Literal[1] = 1
    images: dict[str, MarkedImage] = {}  # by digest

    @classmethod
    def of(cls, samples: Iterable[Sample], classes: Sequence[str]) -> Self:
        def named(sample: Sample) -> MarkedImage:
            marks = tuple(NamedMark.of(mark, classes) for mark in sample.marks)
            return MarkedImage(file=storable(sample.path.name), marks=marks)

        return cls(images={sample.digest: named(sample) for sample in samples if sample.marks})

    def of_sample(self, sample: Sample, labels: Mapping[str, int]) -> tuple[Mark, ...]:
        """`labels` is from `mark_labels`. Marks of a class that it lacks are left out."""
        marks = self.images[sample.digest].marks if sample.digest in self.images else ()
        return tuple(one.labelled(labels[folded(one.name)]) for one in marks if folded(one.name) in labels)

    def to_bytes(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    def __bool__(self) -> bool:
        return bool(self.images)

    def __str__(self) -> str:
        """Such as "57 points and 3 boxes in 10 images"."""
        kinds = [mark.labelled(0).kind for image in self.images.values() for mark in image.marks]
        plurals = {"point": "points", "box": "boxes", "mask": "masks"}
        counts = [f"{n:,} {kind if n == 1 else plural}" for kind, plural in plurals.items() if (n := kinds.count(kind))]
        return f"{' and '.join(counts)} in {len(self.images):,} image{'s' * (len(self.images) > 1)}" if self else ""


def mark_labels(classes: Sequence[str]) -> dict[str, int]:
    """The label for each folded name that a mark may have."""
    return {folded(name): label for label, name in enumerate(classes)} | {BACKGROUND_NAME: BACKGROUND}


def read_mark_set(path: Path) -> MarkSet:
    """Empty if there is no such file, as for a model that has no marks."""
    try:
        return MarkSet.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return MarkSet()
    except ValidationError as error:
        newer = any(fault["loc"] == ("format",) for fault in error.errors())
        raise WslVizError(f"{path}: the marks {'need a newer wsl-viz' if newer else 'are damaged'}.") from error
