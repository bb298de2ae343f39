"""The files that `wsl-viz explain` writes for a video. docs/video.md describes them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image
from pydantic_core import to_json

from wsl_viz.data.files import storable
from wsl_viz.data.tables import csv_text
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.clip import Clip
from wsl_viz.evidence.wording import scope
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import replacing, write_file

FORMAT = 1


def timeline_lines(clip: Clip, labels: Sequence[int]) -> Iterator[str]:
    """CSV, with a row for each moment. The first line starts with the mark that tells Excel it is UTF-8."""
    titles = [f"{clip.model.classes[label]} {measure}" for label in labels for measure in ("score", "probability")]
    yield "\ufeff" + csv_text([["seconds", "verdict", "probability", *titles]])
    for index, time in enumerate(clip.times.round(3).tolist()):
        one = clip.moment(index)
        values = [round(float(measure[label]), 6) for label in labels for measure in (one.scores, one.probabilities)]
        yield csv_text([[time, one.answer, round(one.answer_probability, 6), *values]])


def clip_json(clip: Clip, labels: Sequence[int], shown: int) -> bytes:
    video, first, in_time = clip.video, clip.moment(0), clip.pooling_in_time
    (k_plus, k_minus), pooling = first.counts, clip.pooling
    document = {
        "format": FORMAT,
        "model": storable(clip.model.name),
        "video": {"width": video.width, "height": video.height, "seconds": round(video.duration, 3)},
        "pooling": {"k_plus": k_plus, "k_minus": k_minus, "alpha": float(pooling.alpha), "beta": pooling.beta},
        "moments": {"count": len(clip.times), "k_plus": in_time.k_plus, "k_minus": in_time.k_minus},
        "scope": scope(first),
        "shown": clip.model.classes[shown],
        "colour_limit": clip.moments.limit,
        "classes": [vars(clip[label]) for label in labels],
        "warnings": [storable(warning) for warning in video.warnings],
    }
    return to_json(document, ensure_ascii=True)


def write_clip(
    clip: Clip, folder: Path, top: int, shown: int, *, figure: bool, overlay: bool, progress: Progress = SILENT
) -> None:
    """`shown` is the class of the pictures. The tables hold it too."""
    from wsl_viz.figures.drawing import to_pixels
    from wsl_viz.figures.film import clip_marks, write_overlay

    if top < 1:
        raise WslVizError(f"The number of classes to write must be at least 1, not {top}.")
    labels = list(dict.fromkeys([*clip.ranking[:top], shown]))
    # First, since it marks the folder as one of results, whose video is not to be taken for input.
    write_file(folder / "clip.json", clip_json(clip, labels, shown), sync=False)
    for name in ("figure.png", "overlay.mp4"):  # an earlier run's would contradict the new numbers
        (folder / name).unlink(missing_ok=True)
    with replacing(folder / "timeline.csv", sync=False) as path, path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(timeline_lines(clip, labels))
    if figure:
        with replacing(folder / "figure.png", sync=False) as path:
            Image.fromarray(to_pixels(clip_marks(clip, shown))).save(path)
    if overlay:
        with replacing(folder / "overlay.mp4", sync=False) as path:
            write_overlay(clip, shown, path, progress)
