"""A clip in pictures: a video under a class's evidence, and a figure of its timeline with its extreme moments."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import av
import numpy as np

from wsl_viz.colours import AGAINST, FOR, class_colour, paint_heat
from wsl_viz.data.videos import clock
from wsl_viz.evidence.clip import Clip
from wsl_viz.figures.canvas import HEIGHT, INK, WIDTH, Box, Boxes, Picture, Shape, Strokes, Text, to_pixels
from wsl_viz.figures.layout import short
from wsl_viz.progress import SILENT, Progress

LONGEST_SIDE, NARROWEST = 960, 360
STRIP = 84  # pixels under the video, for the timeline
LINES = 5
_GREY = "#b8bcc2"
_TICK = Fraction(1, 1000)
_BT601 = 6  # the matrix that FFmpeg converts RGB with, which a browser would otherwise guess from the size


def write_overlay(clip: Clip, label: int, target: Path | IO[bytes], progress: Progress = SILENT) -> None:
    """H.264 in MP4, with every frame at its own time."""
    rate = Fraction(clip.video.frame_count / clip.video.duration).limit_denominator(1001)
    options = {"movflags": "faststart"} if isinstance(target, Path) else {}  # which opens the file a second time
    with av.open(target, "w", "mp4", container_options=options) as box:
        stream = box.add_stream("libx264", max(rate, _TICK), {"preset": "veryfast", "crf": "23"})
        stream.pix_fmt, stream.codec_context.time_base, stream.codec_context.colorspace = "yuv420p", _TICK, _BT601
        last = -1
        for count, (time, pixels) in enumerate(overlaid_frames(clip, label), 1):
            if count == 1:
                stream.height, stream.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = last = max(last + 1, round(time / _TICK))
            frame.time_base = _TICK
            box.mux(stream.encode(frame))
            progress.step("Overlay", min(count, clip.video.frame_count), clip.video.frame_count)
        box.mux(stream.encode())


def overlaid_frames(clip: Clip, label: int) -> Iterator[tuple[float, np.ndarray]]:
    """Between two moments that the model read, the map and the score fade from one to the other."""
    video, grid, scores = clip.video, clip.moment(0).grid, clip.timeline(label)
    zoom = min(LONGEST_SIDE / max(video.width, video.height), max(1, NARROWEST / video.width))
    width, height = (max(2, 2 * round(side * zoom / 2)) for side in (video.width, video.height))  # H.264 needs even
    strip_width = max(width, NARROWEST)
    box, margin = (10, 32, strip_width - 10, STRIP - 8), (strip_width - width) // 2
    chart = to_pixels(_timeline(clip, [label], box), (strip_width, STRIP))
    heat_of = lru_cache(2)(lambda index: clip.moment(index).class_maps[label] / (clip.moments.limit or 1))
    indices, name = np.arange(len(scores)), short(clip.model.classes[label], strip_width // 18)
    for time, image in video.frames((width, height)):
        before, share = divmod(float(np.interp(time, clip.times, indices)), 1)
        heat = (1 - share) * heat_of(int(before)) + share * heat_of(min(int(before) + 1, len(scores) - 1))
        x = _across(clip, time, box)
        shapes: list[Shape] = [
            Text(10, 16, name, bold=True),
            Text(strip_width - 10, 16, f"score {np.interp(time, clip.times, scores):.1f} · {clock(time)}", 14, "right"),
            Boxes([(x - 1, box[1], x + 1, box[3])], INK),
        ]
        pixels = np.zeros((height + STRIP, strip_width, 3), np.uint8)
        pixels[:height, margin : margin + width] = np.asarray(paint_heat(image, grid.upsample(heat, width, height)))
        pixels[height:] = np.minimum(chart, to_pixels(shapes, (strip_width, STRIP)))
        yield time, pixels


def clip_shapes(clip: Clip, label: int) -> list[Shape]:
    """A class's highest and lowest moments, over the leading classes' timelines."""
    found, alpha, scores = clip[label], clip.pooling.alpha, clip.timeline(label)
    title = f"{short(found.name)}: score {found.score:.2f} = h+ {found.top:.2f} + {alpha:g} × h− {found.low:.2f}"
    shapes: list[Shape] = [Text(WIDTH / 2, 22, f"{title}, over {len(scores):,} moments", 18, "center", bold=True)]
    sides = (scores.argmax(), "h+"), (scores.argmin(), "h−" if found.h_minus else "Lowest")
    for column, (index, side) in enumerate(sides):
        time, evidence, middle = clip.times[index], clip.moment(int(index)), WIDTH * (1 + 2 * column) // 4
        image = clip.video.at(time).pixels
        zoom = min(560 / image.width, 315 / image.height)
        width, height = (max(1, round(length * zoom)) for length in image.size)
        heat = evidence.grid.upsample(evidence.class_maps[label] / (clip.moments.limit or 1), width, height)
        box = middle - width // 2, 76, middle - width // 2 + width, 76 + height
        shapes += [
            Text(middle, 58, f"{side} moment at {clock(time)}: score {scores[index]:.2f}", align="center"),
            Boxes([np.add(box, (-3, -3, 3, 3)).tolist()], FOR if scores[index] > 0 else AGAINST),
            Picture(box, paint_heat(image.resize((width, height)), heat)),
        ]
    labels, box = list(dict.fromkeys([label, *clip.ranking]))[:LINES], (70, 420, WIDTH - 220, HEIGHT - 36)
    shapes += _timeline(clip, labels, box)
    low, high = _span(clip, labels)
    shapes += [Text(box[0] - 8, y, f"{value:.1f}", 12, "right") for y, value in ((box[1], high), (box[3], low))]
    for time in np.linspace(0, clip.video.duration, 5):
        shapes.append(Text(_across(clip, time, box), box[3] + 16, clock(time), 12, "center"))
    for row, one in enumerate(labels):
        y = box[1] + 10 + 24 * row
        shapes.append(Boxes([(box[2] + 20, y - 2, box[2] + 40, y + 2)], class_colour(row + 2) if row else INK))
        shapes.append(Text(box[2] + 48, y, short(clip.model.classes[one], 18), bold=not row))
    return shapes


def _timeline(clip: Clip, labels: list[int], box: Box) -> Iterator[Shape]:
    """A line for each class, the first in ink and with its h+ and h- moments marked."""
    (low, high), found, xs = _span(clip, labels), clip[labels[0]], _across(clip, clip.times, box)

    def down(scores: np.ndarray) -> np.ndarray:
        return box[3] - (scores - low) / (high - low) * (box[3] - box[1])

    zero = float(down(np.zeros(())))
    yield Boxes([(box[0], zero, box[2], zero + 1)], _GREY)
    for row, label in reversed(list(enumerate(labels))):
        points = np.stack([xs, down(clip.timeline(label))], axis=1)
        if len(points) > 1:
            yield Strokes(np.hstack([points[:-1], points[1:]]).tolist(), class_colour(row + 2) if row else INK)
    times = [*found.h_minus, *found.h_plus]
    places = np.stack([np.interp(times, clip.times, axis) for axis in points.T], axis=1)
    for colour, some in ((AGAINST, places[:, 1] >= zero), (FOR, places[:, 1] < zero)):
        yield Boxes(np.tile(places[some], 2) + np.array([-3, -3, 3, 3]), colour)


def _span(clip: Clip, labels: list[int]) -> tuple[float, float]:
    scores = clip.scores[:, labels]
    return min(float(scores.min()), 0), max(float(scores.max()), 1e-6)


def _across(clip: Clip, time: Any, box: Box) -> Any:
    return box[0] + time / clip.video.duration * (box[2] - box[0])
