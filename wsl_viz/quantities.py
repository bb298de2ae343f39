"""Numbers that a model predicts: what it stores about each target, and an estimate with its interval."""

import math
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

COVERAGE = 0.9  # of an interval
NonNegative = Annotated[float, Field(ge=0)]


class Quantity(BaseModel):
    """The statistics of one target's training labels."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    unit: str = ""
    median: float
    deviation: Annotated[float, Field(gt=0)]
    floor: float | None = None  # no value is below it
    ceiling: float | None = None
    levels: tuple[float, ...] = ()  # of a grade, ascending
    digits: Annotated[int, Field(ge=0, le=15)] = 0  # decimals worth showing
    margin: tuple[NonNegative, NonNegative] = (0.0, 0.0)  # the interval is ± (margin[0] + margin[1] * size)

    @classmethod
    def of(cls, kind: str, column: np.ndarray, unit: str) -> Self:
        values = column[~np.isnan(column)].astype(str).astype(float)  # the decimals that float32 stands for
        deviation, levels = float(values.std()) or 1.0, np.unique(values).tolist() if kind == "grade" else []
        digits = min(15, max(0, 1 - math.floor(math.log10(deviation))))
        if kind != "amount":
            digits = next((places for places in range(6) if np.allclose(levels, np.round(levels, places))), 6)
        floor = levels[0] if levels else 0.0 if values.min() >= 0 else None
        ceiling = levels[-1] if levels else 100.0 if unit == "%" and values.max() <= 100 else None
        known = {"unit": unit, "floor": floor, "ceiling": ceiling, "levels": levels, "digits": digits}
        return cls.model_validate(known | {"median": np.median(values), "deviation": deviation})


class RegressionConfig(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["count", "amount", "grade"]
    quantities: tuple[Quantity, ...]
    regions: Annotated[int, Field(ge=1)] = 1  # in the largest training image or bag

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kind == "grade" and not all(one.levels for one in self.quantities):
            raise ValueError("a grade needs its levels")
        return self


class Estimate(NamedTuple):
    """A number with its 90% prediction interval."""

    value: float
    low: float
    high: float
    unit: str = ""

    def __str__(self) -> str:
        value, low, high = (f"{one:,.15g}" for one in self[:3])
        return f"{value}{' ' * (self.unit not in ('', '%'))}{self.unit} ({low} to {high})"
