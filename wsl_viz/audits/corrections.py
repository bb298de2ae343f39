"""The corrections that a user can make. They name images by file and classes by name."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from wsl_viz.errors import WslVizError


class Mute(BaseModel, frozen=True):
    """Make the model ignore a concept of the audit, for every class.

    Parameters
    ----------
    kind : str, default="mute"
        The correction's type in a stored model. Leave it out.
    concept : int
        Its id in the audit.
    """

    kind: Literal["mute"] = "mute"
    concept: int

    def __str__(self) -> str:
        return f"Concept {self.concept} is ignored."


class Paint(BaseModel, frozen=True):
    """Say that some regions of an image show a class, or do not.

    Parameters
    ----------
    kind : str, default="paint"
        The correction's type in a stored model. Leave it out.
    file : str
        The image, as in the audit's `images.files`.
    name : str
        The class.
    shows : bool
        If True, the regions should score high for it. If False, they should score no higher than an average region.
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
        The correction's type in a stored model. Leave it out.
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
        The correction's type in a stored model. Leave it out.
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


class Edit(BaseModel, frozen=True):
    """The corrections that one action removes and adds. Undo swaps the two."""

    remove: Corrections = ()
    add: Corrections = ()


def appended(made: tuple[Correction, ...], *more: Correction) -> tuple[Correction, ...]:
    """Add corrections. A repeated one is ignored, and a new label replaces the image's last one."""
    for new in more:
        if not isinstance(new, Correction):
            raise WslVizError(f"{new!r} is not a correction: each must be a Mute, Paint, Relabel or Exclude.")
        if new not in made:
            file = new.file if isinstance(new, Relabel) else None
            made = (*(old for old in made if not (isinstance(old, Relabel) and old.file == file)), new)
    return made


def edited(made: tuple[Correction, ...], edits: Iterable[Edit]) -> tuple[Correction, ...]:
    for edit in edits:
        made = appended(tuple(one for one in made if one not in edit.remove), *edit.add)
    return made
