"""Images that join a data set after `suggest` picked them and somebody labelled them."""

from contextlib import suppress
from pathlib import Path

from wsl_viz.data.dataset import Dataset, Sample
from wsl_viz.data.files import folded, some
from wsl_viz.data.images import check_image
from wsl_viz.data.label_cells import cell_name
from wsl_viz.data.tables import read_table
from wsl_viz.errors import WslVizError

NOTHING = "nothing"  # as a label: the image shows no class
BETWEEN = ";"  # several labels


def holds_picks(path: Path) -> bool:
    """Whether `suggest` wrote a table. Its labels add to a data set's own, and do not replace them."""
    with suppress(WslVizError):
        return read_table(path).first_row({"file", "label", "guess", "uncertainty"}.issubset) is not None
    return False


def added_samples(path: Path, dataset: Dataset) -> list[Sample]:
    """The rows that have a `label`. A `file` is relative to the row's `folder`, or else to the table."""
    table = read_table(path)
    table = table.with_header(table.first_row(lambda cells: "label" in map(folded, cells)))
    if missing := [title for title in ("file", "label") if not table.titled(title)]:
        raise WslVizError(f"{path}: there is no column {missing[0]!r} among {some(table.header, 8)}.")
    file, label, *folder = (table.titled(title)[0] for title in ("file", "label", "folder") if table.titled(title))
    known = {folded(name): index for index, name in enumerate(dataset.classes)}
    samples: dict[Path, Sample] = {}
    for row, cells in enumerate(table.cells.tolist()):
        text = as_typed(cells[label])
        if not (text := text if folded(text) in known else cell_name(text)):
            continue
        names = [text] if folded(text) in known or not dataset.multi_label else text.split(BETWEEN)
        labels = {known.get(folded(name.strip())) for name in names if name.strip()}
        if None in labels and not (dataset.multi_label and folded(text) == NOTHING):
            choices = some(dataset.classes, 10) + f", or {NOTHING}" * dataset.multi_label
            raise WslVizError(f"{table.where(row, label)}: there is no class {text[:60]!r}; choose from {choices}.")
        image = path.parent.joinpath(*(as_typed(cells[column]).replace("\\", "/") for column in (*folder, file)))
        photo = check_image(image, f"{table.where(row, file)}: {image}")
        labels.update(samples[image].labels if image in samples else ())
        if len(labels) > 1 and not dataset.multi_label:
            raise WslVizError(f"{table.where(row, label)}: an earlier row gives {cells[file]} another class.")
        shown = tuple(sorted(one for one in labels if one is not None))
        samples[image] = Sample(image, shown, digest=photo.digest, is_raster=bool(photo.bands), added=True)
    if not samples:
        raise WslVizError(f"{path}: the column 'label' is empty; fill it in for the images to learn from.")
    return list(samples.values())


def as_typed(cell: str) -> str:
    """Without the apostrophe that `csv_text` puts before what a spreadsheet would run."""
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell
