"""The options that override how a data set is read."""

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
CLASS = "class"
TARGETS = {CLASS: "classes", "count": "a count", "amount": "an amount", "grade": "a grade"}
UNLABELLED = {"negative": "show no class", "skip": "are left out"}
FOLDER = "folder"  # as `bag_by`
_SEPARATOR_WORDS = {"space": " ", "none": ""}


@dataclass(frozen=True)
class Reading:
    """How to read a data set. Any option that is left out is inferred from the files.

    Parameters
    ----------
    layout : {"folders", "inner-folders", "table", "voc", "coco", "yolo"}, optional
        Which labels to use, if a folder has several kinds.
    file_column : str, optional
        A table's column of images, by its title or by its number from 1.
    label_columns : tuple of str, optional
        Its columns of labels, likewise.
    separator : str, optional
        What separates several labels in a cell: a character, "space", or "none" to keep each cell whole.
    multi_label : bool, optional
        Whether an image has any number of classes, or exactly one.
    unlabelled : {"negative", "skip"}, optional
        Whether an empty cell, or an image with no row or label file, shows no class or is left out.
    encoding : str, optional
        The encoding of text files that are not UTF-8, such as "cp1252".
    name_encoding : str, optional
        The encoding of file names, mainly for zips.
    group_by : str, optional
        What keeps related images together in training. A column of this title is never taken for labels.
    features : str or Path, optional
        A folder with a file of features (.h5, .pt or .npz) for each row of the table, in place of images.
    slides : str or Path, optional
        Likewise, a folder of whole slides.
    bag_by : str, optional
        "folder" makes a bag of each innermost folder, and a column's title one of the rows that share a value. A video
        or a TIFF of several pages is then a bag too. A bag has one label for all its images.
    target : {"class", "count", "amount", "grade"}, optional
        What the labels are. By default a column of many different numbers is an amount.
    normal_class : str, optional
        The class that means "nothing here". A bag that mixes it with another class has only the other.
    model_targets : tuple of str, optional
        The targets of the model of numbers that the data is for. If a table has columns of these names, only those
        are read.
    model_bag_by : str, optional
        The `bag_by` of the model that the data is for. A table's column of that name holds no labels.
    """

    layout: str | None = None
    file_column: str | None = None
    label_columns: tuple[str, ...] = ()
    separator: str | None = None
    multi_label: bool | None = None
    unlabelled: str | None = None
    encoding: str | None = None
    name_encoding: str | None = None
    group_by: str | None = None
    features: str | None = None
    slides: str | None = None
    bag_by: str | None = None
    target: str | None = None
    normal_class: str | None = None
    model_targets: tuple[str, ...] = ()
    model_bag_by: str | None = None

    def __post_init__(self) -> None:
        columns = self.label_columns
        object.__setattr__(self, "label_columns", (columns,) if isinstance(columns, str) else tuple(columns))
        object.__setattr__(self, "model_targets", tuple(self.model_targets))
        object.__setattr__(self, "separator", _SEPARATOR_WORDS.get((self.separator or "").lower(), self.separator))
        for name in ("features", "slides"):
            object.__setattr__(self, name, getattr(self, name) and str(getattr(self, name)))
        for value, choices in [(self.layout, LAYOUTS), (self.unlabelled, UNLABELLED), (self.target, TARGETS)]:
            if value and value not in choices:
                raise WslVizError(f"{value!r} is not one of {', '.join(choices)}.")
        for encoding in filter(None, (self.encoding, self.name_encoding)):
            try:
                "a".encode(encoding)
            except (LookupError, ValueError) as error:
                raise WslVizError(f"There is no encoding {encoding!r}; try cp1252, cp866, gbk or cp932.") from error


AUTOMATIC = Reading()
