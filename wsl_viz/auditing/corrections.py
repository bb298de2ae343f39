"""What a user may say to mend a model. Corrections are data: they name images by file and classes by name."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter


class Mute(BaseModel, frozen=True):
    """A concept of the audit is not evidence, for or against any class."""

    kind: Literal["mute"] = "mute"
    concept: int

    def __str__(self) -> str:
        return f"Concept {self.concept} is not evidence."


class Paint(BaseModel, frozen=True):
    """Some regions of an image, numbered row by row, show a class or do not."""

    kind: Literal["paint"] = "paint"
    file: str
    name: str
    shows: bool
    regions: Annotated[tuple[int, ...], Field(min_length=1)]

    def __str__(self) -> str:
        painted = "1 painted region" if len(self.regions) == 1 else f"{len(self.regions):,} painted regions"
        return f"{'' if self.shows else 'Not '}“{self.name}”: {painted} of {self.file}."


class Relabel(BaseModel, frozen=True):
    kind: Literal["relabel"] = "relabel"
    file: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.file} shows {', '.join(self.names) or 'no class'}."


class Exclude(BaseModel, frozen=True):
    kind: Literal["exclude"] = "exclude"
    file: str

    def __str__(self) -> str:
        return f"{self.file} is left out."


Correction = Mute | Paint | Relabel | Exclude
Corrections = tuple[Annotated[Correction, Field(discriminator="kind")], ...]
CORRECTIONS: TypeAdapter[Corrections] = TypeAdapter(Corrections)


def appended(made: tuple[Correction, ...], *more: Correction) -> tuple[Correction, ...]:
    """Saying a thing twice changes nothing, though a label may come back after another has taken its place."""
    for correction in more:
        if correction not in (made[-1:] if isinstance(correction, Relabel) else made):
            made = (*made, correction)
    return made
