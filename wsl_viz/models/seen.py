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
    inherited: frozenset[str] = frozenset()  # those of `learned` that only an earlier model was trained on

    @classmethod
    def of(cls, learned: Iterable[Sample], held_out: Iterable[Sample], earlier: "SeenImages | None" = None) -> Self:
        """`earlier` is of the model that this one was started or corrected from."""
        own, before = frozenset(map(_mark, learned)), earlier.learned if earlier else frozenset()
        return cls(learned=own | before, held_out=frozenset(map(_mark, held_out)), inherited=before - own)

    def has_learned(self, sample: Sample) -> bool:
        return _mark(sample) in self.learned

    def has_held_out(self, sample: Sample) -> bool:
        return _mark(sample) in self.held_out and not self.has_learned(sample)

    def count_missing(self, samples: Iterable[Sample]) -> int:
        """How many of its own training images are not among these."""
        return len(self.learned - self.inherited - set(map(_mark, samples)))

    def mostly_among(self, samples: Iterable[Sample]) -> bool:
        """Whether these hold more than half of its own training images."""
        return 2 * self.count_missing(samples) < len(self.learned - self.inherited)

    def to_bytes(self) -> bytes:
        marks = {name: sorted(getattr(self, name)) for name in ("learned", "held_out", "inherited")}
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
