"""The viewer's JavaScript and CSS as single strings, which both Streamlit and an exported page need."""

import re
from functools import cache
from pathlib import Path

WEB = Path(__file__).with_name("web")
VIEWER_SHEETS = (
    "widgets/cursor.css",
    "widgets/ranking.css",
    "numbers/panel.css",
    *(f"explore/{name}.css" for name in ("side", "detections", "suggestions", "viewer")),
)
LESSON_SHEETS = (
    "widgets/buttons.css",
    "widgets/sheet.css",
    *(f"learn/{name}.css" for name in ("course", "card", "stage")),
    *(f"lessons/{name}.css" for name in ("pooling", "flip", "tables", "shortcut")),
)
_IMPORT = re.compile(r'^import \{[^}]*\} from "([\w./-]+)";\n', re.MULTILINE)


@cache
def script(entry: str) -> str:
    """A module with all that it imports, each before its first user. They share one scope, so names must differ."""
    sources: dict[Path, str] = {}

    def add(path: Path) -> None:
        if path not in sources:
            source = path.read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                add((path.parent / imported).resolve())
            sources[path] = _IMPORT.sub("", source)

    add((WEB / entry).resolve())
    return "\n".join(sources.values())


@cache
def styles(*names: str) -> str:
    return "\n".join((WEB / name).read_text(encoding="utf-8") for name in ("widgets/widgets.css", *names))
