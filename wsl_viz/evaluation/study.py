"""The thesis's analyses as lists of settings to retrain with, and their stored results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from wsl_viz.errors import WslVizError
from wsl_viz.pooling.settings import Pooling
from wsl_viz.storage import write_file

FILE = "study.json"
SYMBOLS = {"k": "k", "alpha": "α", "maps": "M"}  # of the parts that sweep one setting
PARTS = {"ladder": "From max to WILDCAT"} | {part: f"Score against {symbol}" for part, symbol in SYMBOLS.items()}


class Variant(BaseModel):
    """One head to train. In a sweep, `title` names its curve and `value` is its place along it."""

    part: str
    title: str
    value: float | None = None
    options: dict[str, Any]  # fields of TrainSettings
    figures: dict[str, float] = {}  # empty until it is trained


class Study(BaseModel):
    format: Literal[1] = 1
    description: str
    variants: list[Variant]

    def finished(self, part: str) -> list[Variant]:
        return [variant for variant in self.variants if variant.part == part and variant.figures]

    def save(self, folder: Path) -> None:
        write_file(folder / FILE, self.model_dump_json(indent=1).encode())


def load_study(folder: Path) -> Study | None:
    try:
        return Study.model_validate_json((folder / FILE).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        raise WslVizError(f"{folder / FILE}: the study is damaged, or needs a newer wsl-viz.") from error


def variants(part: str, wildcat: Pooling, regions: int) -> Iterator[Variant]:
    """The heads of one of PARTS, which vary around the pooling `wildcat` over this many regions."""
    k = min(max(wildcat.counts(regions)[0], 3), regions)  # at 1, the ladder's first steps would be the same

    def variant(title: str, value: float | None = None, **changes: Any) -> Variant:
        options = {"k_plus": k, "k_minus": k, "alpha": wildcat.alpha, "maps": 1} | changes
        return Variant(part=part, title=title, value=value, options=options)

    if part == "ladder":  # Tables 5.2, 6.2 and 6.4
        yield variant("Max", k_plus=1, k_minus=0, alpha=0)
        yield variant(f"Top {k}", k_minus=0, alpha=0)
        yield variant("Max + min", k_plus=1, k_minus=1, alpha=1)
        yield variant(f"WELDON: top {k} + low {k}", alpha=1)
        yield variant("WELDON with the AP loss", alpha=1, loss="ap")
        yield variant("WELDON with M = 4", alpha=1, maps=4)
        yield variant(f"WELDON with α = {wildcat.alpha:g}")
        yield variant(f"WILDCAT: α = {wildcat.alpha:g} and M = 4", maps=4)
        yield variant("Pooled first (architecture B)", pool_first=True)
        yield variant("Average", k_plus="100%", k_minus=0, alpha=0)
    elif part == "k":  # Figure 6.8
        for count in (*(count for count in (1, 3, 10, 30, 100, 300) if count < regions), regions):
            yield variant(f"α = {wildcat.alpha:g}", count, k_plus=count, k_minus=count)
            yield variant("α = 0", count, k_plus=count, k_minus=0, alpha=0)
    elif part == "alpha":  # Figure 6.5
        for alpha in (0, 0.2, 0.4, 0.6, 0.8, 1):
            yield variant(f"k = {k}", alpha, alpha=alpha)
            yield variant("k = 1", alpha, k_plus=1, k_minus=1, alpha=alpha)
    elif part == "maps":  # Table 6.3
        for maps in (1, 2, 4, 8, 12, 16):
            yield variant(f"k = {k}, α = 1", maps, alpha=1, maps=maps)
    else:
        raise WslVizError(f"A study has no part {part!r}; choose from {', '.join(PARTS)}.")
