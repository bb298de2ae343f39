"""What a user may say about their data, to overrule how it would be read."""

from dataclasses import dataclass

from wsl_viz.errors import WslVizError

LAYOUTS = {"folders": "class folders", "table": "a table", "voc": "PASCAL VOC", "coco": "COCO", "yolo": "YOLO"}


@dataclass(frozen=True)
class Reading:
    """A field left at None or empty is worked out from the data. `Reading(**asdict(reading))` survives JSON.

    A column is given by its title, or by its number from 1. `separator` parts several labels in a cell, and ""
    keeps each cell whole. `encoding` is that of text files, and of names that are not marked or written as UTF-8.
    """

    layout: str | None = None
    file_column: str | None = None
    label_columns: tuple[str, ...] = ()
    separator: str | None = None
    multi_label: bool | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        columns = self.label_columns
        object.__setattr__(self, "label_columns", (columns,) if isinstance(columns, str) else tuple(columns))
        if self.layout and self.layout not in LAYOUTS:
            raise WslVizError(f"There is no layout {self.layout!r}; choose from {', '.join(LAYOUTS)}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise WslVizError(f"There is no encoding {self.encoding!r}; try cp1252, cp866, gbk or cp932.") from error


AUTOMATIC = Reading()
