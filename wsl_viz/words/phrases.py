"""Parsing typed names: "coffee cup, wolf, not snow" is two classes, and snow counts against the second."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wsl_viz.errors import WslVizError
from wsl_viz.limits import MAX_NAME_LETTERS, MAX_TYPED_NAMES

_SEPARATOR = re.compile(r"[,;\n，、]")
_NOT = re.compile(r"not(?: |$)", re.IGNORECASE)


class Phrase(NamedTuple):
    thing: str
    unlike: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", not ".join((self.thing, *self.unlike))


def read_phrases(typed: str | Sequence[str], about: Phrase | None = None) -> list[Phrase]:
    """In the order typed, and each once, in whatever case. A leading "not" applies to the class `about`."""
    texts = [typed] if isinstance(typed, str) else list(typed)
    if not all(isinstance(text, str) for text in texts):
        raise WslVizError('Classes are given as words, such as ["coffee cup", "spoon"].')
    parts = [part for text in texts for piece in _SEPARATOR.split(text) if (part := " ".join(piece.split()))]
    if not parts:
        raise WslVizError('Name at least one class, such as "coffee cup".')
    if len(parts) > MAX_TYPED_NAMES:
        raise WslVizError(f"That is {len(parts):,} names, past the limit of {MAX_TYPED_NAMES:,}.")
    phrases = [about] if about and _NOT.match(parts[0]) else []
    for part in parts:
        if len(part) > MAX_NAME_LETTERS or not part.isprintable():
            raise WslVizError(f"{part[:40]!r} cannot be a name: use up to {MAX_NAME_LETTERS} printable characters.")
        if not _NOT.match(part):
            phrases.append(Phrase(part))
        elif phrases and (thing := _NOT.sub("", part, count=1)):
            if _stem(thing) != _stem(phrases[-1].thing):  # "dog, not dog" only spells out the class's own yes or no
                phrases[-1] = Phrase(phrases[-1].thing, tuple(dict.fromkeys([*phrases[-1].unlike, thing])))
        else:
            raise WslVizError(f'{part!r} needs a class before it and a thing after "not", as in "wolf, not snow".')
    first: dict[str, Phrase] = {}
    for phrase in phrases:
        first.setdefault(str(phrase).casefold(), phrase)
    return list(first.values())


def _stem(name: str) -> str:
    return re.sub(r"^(an?|the) |e?s?$|[ _-]", "", name.casefold())


def joined(earlier: Sequence[Phrase], added: Sequence[Phrase]) -> list[Phrase]:
    """A thing that is typed again is replaced."""
    again = {phrase.thing.casefold() for phrase in added}
    return [*(phrase for phrase in earlier if phrase.thing.casefold() not in again), *added]


def class_names(phrases: Sequence[Phrase]) -> list[str]:
    """A class is named for its thing. Only where two share one does a name spell out what it is not."""
    things = [phrase.thing.casefold() for phrase in phrases]
    return [str(phrase) if things.count(phrase.thing.casefold()) > 1 else phrase.thing for phrase in phrases]
