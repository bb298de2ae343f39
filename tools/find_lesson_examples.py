"""Rank photos as examples for each screen of the Learn page, by running the screen's models on them.

python -m tools.find_lesson_examples                                  the bundled photos
python -m tools.find_lesson_examples --kind flip beach.jpg=Coast,seashore/lakeside   and one that shows / lacks
"""

import argparse
from pathlib import Path

from tests.lessons.claims import check, seen_by
from wsl_viz.data.images import Photo, read_photo
from wsl_viz.examples import EXAMPLES, Example, example_photo
from wsl_viz.lessons.course import SCREENS, Screen

Candidate = tuple[Photo, Example]


def candidate(argument: str) -> Candidate:
    path, _, shows = argument.partition("=")
    shows, _, lacks = shows.partition("/")
    return read_photo(Path(path), Path(path).stem), Example(
        "", "", tuple(shows.split(",")), lacks=tuple(lacks.split(","))
    )


def rank(screen: Screen, candidates: list[Candidate]) -> None:
    print(f"\nLesson {screen.lesson}.{screen.part}, {screen.kind}, with {' and '.join(screen.models)}")
    findings = [
        (photo.name, check(screen, example, [seen_by(model, photo) for model in screen.models]))
        for photo, example in candidates
    ]
    for name, found in sorted(findings, key=lambda pair: (len(pair[1].broken), -pair[1].clarity)):
        verdict = f"fails: {'; '.join(found.broken)}" if found.broken else "holds"
        print(f" {'*' if name == screen.example else ' '} {name:14} {found.note:52} {verdict}")


if __name__ == "__main__":
    screens = {screen.kind: screen for screen in SCREENS if screen.example}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", nargs="*", type=candidate, metavar="FILE=SHOWN,.../ABSENT,...")
    parser.add_argument("--kind", action="append", choices=screens, help="search for this screen only")
    arguments = parser.parse_args()
    bundled = [(example_photo(name), example) for name, example in EXAMPLES.items()]
    for kind in arguments.kind or screens:
        rank(screens[kind], bundled + arguments.photos)
    print("\n* is the screen's example, set in wsl_viz/lessons/course.py")
