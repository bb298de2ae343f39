"""Running an experiment's fits. Each one's figures are cached, so a stopped run continues and tables share fits."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from wsl_viz.bags.validation import reporting_warnings
from wsl_viz.progress import Progress
from wsl_viz.storage import PACKAGE, home, write_file

FORMAT = 1


class Fit(NamedTuple):
    """One model to train and score."""

    key: str  # all that its figures depend on, but for the seed
    run: Callable[[int, Progress], dict[str, float]]  # from a seed to its figures


class Outcome(BaseModel):
    figures: dict[str, float]
    warnings: list[str]


class _Warnings(Progress):
    def __init__(self) -> None:
        self.messages: list[str] = []

    def warn(self, message: str) -> None:
        self.messages.append(message)


@dataclass
class Fitter:
    seeds: int
    progress: Progress
    refit: bool = False

    def __call__(self, fits: Mapping[str, Fit]) -> dict[str, list[Outcome]]:
        """Each fit's outcome with each seed."""
        paths = {(name, seed): _path(fit, seed) for seed in range(self.seeds) for name, fit in fits.items()}
        found = {} if self.refit else {path: one for path in paths.values() if (one := _read(path))}
        missing = {path: place for place, path in paths.items() if path not in found}
        if found:
            self.progress.warn(
                f"{len(found)} of {len(found) + len(missing)} models were fitted by an earlier run, and their scores "
                "are used again. You can fit them afresh (--refit)."
            )
        for done, (path, (name, seed)) in enumerate(missing.items()):
            self.progress.step("Fitting", done, len(missing))
            self.progress.record(fit=name, seed=seed)
            found[path] = _run(fits[name], seed)
            write_file(path, found[path].model_dump_json().encode())
        if missing:
            self.progress.step("Fitting", len(missing), len(missing))
        outcomes = {name: [found[paths[name, seed]] for seed in range(self.seeds)] for name in fits}
        for name, some in outcomes.items():
            for message in dict.fromkeys(message for one in some for message in one.warnings):
                self.progress.warn(f"{name}: {message}")
        return outcomes


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:40]


@cache
def _code() -> str:
    """Any change to the package may change a score, so scores that other code gave are never used."""
    return digest(*(hashlib.sha256(file.read_bytes()).digest() for file in sorted(PACKAGE.rglob("*.py"))))


def _path(fit: Fit, seed: int) -> Path:
    return home() / "cache" / f"fits-{FORMAT}" / f"{digest(_code(), fit.key, seed)}.json"


def _read(path: Path) -> Outcome | None:
    with suppress(FileNotFoundError, ValidationError):  # a damaged one is fitted again
        return Outcome.model_validate_json(path.read_bytes())
    return None


def _run(fit: Fit, seed: int) -> Outcome:
    with reporting_warnings(caught := _Warnings()):
        figures = fit.run(seed, caught)
    return Outcome(figures=figures, warnings=caught.messages)
