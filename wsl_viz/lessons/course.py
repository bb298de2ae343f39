"""The lessons in order. Their words and pictures are in viewer/web/lessons/."""

from dataclasses import dataclass

LESSONS = (
    "Bags",
    "Pooling",
    "Negative evidence",
    "Training",
    "Modalities",
    "Masks",
    "Four models",
    "Right for the wrong reason",
)


@dataclass(frozen=True)
class Screen:
    """One idea. `kind` names the class in lessons/kinds.js that draws it."""

    lesson: int  # counted from 1, like `part`
    part: int
    kind: str
    example: str | None  # found with tools/find_lesson_examples.py; None if the photo is not a choice
    models: tuple[str, ...] = ("voc",)


SCREENS = (
    Screen(1, 1, "bag", "dogs"),
    Screen(1, 2, "burst", None, ()),
    Screen(2, 1, "grids", None, ()),
    Screen(2, 2, "pooling", "wine"),
    Screen(3, 1, "flip", "cat", ("imagenet",)),
    Screen(3, 2, "practice", "mountain", ("imagenet",)),
    Screen(4, 1, "training", "cat", ("voc-max", "voc-max-min")),
    Screen(5, 1, "modalities", "photographer"),
    Screen(5, 2, "collapse", "photographer"),
    Screen(6, 1, "mask", "dogs"),
    Screen(6, 2, "gate", "wine"),
    Screen(7, 1, "family", "astronaut"),
    Screen(8, 1, "shortcut", None, ()),
    Screen(8, 2, "reliance", None, ()),
    Screen(8, 3, "mending", None, ()),
)
