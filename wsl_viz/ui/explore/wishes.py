"""What a visitor asked of the class search, kept until a run of the page has seen to it."""

from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError


class Wish(BaseModel, frozen=True):
    """For the class `name` of a `model`, or for classes from `words`."""

    serial: float = 0
    model: str = ""
    name: str = ""
    words: str = ""
    afresh: bool = False  # the words take the place of all the earlier ones


@dataclass
class Wishes:
    pending: list[Wish] = field(default_factory=list)
    agreed: bool = False  # to the download
    _heard: float | None = None

    def hear(self, sent: object) -> None:
        """Each report repeats the latest wish, so that none is lost when one report overtakes another."""
        with suppress(ValidationError):
            wish = Wish.model_validate(sent)
            if wish.serial != self._heard:
                self._heard = wish.serial
                self.pending.append(wish)
