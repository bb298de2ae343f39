"""A view as the fields of an address, and back."""

import base64
import json
import zlib
from collections.abc import Collection, Sequence
from dataclasses import astuple
from typing import Any

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.viewer.view import View

FIELDS = tuple(name for name in View.model_fields if name not in ("photo", "label"))
ALWAYS_WRITTEN = ("k_plus", "k_minus", "alpha", "maps")
TOO_MANY = "too-many"
_LISTS = ("off", "hidden", "window")
_EDIT_LETTERS = 6_000  # proxies refuse an address of more than 8 KB
_EDIT_BYTES = 1_000_000


def view_fields(view: View, evidence: Evidence) -> dict[str, str]:
    """All that differs from a view that has just opened."""
    fields = {"beta": "off"} if view.beta is None and evidence.pooling.beta is not None else {}
    for name in FIELDS:
        if name in ALWAYS_WRITTEN or getattr(view, name) != View.model_fields[name].default:
            fields[name] = _written(view, name, evidence.model.classes)
    return fields


def with_field(view: View, name: str, text: str, evidence: Evidence, models: Collection[str]) -> View:
    """Raises ValueError if the text is not a value that the field can have here."""
    view = View.model_validate(view.model_dump() | {name: _read(name, text, evidence.model.classes)})
    if not view.fits(evidence) or view.rival not in (None, *models):
        raise ValueError(text)
    return view


def _written(view: View, name: str, classes: Sequence[str]) -> str:
    value = getattr(view, name)
    if name == "versus":
        return classes[value]
    if name == "edits":
        plain = view.model_dump_json(include={"edits"}).encode()
        packed = base64.urlsafe_b64encode(zlib.compress(plain)).decode()
        return packed if len(packed) <= _EDIT_LETTERS and len(plain) <= _EDIT_BYTES else TOO_MANY
    if name == "clicks":
        return ",".join(str(part) for click in value for part in click)
    parts = astuple(value) if name == "pinned" else value if name in _LISTS else [value]
    return ",".join(str(part) for part in parts if part is not None)


def _read(name: str, text: str, classes: Sequence[str]) -> Any:
    if name == "versus":
        return classes.index(text)
    if name == "edits":
        try:
            return json.loads(zlib.decompressobj().decompress(base64.urlsafe_b64decode(text), _EDIT_BYTES))["edits"]
        except (zlib.error, LookupError, TypeError, RecursionError) as error:
            raise ValueError(text) from error
    if name == "pinned":
        return dict(zip(("k_plus", "k_minus", "alpha", "beta"), text.split(","), strict=False))
    if name == "clicks":
        parts = text.split(",")
        return [parts[start : start + 3] for start in range(0, len(parts), 3)]
    if name in _LISTS:
        return text.split(",") if text else ()
    if name == "rival":
        return text
    return None if text == "off" else int(text) if text.isdecimal() else text
