"""An experiment's results, as they are stored: the thesis's figures, ours for each seed, and the claims."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, computed_field
from scipy import stats

from wsl_viz.reproduce.experiments import Experiment, Row

LEAST_GAIN = 0.2  # in points. Seeds can agree so closely that a far smaller gain would pass the t-test

Verdict = Literal["holds", "reversed", "no clear difference", "needs more seeds"]


class Column(BaseModel):
    name: str
    title: str
    digits: int = 1
    plotted: bool = True


class Comparison(BaseModel):
    """A number of the thesis, if it gives one, and ours for each seed."""

    thesis: float | None
    values: list[float]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mean(self) -> float:
        return float(np.mean(self.values))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def std(self) -> float | None:
        return float(np.std(self.values, ddof=1)) if len(self.values) > 1 else None


class Cell(Comparison):
    row: str
    column: str


class Gain(Comparison):
    """One row less another, seed by seed, where the thesis claims that this is positive."""

    claim: str
    column: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        """By a two-sided paired t-test at 5%."""
        if self.std is None:
            return "needs more seeds"
        margin = stats.t.ppf(0.975, len(self.values) - 1) * self.std / len(self.values) ** 0.5
        if abs(self.mean) <= max(margin, LEAST_GAIN):
            return "no clear difference"
        return "holds" if self.mean > 0 else "reversed"


class Aspect(BaseModel):
    """One part of the protocol. `thesis` is None where the thesis does not state it."""

    name: str
    thesis: str | None
    ours: str


class Measured(NamedTuple):
    """What an experiment's module hands back."""

    columns: list[Column]
    cells: list[Cell]
    protocol: dict[str, str]  # ours, by aspect
    notes: list[str]


class Results(BaseModel):
    format: Literal[1] = 1
    table: str
    title: str
    data: str
    seeds: list[int]
    columns: list[Column]
    cells: list[Cell]
    claims: list[Gain]
    protocol: list[Aspect]
    notes: list[str]

    @classmethod
    def of(cls, experiment: Experiment, measured: Measured, data: str, seeds: int) -> "Results":
        filled = {cell.column for cell in measured.cells}
        columns = [column for column in measured.columns if column.name in filled]
        return cls(
            table=experiment.table,
            title=experiment.title,
            data=data,
            seeds=list(range(seeds)),
            columns=columns,
            cells=measured.cells,
            claims=list(_gains(experiment, columns, measured.cells)),
            protocol=[
                Aspect(name=name, thesis=experiment.protocol.get(name), ours=ours)
                for name, ours in measured.protocol.items()
            ],
            notes=measured.notes,
        )

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys(cell.row for cell in self.cells))

    def column(self, name: str) -> dict[str, Cell]:
        """Its cells, by row."""
        return {cell.row: cell for cell in self.cells if cell.column == name}


def cells_of(
    rows: Sequence[Row], columns: Sequence[Column], figures: Mapping[str, Sequence[Mapping[str, float]]]
) -> list[Cell]:
    """From each row's figures for each seed. A figure that a seed lacks has no cell."""
    return [
        Cell(row=row.title, column=name, thesis=row.thesis.get(name), values=[one[name] for one in figures[row.title]])
        for row in rows
        for name in (column.name for column in columns)
        if all(name in one for one in figures[row.title])
    ]


def _gains(experiment: Experiment, columns: Sequence[Column], cells: Sequence[Cell]) -> Iterator[Gain]:
    """Each claim, in each plotted column where the thesis has a figure for both of its rows."""
    found = {(cell.row, cell.column): cell for cell in cells}
    for claim in experiment.claims:
        for name in (column.name for column in columns if column.plotted):
            better, worse = found.get((claim.better, name)), found.get((claim.worse, name))
            if better and worse and better.thesis is not None and worse.thesis is not None:
                values = np.subtract(better.values, worse.values).tolist()
                yield Gain(claim=claim.text, column=name, thesis=round(better.thesis - worse.thesis, 1), values=values)
