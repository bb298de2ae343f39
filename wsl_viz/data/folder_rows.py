"""Tables with a row for each bag's folder, such as a patient's, rewritten with a row for each image."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wsl_viz.data.files import IMAGE_SUFFIXES
from wsl_viz.data.path_resolution import ImageTree
from wsl_viz.data.tables import TOP_ROWS, Table


def folder_column(table: Table, file: Path, tree: ImageTree) -> int | None:
    """The column in which most rows name a folder of images, each a different one. The table has no header yet."""
    top = table.cells[:TOP_ROWS]
    if any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in top.ravel().tolist()):
        return None
    counts = {}
    for column, names in enumerate(top.T.tolist()):
        folders = [tuple(found) for name in names if (found := tree.find_folders(name, file))]
        if len(set(folders)) == len(folders) >= max(2, len(top) / 2):
            counts[column] = len(folders), not table.part(slice(1, None)).counts_rows(column)
    return max(counts, key=counts.__getitem__, default=None)


def with_image_rows(table: Table, column: int, file: Path, tree: ImageTree) -> Table:
    """The table with its header, each row once for each image below its folder, and a last column that names them."""
    first = table.first_row(lambda cells: tree.find_folders(cells[column], file)) or 0
    filled = (table.cells[: first + 1] != "").sum(axis=1)
    if first:  # a title above the header is shorter than a row
        table = table.with_header(min(first - 1, int(np.argmax(filled >= filled[-1]))))
    table = table.without_totals()
    # A row whose folder is missing stays, so that it is reported.
    names = [list(map(tree.short, tree.images_below(name, file))) or [f"{name}/*"] for name in table.texts(column)]
    table = table.part(np.repeat(np.arange(len(names)), list(map(len, names))))
    return replace(
        table,
        cells=np.column_stack([table.cells, np.array([one for own in names for one in own], table.cells.dtype)]),
        columns=np.append(table.columns, table.columns[-1] + 1),
        header=table.header and (*table.header, "image in folder"),
    )
