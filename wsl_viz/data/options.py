"""What a user may say about their data, to overrule how it would be read."""

from dataclasses import dataclass

from wsl_viz.errors import WslVizError

LAYOUTS = {
    "folders": "class folders",
    "inner-folders": "the innermost folders",
    "table": "a table",
    "voc": "PASCAL VOC",
    "coco": "COCO",
    "yolo": "YOLO",
}
UNLABELLED = {"negative": "show no class", "skip": "are left out"}
_SEPARATOR_WORDS = {"space": " ", "none": ""}


@dataclass(frozen=True)
class Reading:
    """A field left at None or empty is worked out from the data. `Reading(**asdict(reading))` survives JSON.

    A column is given by its title, or by its number from 1. `separator` parts several labels in a cell; "none" keeps
    each cell whole. `unlabelled` is what an empty cell, or an image with no row or label file, means. `encoding` is
    that of text files, and `name_encoding` that of file names, in a zip above all.
    """

    layout: str | None = None
    file_column: str | None = None
    label_columns: tuple[str, ...] = ()
    separator: str | None = None
    multi_label: bool | None = None
    unlabelled: str | None = None
    encoding: str | None = None
    name_encoding: str | None = None

    def __post_init__(self) -> None:
        columns = self.label_columns
        object.__setattr__(self, "label_columns", (columns,) if isinstance(columns, str) else tuple(columns))
        object.__setattr__(self, "separator", _SEPARATOR_WORDS.get((self.separator or "").lower(), self.separator))
        for value, choices in [(self.layout, LAYOUTS), (self.unlabelled, UNLABELLED)]:
            if value and value not in choices:
                raise WslVizError(f"{value!r} is not one of {', '.join(choices)}.")
        for encoding in filter(None, (self.encoding, self.name_encoding)):
            try:
                "a".encode(encoding)
            except (LookupError, ValueError) as error:
                raise WslVizError(f"There is no encoding {encoding!r}; try cp1252, cp866, gbk or cp932.") from error


AUTOMATIC = Reading()
