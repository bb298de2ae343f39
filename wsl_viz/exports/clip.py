"""The files that `wsl-viz explain` writes for a video. docs/video.md describes them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image
from pydantic_core import to_json

from wsl_viz.data.files import storable
from wsl_viz.data.tables import csv_text
from wsl_viz.evidence.clip import Clip
from wsl_viz.exports.explanation import best_labels
from wsl_viz.progress import SILENT, Progress

FORMAT = 1
FILES = "clip.json", "timeline.csv", "figure.png", "overlay.mp4"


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
        "scope": "",
        "shown": clip.model.classes[shown],
        "colour_limit": clip.moments.limit,
        "classes": [vars(clip[label]) for label in labels],
        "warnings": [storable(warning) for warning in video.warnings],
    }
    return to_json(document, ensure_ascii=True)


def write_clip(
    clip: Clip, draft: Path, top: int, shown: int, *, figure: bool, overlay: bool, progress: Progress = SILENT
) -> None:
    """`shown` is the class of the pictures. The tables hold it too."""
    from wsl_viz.figures.canvas import to_pixels
    from wsl_viz.figures.video import clip_shapes, write_overlay

    labels = list(dict.fromkeys([*best_labels(clip.ranking, top), shown]))
    draft.mkdir(parents=True, exist_ok=True)
    (draft / "clip.json").write_bytes(clip_json(clip, labels, shown))
    with (draft / "timeline.csv").open("w", encoding="utf-8", newline="") as file:
        file.writelines(timeline_lines(clip, labels))
    if figure:
        Image.fromarray(to_pixels(clip_shapes(clip, shown))).save(draft / "figure.png")
    if overlay:
        write_overlay(clip, shown, draft / "overlay.mp4", progress)
