"""The bundled photos. CREDITS.md names their authors and terms."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wsl_viz.data.images import Photo, read_photo

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as shares of the photo


@dataclass(frozen=True)
class Example:
    """`shows` and `boxes` are model-labelled. They are the truth that the lessons' claims are checked against."""

    model: str  # one that knows the subject
    credit: str
    shows: tuple[str, ...]  # the right answers, among the classes of all shipped models
    boxes: tuple[Box, ...] = ()  # around the subject, where it is an object


EXAMPLES = {
    "dogs": Example(
        "voc",
        "Aitzol Berasategi, CC BY 4.0",
        ("dog", "cocker spaniel"),
        ((0.3, 0.1, 0.53, 0.37), (0.46, 0.42, 0.68, 0.74)),
    ),
    "cat": Example(
        "voc", "Stefan van der Walt, CC0", ("cat", "tabby", "tiger cat", "Egyptian cat"), ((0, 0, 0.87, 1),)
    ),
    "wine": Example(
        "voc", "Jakub Mede, CC BY 4.0", ("bottle", "wine bottle", "loudspeaker"), ((0.45, 0.22, 0.54, 0.65),)
    ),
    "astronaut": Example("voc", "NASA, public domain", ("person", "space shuttle"), ((0.04, 0.02, 0.72, 1),)),
    "photographer": Example("voc", "Lav Varshney, CC0", ("person", "tripod"), ((0, 0.12, 0.65, 1),)),
    "coffee": Example("imagenet", "Rachel Michetti, CC0", ("espresso", "cup"), ((0.28, 0.04, 0.69, 0.77),)),
    "mountain": Example("scenes", "Aitzol Berasategi, CC BY 4.0", ("Mountain", "alp")),
}
FIRST_EXAMPLE = "dogs"


@cache
def example_photo(name: str) -> Photo:
    return read_photo(Path(__file__).with_name(f"{name}.jpg"), name)
