"""Which images a model has seen, by their content: a model's images.json."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from wsl_viz.data.dataset import Sample
from wsl_viz.errors import WslVizError

FILE = "images.json"
_DIGITS = 16  # of a digest: enough to tell any images apart, in a file small enough to ship


class SeenImages(BaseModel, frozen=True):
    format: Literal[1] = 1
    learned: frozenset[str]
    held_out: frozenset[str]

    @classmethod
    def of(cls, learned: Iterable[Sample], held_out: Iterable[Sample]) -> Self:
        return cls(learned=frozenset(map(_mark, learned)), held_out=frozenset(map(_mark, held_out)))

    def has_learned(self, sample: Sample) -> bool:
        return _mark(sample) in self.learned

    def has_held_out(self, sample: Sample) -> bool:
        return _mark(sample) in self.held_out and not self.has_learned(sample)

    def count_missing(self, samples: Iterable[Sample]) -> int:
        """How many of the images that it learned from are not among these."""
        return len(self.learned - set(map(_mark, samples)))

    def to_bytes(self) -> bytes:
        marks = {"learned": sorted(self.learned), "held_out": sorted(self.held_out)}
        return json.dumps({"format": self.format, **marks}).encode()


def read_seen(folder: Path) -> SeenImages | None:
    """Read images.json. An imported model, or one in format 1, has none."""
    try:
        return SeenImages.model_validate_json((folder / FILE).read_bytes())
    except FileNotFoundError:
        return None
    except (OSError, ValidationError) as error:
        raise WslVizError(f"{folder / FILE}: the list of the model's training images is damaged.") from error


def _mark(sample: Sample) -> str:
    return sample.digest[:_DIGITS]
