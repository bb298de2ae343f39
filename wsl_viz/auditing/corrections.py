"""What a user may say to mend a model. Corrections are data: they name images by file and classes by name."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter


class Mute(BaseModel, frozen=True):
    """Say that a concept of the audit is not evidence, for or against any class.

    Parameters
    ----------
    kind : str, default="mute"
        Tells the corrections apart in a stored model. Leave it out.
    concept : int
        Its id in the audit.
    """

    kind: Literal["mute"] = "mute"
    concept: int

    def __str__(self) -> str:
        return f"Concept {self.concept} is not evidence."


class Paint(BaseModel, frozen=True):
    """Say that some regions of an image show a class, or do not.

    Parameters
    ----------
    kind : str, default="paint"
        Tells the corrections apart in a stored model. Leave it out.
    file : str
        The image, as in the audit's `images.files`.
    name : str
        The class.
    shows : bool
        True pushes the regions to score high for it, and False no higher than a blank.
    regions : tuple of int
        One or more, numbered row by row from 0.
    """

    kind: Literal["paint"] = "paint"
    file: str
    name: str
    shows: bool
    regions: Annotated[tuple[int, ...], Field(min_length=1)]

    def __str__(self) -> str:
        painted = "1 painted region" if len(self.regions) == 1 else f"{len(self.regions):,} painted regions"
        return f"{'' if self.shows else 'Not '}“{self.name}”: {painted} of {self.file}."


class Relabel(BaseModel, frozen=True):
    """Give an image other labels. The file itself stays as it is.

    Parameters
    ----------
    kind : str, default="relabel"
        Tells the corrections apart in a stored model. Leave it out.
    file : str
        The image, as in the audit's `images.files`.
    names : tuple of str
        All the classes that it shows.
    """

    kind: Literal["relabel"] = "relabel"
    file: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.file} shows {', '.join(self.names) or 'no class'}."


class Exclude(BaseModel, frozen=True):
    """Neither learn from an image nor score it.

    Parameters
    ----------
    kind : str, default="exclude"
        Tells the corrections apart in a stored model. Leave it out.
    file : str
        The image, as in the audit's `images.files`.
    """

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
