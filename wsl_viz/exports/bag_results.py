"""For a model of bags: which files make a bag in `explain` and `label`, and bags.csv."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, filterfalse
from pathlib import Path

from wsl_viz.data.files import absolute, note, storable
from wsl_viz.data.frames import frame_files, has_frames
from wsl_viz.data.image_bags import empty_folders
from wsl_viz.data.slides import is_slide
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.bag_evidence import best_image, joined
from wsl_viz.evidence.batch import BagRow, Outcome, Result
from wsl_viz.exports.formats import format_of
from wsl_viz.models.prediction import Prediction
from wsl_viz.pooling.settings import Pooling
from wsl_viz.progress import Progress

BAGS = "bags.csv"


def bag_images(
    names: Mapping[Path, Path], paths: Sequence[Path], out: Path, fail: Callable[[str], None], progress: Progress
) -> dict[Path, Path]:
    """`find_images` with each video or TIFF of several pages as a folder of frames. An empty bag is a failure."""
    images, slides, bags = {}, {}, set()
    for source, name in names.items():
        if is_slide(source):  # its pages are its levels and its label
            slides[source] = name
            continue
        if not has_frames(source):
            images[source] = name
            bags.add(source.parent)
            continue
        bags.add(source)
        try:
            files, notes = frame_files(source)
        except WslVizError as error:
            fail(str(error))
            continue
        images |= {file: name / file.name for file in files}
        for warning in notes:
            progress.warn(warning)
    loose = [source for source, bag in _bag_of(images).items() if bag == source]
    for warning in note("Made a separate bag of each of these images, because they lie beside folders of bags", loose):
        progress.warn(warning)
    for folder in empty_folders(bags):
        is_given = any(path in folder.parents for path in paths)
        if is_given and not (out.resolve().is_relative_to(folder.resolve()) or any(folder.rglob("evidence.json"))):
            fail(f"{folder}: the bag holds no images.")
    return images | slides


def with_bag_rows(
    outcomes: Iterator[Outcome[Result]], names: Mapping[Path, Path], pooling: Pooling
) -> Iterator[Outcome[Result]]:
    """The last outcome of each bag carries its row, from those of its images that could be read."""
    bag_of = _bag_of(names)
    last = {bag: source for source, bag in bag_of.items()}
    seen: dict[Path, dict[str, Prediction]] = defaultdict(dict)
    for outcome in outcomes:
        bag, row = bag_of[outcome.source], None
        if outcome.prediction:
            seen[bag][outcome.name.as_posix()] = outcome.prediction
        if outcome.source == last[bag] and (images := seen.pop(bag, None)):
            within = outcome.name if bag == outcome.source else outcome.name.parent
            name = within.as_posix() if within.name else absolute(bag).name
            row = bag_row(name, list(images), joined(list(images.values()), pooling))
        yield replace(outcome, bag=row)


def distinct_bags(
    names: Mapping[Path, Path], rows: Mapping[str, BagRow], holds_others: Callable[[Path, list[Path]], bool]
) -> dict[Path, Path]:
    """`names`, with a bag numbered if another one has its name in `rows`, from earlier runs.

    `holds_others(folder, images)` says whether a folder of the results belongs to other images than these.
    """

    def is_free(name: Path, images: list[Path]) -> bool:
        row = rows.get(storable(name.as_posix()))
        return not row or not holds_others(Path(str(row["best file"])).parent, images)

    members, result = defaultdict[Path, list[Path]](list), dict(names)
    for source, bag in _bag_of(names).items():
        if bag != source and not is_slide(source):
            members[bag].append(source)
    taken = {name.parent for name in names.values()}
    for bag, images in members.items():
        folder = names[images[0]].parent  # "." if the bag itself was given
        own = folder if folder.name else Path(absolute(bag).name)
        numbered = (own.with_name(f"{own.name} ({number})") for number in count(2))
        name = next(one for one in chain([own], filterfalse(taken.__contains__, numbered)) if is_free(one, images))
        if name != own or (not folder.name and holds_others(folder, images)):
            result |= {source: name / names[source].name for source in images}
    return result


def _bag_of(names: Mapping[Path, Path]) -> dict[Path, Path]:
    """Each image's bag: its folder if that is an innermost one, and otherwise the image itself."""
    outer = {folder for source, name in names.items() for folder in source.parents[1 : len(name.parts)]}
    return {source: source if source.parent in outer else source.parent for source in names}


def bag_row(name: str, files: Sequence[str], found: Prediction) -> BagRow:
    """A row of bags.csv, by column title."""
    cells = format_of(found.task).bag_cells(found, storable(files[best_image(found)]))
    return {"bag": storable(name), "verdict": found.answer, **cells, "images": len(files)}


def bag_table(rows: Sequence[BagRow]) -> Iterator[list[object]]:
    yield list(rows[0])
    yield from (list(row.values()) for row in rows)
