"""The figure of a slide: its overview beside one class's map."""

from pathlib import PurePath

import numpy as np
from PIL import Image

from wsl_viz.colours import AGAINST, FOR, paint_heat
from wsl_viz.evidence.captions import signed_map
from wsl_viz.evidence.slide import SlideEvidence
from wsl_viz.figures.figure import figure_bytes
from wsl_viz.figures.panels import Panel, draw_panels
from wsl_viz.figures.styles import style_of

SIDE = 900
MOST_OUTLINED = 50  # patches of h+ and of h-; more would bury the map


def painted_map(evidence: SlideEvidence, label: int, picture: Image.Image) -> Image.Image:
    """Colour each patch by its score, the strongest on top. Areas without patches keep the picture's pixels."""
    scores, zoom = signed_map(evidence, label), picture.width / evidence.photo.width
    heat, boxes = np.full(picture.size[::-1], np.nan, np.float32), np.rint(evidence.boxes * zoom).clip(0).astype(int)
    limit, order = np.abs(scores).max() or 1, np.argsort(np.abs(scores))
    for (x0, y0, x1, y1), score in zip(boxes[order].tolist(), scores[order].tolist(), strict=True):
        heat[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)] = score / limit
    return Image.composite(picture, paint_heat(picture, np.nan_to_num(heat)), Image.fromarray(np.isnan(heat)))


def slide_figure(evidence: SlideEvidence, label: int) -> bytes:
    style = style_of(evidence)
    picture = evidence.photo.within(SIDE)
    plus, minus = style.outlined(evidence, label)
    zoom = picture.width / evidence.photo.width
    boxes = {FOR: evidence.boxes[plus[:MOST_OUTLINED]] * zoom, AGAINST: evidence.boxes[minus[:MOST_OUTLINED]] * zoom}
    counts = f"h+ is {len(plus):,} and h− is {len(minus):,} of {evidence.grid.regions:,} regions"
    some = f"At most {MOST_OUTLINED} of each are outlined" * (max(len(plus), len(minus)) > MOST_OUTLINED)
    panels = [
        Panel(picture, counts if len(plus) else "", some, boxes),
        Panel(painted_map(evidence, label, picture), evidence.model.classes[label], style.equation(evidence, label)),
    ]
    heading = f"{PurePath(evidence.photo.name).name}: {evidence.answer}"
    return figure_bytes(draw_panels(heading, panels, style.legend), "png")
