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
    """How to read a data set. Whatever is left out is worked out from the files.

    Parameters
    ----------
    layout : {"folders", "inner-folders", "table", "voc", "coco", "yolo"}, optional
        Which labels count, where a folder has several kinds.
    file_column : str, optional
        A table's column of images, by its title or by its number from 1.
    label_columns : tuple of str, optional
        Its columns of labels, likewise.
    separator : str, optional
        What parts several labels in a cell: a sign, "space", or "none" to keep each cell whole.
    multi_label : bool, optional
        Whether an image has any number of classes, or exactly one.
    unlabelled : {"negative", "skip"}, optional
        Whether an empty cell, or an image with no row or label file, shows no class or is left out.
    encoding : str, optional
        That of text files which are not UTF-8, such as "cp1252".
    name_encoding : str, optional
        That of file names, in a zip above all.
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
