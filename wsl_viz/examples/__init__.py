"""The bundled photos. CREDITS.md names their authors and terms."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wsl_viz.data.images import Photo, read_photo


@dataclass(frozen=True)
class Example:
    model: str  # one that knows the subject
    credit: str


EXAMPLES = {
    "cat": Example("voc", "Stefan van der Walt, CC0"),
    "dogs": Example("voc", "Aitzol Berasategi, CC BY 4.0"),
    "wine": Example("voc", "Jakub Mede, CC BY 4.0"),
    "astronaut": Example("voc", "NASA, public domain"),
    "photographer": Example("voc", "Lav Varshney, CC0"),
    "coffee": Example("imagenet", "Rachel Michetti, CC0"),
    "rocket": Example("imagenet", "SpaceX, public domain"),
}
FIRST_EXAMPLE = "cat"


@cache
def example_photo(name: str) -> Photo:
    return read_photo(Path(__file__).with_name(f"{name}.jpg"), name)
