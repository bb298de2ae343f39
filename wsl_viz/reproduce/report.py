"""Results as text for a terminal, as CSV, as a dot plot, and as a folder of files."""

import io
import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wsl_viz.colours import FOR
from wsl_viz.data.tables import csv_text
from wsl_viz.reproduce.results import Column, Comparison, Results
from wsl_viz.storage import replacing_folder

THESIS = "#59636e"
APART = 0.17  # of a row's height, above and below its line


def describe(results: Results) -> str:
    return "\n".join(_lines(results))


def save_results(results: Results, out: Path) -> Path:
    """Write a new folder in `out`, unless one of them holds these very files. Nothing that is there is changed."""
    picture = io.BytesIO()
    plot_results(results).savefig(picture, format="png", dpi=130)
    files = {
        "results.json": results.model_dump_json(indent=1).encode() + b"\n",
        "results.csv": csv_text(_csv_rows(results)).encode("utf-8-sig"),  # without the mark, Excel garbles α
        "plot.png": picture.getvalue(),
    }
    folders = (out / (f"table-{results.table}" + f"-run-{number}" * (number > 1)) for number in count(1))
    while True:
        if not os.path.lexists(folder := next(folders)):
            with replacing_folder(folder, keep=True) as draft:
                for name, content in files.items():
                    (draft / name).write_bytes(content)
        if all((folder / name).is_file() and (folder / name).read_bytes() == files[name] for name in files):
            return folder


def _csv_rows(results: Results) -> Iterator[list[object]]:
    yield ["table", "row", "column", "thesis", "mean", "std", *(f"seed_{seed}" for seed in results.seeds)]
    for cell in results.cells:
        numbers = ["" if one is None else round(one, 6) for one in (cell.thesis, cell.mean, cell.std, *cell.values)]
        yield [results.table, cell.row, cell.column, *numbers]


def _lines(results: Results) -> Iterator[str]:
    yield f"Table {results.table}: {results.title}"
    seeds = len(results.seeds)
    spread = (
        f"the mean ± the standard deviation of {seeds} seeds" if seeds > 1 else "from one seed, so it has no spread"
    )
    yield f"Data: {results.data}. Ours is {spread}."
    for column in results.columns:
        cells = results.column(column.name)
        rows = [[column.title, "Thesis", "Ours"]]
        rows += [[f"  {row}", *_numbers(cell, f",.{column.digits}f")] for row, cell in cells.items()]
        yield ""
        yield from _aligned(rows if any(row[1] for row in rows[1:]) else [row[::2] for row in rows])
    several = len({gain.column for gain in results.claims}) > 1
    rows = [["The thesis's claims, as gains in points", "Thesis", "Ours", ""]]
    for gain in results.claims:
        rows.append([f"  {gain.claim}" + f" ({gain.column})" * several, *_numbers(gain, "+z.1f"), gain.verdict])
    yield ""
    yield from _aligned(rows)
    yield ""
    yield "How the protocol differs"
    for aspect in results.protocol:
        if aspect.thesis != aspect.ours:
            yield f"  {aspect.name}"
            yield from [f"    thesis: {aspect.thesis}"] * (aspect.thesis is not None)
            yield f"    ours:   {aspect.ours}"
    yield from (f"  {note}" for note in results.notes)


def _numbers(figure: Comparison, style: str) -> tuple[str, str]:
    spread = "" if figure.std is None else f" ± {figure.std:{style.lstrip('+')}}"
    return "" if figure.thesis is None else f"{figure.thesis:{style}}", f"{figure.mean:{style}}{spread}"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The second and third columns are numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell.rjust(widths[at]) if at in (1, 2) else cell.ljust(widths[at]) for at, cell in enumerate(row))
        yield "   ".join(cells).rstrip()


def plot_results(results: Results) -> Figure:
    """A panel for each plotted column. No pyplot state is used."""
    columns, rows = [column for column in results.columns if column.plotted], results.rows
    figure = Figure(figsize=(8, 1.7 + 0.42 * len(rows)))
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.08)
    [panels] = figure.subplots(1, len(columns), sharey=True, squeeze=False)
    for column, axes in zip(columns, panels, strict=True):
        _panel(axes, results, column)
    panels[0].set_yticks(range(len(rows)), rows)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    figure.suptitle(f"Table {results.table}. {results.title}", x=0.01, ha="left", weight="bold", size="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure


def _panel(axes: Axes, results: Results, column: Column) -> None:
    cells = {results.rows.index(row): cell for row, cell in results.column(column.name).items()}
    thesis = {place - APART: cell.thesis for place, cell in cells.items() if cell.thesis is not None}
    ours = {place + APART * bool(thesis): cell for place, cell in cells.items()}
    seeds = len(results.seeds)
    axes.plot(list(thesis.values()), list(thesis), "D", color=THESIS, fillstyle="none", markersize=5, label="Thesis")
    axes.errorbar(
        [cell.mean for cell in ours.values()],
        list(ours),
        xerr=[cell.std or 0 for cell in ours.values()],
        fmt="o",
        color=FOR,
        markersize=5,
        label=f"Ours: mean ± standard deviation of {seeds} seeds" if seeds > 1 else "Ours: one seed",
    )
    labels = [(value, value, place, THESIS) for place, value in thesis.items()]
    labels += [(cell.mean, cell.mean + (cell.std or 0), place, "black") for place, cell in ours.items()]
    for value, end, place, colour in labels:
        text = f"{value:.{column.digits}f}"
        axes.annotate(text, (end, place), (6, 0), textcoords="offset points", va="center", size="small", color=colour)
    # At least a few points wide, so that a gap of a tenth does not look like a finding.
    low, high = axes.get_xlim()
    pad = max(0, 4 - (high - low)) / 2
    axes.set_xlim(low - pad, high + pad + 0.14 * (high - low + 2 * pad))
    for place in range(0, len(results.rows), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#f3f4f6", linewidth=0, zorder=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel(f"{column.title}, %")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
