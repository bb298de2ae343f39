"""Where everything in the printed figure lies: the map with h+ and h-, the ranking, the mask and the modalities."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from wsl_viz.colours import AGAINST, DISTINCT, DIVERGING, FOR, paint_heat, paint_mask, to_rgb
from wsl_viz.data.files import storable
from wsl_viz.evidence.captions import change_note, equation, signed_map
from wsl_viz.evidence.evidence import ClassEvidence, Evidence
from wsl_viz.figures.canvas import INK, PAPER, Box, Boxes, Picture, Shape, Strokes, Text
from wsl_viz.masks.segmentation import Segmentation

RANKED = 6
_GREY = "#808080"
_SMALL = 12
_LINE = 17  # from one row of a legend to the next
_DOT, _DOT_STEP = 3, 7


def figure_shapes(evidence: Evidence, label: int, segmentation: Segmentation, zoom: float = 1) -> Iterator[Shape]:
    """`zoom` is how many pixels the photos have for each of the figure's."""
    yield from _heading(evidence, label)
    yield from _map((24, 84, 660, 484), evidence, label, zoom)
    yield from _ranking((912, 84, 1176, 320), evidence, label)
    yield from _mask((884, 390, 1176, 620), segmentation, zoom)
    yield from _modalities((24, 532, 660, 628), evidence, label, zoom)


def frame_shapes(evidence: Evidence, label: int, span: tuple[float, float]) -> Iterator[Shape]:
    """The map and the ranking alone, on an axis of this `span`."""
    yield from _heading(evidence, label)
    yield from _map((24, 84, 660, 606), evidence, label, 1)
    yield from _ranking((912, 84, 1176, 540), evidence, label, span)


def ranked(evidence: Evidence, label: int) -> list[ClassEvidence]:
    labels = evidence.ranking[:RANKED]
    return [evidence[one] for one in (labels if label in labels else [*labels[:-1], label])]


def span_of(shown: Sequence[ClassEvidence]) -> tuple[float, float]:
    """An axis that holds these classes' bars."""
    values = [value for one in shown for value in (0, one.top, one.score, _negative_part(one))]
    margin = 0.05 * float(np.ptp(values)) or 1
    return min(values) - margin, max(values) + margin


def _heading(evidence: Evidence, label: int) -> Iterator[Shape]:
    found, model, changes = evidence[label], evidence.model, change_note(evidence)
    title = f"{short(found.name, 54)}  {found.probability:.0%}"
    if not evidence.present and model.config.normal_class:
        title = f"{short(evidence.answer)}, not {short(found.name)} ({found.probability:.0%})"
    elif not evidence.present or (evidence.unfamiliar and evidence.novelty is None):  # a fault is always unfamiliar
        doubt = "Unlike anything it learned" if evidence.present else "No class is present"
        title = f"{doubt}  ({short(found.name, 36)} {found.probability:.0%})"
    yield Text(24, 20 if changes else 27, title, 24, bold=True)
    setting = f"{short(model.name)}; {evidence.pooling}{'; approximate maps' * evidence.approximate}"
    yield Text(24, 47 if changes else 59, f"{equation(evidence, label)}     ({setting})", 15)
    if changes:
        yield Text(24, 69, short(changes, 115), 13, bold=True)


def _map(room: Box, evidence: Evidence, label: int, zoom: float) -> Iterator[Shape]:
    box = fitted(room, evidence)
    yield Picture(box, overlay(evidence, label, photo_in(evidence, box, zoom)))
    left, top, right, bottom = box
    grid, corner = evidence.grid.over(right - left, bottom - top), np.array([left, top] * 2)
    for place, regions in enumerate(evidence.regions(label)):
        stroke, key = _dotted if place else np.asarray, (left + 170 * place, bottom + 14)
        for colour, some in by_sign(evidence.class_maps[label], regions).items():
            edges = outline(grid.boxes(some) + corner)
            yield Boxes(_thick(edges, 5), PAPER)
            yield Boxes(_thick(stroke(edges), _DOT), colour)
        if len(regions):
            yield Boxes(_thick(stroke(np.array([[*key, key[0] + 21, key[1]]])), _DOT), _GREY)
            yield Text(key[0] + 28, key[1], ("best regions, h+", "worst regions, h−")[place], _SMALL)
    x, y = grid.centres(evidence.regions(label)[0][0]) + corner[:2]
    yield Boxes(_thick(np.array([[x - 7, y, x + 7, y], [x, y - 7, x, y + 7]]), 3), INK)
    yield from _colour_scale((right + 16, room[1] + 64, right + 30, room[3] - 64), colour_limit(evidence.class_maps))


def by_sign(class_map: np.ndarray, regions: np.ndarray) -> dict[str, np.ndarray]:
    """Some regions by their colour, which follows the sign of their scores."""
    above = class_map.ravel()[regions] > 0
    return {colour: some for colour, some in ((AGAINST, regions[~above]), (FOR, regions[above])) if len(some)}


def outline(boxes: np.ndarray) -> np.ndarray:
    """The boxes' edges [K, (x0, y0, x1, y1)], less those that two of them share."""
    edges: set[tuple[float, ...]] = set()
    for x0, y0, x1, y1 in (boxes + 1e-6).round(2).tolist():
        edges ^= {(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)}
    return np.array(sorted(edges))


def _thick(lines: np.ndarray, width: int) -> np.ndarray:
    return lines + np.array([-1, -1, 1, 1]) * width / 2


def _dotted(lines: np.ndarray) -> np.ndarray:
    """Points along level and upright lines, as lines of no length."""
    starts, runs = lines[:, :2], lines[:, 2:] - lines[:, :2]
    steps = (runs.sum(axis=1) / _DOT_STEP).round().clip(min=1)
    shares = (np.arange(steps.max() + 1)[:, None] / steps).clip(max=1)
    return np.tile((starts + shares[..., None] * runs).reshape(-1, 2), 2)


def _colour_scale(box: Box, limit: float) -> Iterator[Shape]:
    (left, top, right, bottom), colours = box, np.array([to_rgb(colour) for colour in DIVERGING])
    levels = np.linspace(len(colours) - 1, 0, 256)
    ramp = np.stack([np.interp(levels, range(len(colours)), channel) for channel in colours.T], axis=-1)
    yield Boxes([(left - 1, top - 1, right + 1, bottom + 1)], INK)
    yield Picture(box, Image.fromarray(ramp.astype(np.uint8)[:, None]))
    for y, value in ((top - 1, limit), ((top + bottom) // 2, 0), (bottom, -limit)):
        yield Boxes([(right, y, right + 5, y + 1)], INK)
        yield Text(right + 10, y, _signed(f"{value:.1f}"))


def _ranking(box: Box, evidence: Evidence, label: int, span: tuple[float, float] | None = None) -> Iterator[Shape]:
    (left, top, right, bottom), shown = box, ranked(evidence, label)
    span, pitch = span or span_of(shown), (bottom - top - 12) / len(shown)
    height = round(min(0.36 * pitch, 28))

    def place(value: float) -> int:
        return round(float(np.interp(value, span, (left, right))))

    zero = place(0)
    for row, one in enumerate(shown):
        y = round(top + 6 + (row + 0.5) * pitch)
        (x0, x1), (x2, x3) = (sorted((zero, place(value))) for value in (one.top, _negative_part(one)))
        yield Boxes([(x0, y - height, x1, y)], FOR if one.top > 0 else AGAINST)
        yield from _hatched((x2, y, x3, y + height), FOR if one.low > 0 else AGAINST)
        yield Boxes([(left - 5, y, left, y + 1)], INK)
        yield Text(left - 10, y, short(one.name, 20), align="right")
        yield Text(place(one.score), y, "◆", 12, "center")
    yield Boxes([(zero, top, zero + 1, bottom)], _GREY)
    yield Boxes([(left, top, left + 1, bottom), (left, bottom, right, bottom + 1)], INK)
    for tick in MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(*span):
        if span[0] <= tick <= span[1]:
            yield Boxes([(place(tick), bottom, place(tick) + 1, bottom + 6)], INK)
            yield Text(place(tick), bottom + 17, _signed(f"{tick + 0:g}"), align="center")
    y = top - 16
    yield Boxes([(right - 236, y - 5, right - 212, y + 5)], _GREY)
    yield from _hatched((right - 166, y - 5, right - 142, y + 5), _GREY)
    for x, text in ((-204, "h+"), (-134, "α × h−"), (-68, "◆"), (-50, "score")):
        yield Text(right + x, y, text, _SMALL)


def _hatched(box: Box, colour: str) -> Iterator[Shape]:
    """The part of h-, which must stand apart in black and white too."""
    left, top, right, bottom = box
    yield Boxes([box], colour)
    rise = bottom - top - 1
    cuts = [(x, max(x, left), min(x + rise, right - 1)) for x in range(left - rise + 2, right - 1, 8)]
    yield Strokes([(a, bottom - 1 - a + x, b, bottom - 1 - b + x) for x, a, b in cuts if b > a], PAPER)


def _mask(room: Box, segmentation: Segmentation, zoom: float) -> Iterator[Shape]:
    box = fitted(room, segmentation.evidence)
    image = photo_in(segmentation.evidence, box, zoom)
    values = cv2.resize(segmentation.bounded, image.size, interpolation=cv2.INTER_NEAREST_EXACT)
    yield Picture(box, paint_mask(image, values))
    found = segmentation.found
    names = [short(name, 17) for name in found.values()] or ["no class is present"]
    if segmentation.peaks:  # small things would vanish at this size
        names = [f"{short(name, 12)} × {segmentation.counts[name]:,}" for name in found.values()]
        yield from _framed_objects(box, segmentation)
    # Beside the picture, so that it hides nothing.
    right, top = box[0] - 8, box[3] - _LINE * len(names)
    rows = [
        Text(right - 20 * bool(found), top + _LINE * (row + 0.5), name, 11, "right") for row, name in enumerate(names)
    ]
    for value, row in zip(found, rows, strict=False):
        yield Boxes([(right - 14, row.y - 4, right, row.y + 4)], DISTINCT[(value - 1) % len(DISTINCT)])
    yield from rows


def _framed_objects(box: Box, segmentation: Segmentation) -> Iterator[Shape]:
    scale = (box[2] - box[0]) / segmentation.evidence.photo.width
    for value, name in segmentation.found.items():
        boxes = np.array([one.box for one in segmentation.objects if one.name == name]) * scale + box[:2] * 2
        yield Boxes(_thick(outline(_thick(boxes, 2)), 1), DISTINCT[(value - 1) % len(DISTINCT)])


def _modalities(room: Box, evidence: Evidence, label: int, zoom: float) -> Iterator[Shape]:
    (left, top, right, bottom), maps, gap = room, evidence.modality_maps(label), 4
    x0, y0, x1, y1 = tile = fitted((0, top, (right - left + gap) // len(maps) - gap, bottom), evidence)
    image, limit, step = photo_in(evidence, tile, zoom), colour_limit(maps), x1 - x0 + gap
    for index, one in enumerate(maps):
        x = (left + right - len(maps) * step + gap) // 2 + index * step
        yield Picture((x, y0, x + x1 - x0, y1), paint_heat(image, evidence.grid.upsample(one / limit, *image.size)))
    yield Text((left + right) / 2, top - 12, f"modalities (M = {len(maps)})", _SMALL, "center")


def fitted(room: Box, evidence: Evidence) -> Box:
    """The largest box of the photo's shape, in the middle of `room`."""
    (left, top, right, bottom), photo = room, evidence.photo
    scale = min((right - left) / photo.width, (bottom - top) / photo.height)
    width, height = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
    x, y = (left + right - width) // 2, (top + bottom - height) // 2
    return x, y, x + width, y + height


def photo_in(evidence: Evidence, box: Box, zoom: float) -> Image.Image:
    size = max(1, round((box[2] - box[0]) * zoom)), max(1, round((box[3] - box[1]) * zoom))
    return evidence.photo.pixels.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)


def _negative_part(one: ClassEvidence) -> float:
    """alpha * h-."""
    return one.score - one.offset - one.top


def colour_limit(maps: np.ndarray) -> float:
    return float(np.abs(maps).max()) or 1.0


def overlay(evidence: Evidence, label: int, image: Image.Image) -> Image.Image:
    """Maps in the same unit share one colour scale, whose middle is 0."""
    alike = evidence.model.task.same_unit(label, len(evidence.class_maps))
    values = signed_map(evidence, label) / colour_limit(np.stack([signed_map(evidence, one) for one in alike]))
    return paint_heat(image, evidence.grid.upsample(values, *image.size))


def short(name: str, length: int = 24) -> str:
    text = " ".join(storable(name).split())
    return text if len(text) <= length else text[: length - 1] + "…"


def _signed(number: str) -> str:
    return number.replace("-", "−")
