"""A figure of a few pictures side by side, each with a caption: what the viewer's other tabs show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image


@dataclass(frozen=True)
class Panel:
    image: Image.Image
    title: str
    caption: str = ""
    boxes: Mapping[str, np.ndarray] = field(default_factory=dict)  # by colour: [K, (x0, y0, x1, y1)] in its pixels
    key: Mapping[str, str] = field(default_factory=dict)  # a colour for each name in the legend


def draw_panels(heading: str, panels: Sequence[Panel], footnote: str = "") -> Figure:
    width = 12 if len(panels) > 1 else 8
    tallest = max(panel.image.height / panel.image.width for panel in panels)
    figure = Figure(figsize=(width, min(width / len(panels) * tallest, 8) + 1.7), layout="constrained")
    figure.suptitle(heading, size=15, weight="bold", parse_math=False)
    figure.supxlabel(footnote, size=9, wrap=True, parse_math=False)
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        axes.imshow(panel.image, extent=(0, panel.image.width, panel.image.height, 0))
        axes.set_axis_off()
        axes.set_title(f"{panel.title}\n{panel.caption}".strip(), size=10, parse_math=False)
        for colour, boxes in panel.boxes.items():
            corners = np.reshape(boxes, (-1, 4))[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
            axes.add_collection(PolyCollection(list(corners), facecolors="none", edgecolors=colour), autolim=False)
        if panel.key:
            patches = [Patch(color=colour) for colour in panel.key.values()]
            for text in axes.legend(patches, [f" {name}" for name in panel.key], loc="lower left").get_texts():
                text.set_parse_math(False)
    return figure
