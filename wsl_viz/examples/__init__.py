"""The bundled photos. CREDITS.md names their authors and terms."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from wsl_viz.data.images import Photo, read_photo

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as shares of the photo


@dataclass(frozen=True)
class Example:
    """`shows`, `lacks` and `boxes` are model-labelled. Of a class in neither list, the lessons claim nothing."""

    model: str  # one that knows the subject
    credit: str
    shows: tuple[str, ...]  # right answers, among the classes of all shipped models
    boxes: tuple[Box, ...] = ()  # around the subject, where it is an object
    lacks: tuple[str, ...] = ()  # answers that a shipped model is tempted by, and that are surely wrong


EXAMPLES = {
    "cow": Example("voc", "Dohduhdah, public domain", ("cow", "ox"), ((0.11, 0.26, 0.93, 0.89),), ("sheep",)),
    "dogs": Example(
        "voc",
        "Aitzol Berasategi, CC BY 4.0",
        ("dog", "cocker spaniel"),
        ((0.3, 0.1, 0.53, 0.37), (0.46, 0.42, 0.68, 0.74)),
    ),
    "cat": Example(
        "voc",
        "Stefan van der Walt, CC0",
        ("cat", "tabby", "tiger cat", "Egyptian cat"),
        ((0, 0, 0.87, 1),),
        ("hamster", "tick"),
    ),
    "wine": Example(
        "voc",
        "Jakub Mede, CC BY 4.0",
        ("bottle", "wine bottle", "loudspeaker"),
        ((0.45, 0.22, 0.54, 0.65),),
        ("pottedplant",),
    ),
    "astronaut": Example(
        "voc", "NASA, public domain", ("person", "space shuttle"), ((0.04, 0.02, 0.72, 1),), ("football helmet",)
    ),
    "photographer": Example("voc", "Lav Varshney, CC0", ("person", "tripod"), ((0, 0.12, 0.65, 1),)),
    "coffee": Example(
        "imagenet", "Rachel Michetti, CC0", ("espresso", "cup", "diningtable"), ((0.28, 0.04, 0.69, 0.77),)
    ),
    "mountain": Example("scenes", "Aitzol Berasategi, CC BY 4.0", ("Mountain", "alp"), lacks=("maze",)),
}
# The grass round the head speaks for this class, and the patched hide against it, which decides.
FIRST_EXAMPLE, FIRST_CLASS = "cow", "sheep"
BADGES = Path(__file__).with_name("badges.json")  # from tools/build_badges.py
# From tools/build_examples.py: the beetles' report and maps for each split, and the shipped models' pictures.
REPORTS, REPORT_MAPS, CARD_PICTURES = Path(__file__).with_name("reports"), "maps.npy", Path(__file__).with_name("cards")


def example_file(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.jpg")


@cache
def example_photo(name: str) -> Photo:
    return read_photo(example_file(name), name)
