"""Small pictures of evidence, for galleries and for the row of them on a model's card."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps

from wsl_viz.colours import paint_highlights
from wsl_viz.evidence.captions import signed_map
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.figures.canvas import font

WIDTH, HEIGHT, GAP = 780, 250, 6


def strip(pictures: Sequence[tuple[Image.Image, str]], square: bool = False) -> Image.Image:
    """Set captioned pictures in a row, each cropped to a square or to an equal share of the width."""
    bold = font(22, bold=True)
    step = HEIGHT + GAP if square else (WIDTH + GAP) // len(pictures)
    sheet = Image.new("RGB", (step * len(pictures) - GAP, HEIGHT), "#59616b")
    for place, (picture, name) in enumerate(pictures):
        tile = ImageOps.fit(picture.convert("RGB"), (step - GAP, HEIGHT))
        draw = ImageDraw.Draw(tile, "RGBA")
        line = " ".join(name.split())
        draw.rectangle((0, HEIGHT - 38, draw.textlength(line, bold) + 20, HEIGHT), "#000000b4")
        draw.text((10, HEIGHT - 19), line, "white", bold, "lm")
        sheet.paste(tile, (place * step, 0))
    return sheet


def highlighted(evidence: Evidence, label: int, side: int) -> Image.Image:
    image = evidence.photo.within(side)
    return paint_highlights(image, evidence.grid.upsample(signed_map(evidence, label), *image.size))


def evidence_strip(seen: Sequence[Evidence]) -> Image.Image:
    """Each photo under the map of its best class."""
    return strip([(highlighted(one, one.ranking[0], WIDTH), one.best(1)[0].name) for one in seen])
