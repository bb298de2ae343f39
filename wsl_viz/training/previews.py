"""A few images, drawn with their evidence after each epoch."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from wsl_viz.colours import paint_highlights
from wsl_viz.data.contact_sheet import Picture
from wsl_viz.data.dataset import describe_labels
from wsl_viz.data.splits import spread
from wsl_viz.encoders.encoding import Encodings
from wsl_viz.errors import WslVizError
from wsl_viz.models.head import Head
from wsl_viz.storage import replacing
from wsl_viz.training.images import TrainingImages, try_decode

COUNT, SIDE, GAP = 5, 200, 6
SHOWN, SHOWN_BAG = "shown.json", "bag.json"


class Previews:
    """Of the first image of each of the first few classes, in a workdir's previews folder. Without one, nothing."""

    def __init__(self, images: TrainingImages, workdir: Path | None) -> None:
        self.folder = workdir and workdir / "previews"
        first = {sample.labels[0]: sample for sample in reversed(images.reserved + images.samples) if sample.labels}
        if images.dataset.target:  # numbers have no classes to show one of
            first = dict(enumerate(spread(images.reserved or images.samples, COUNT)))
        photos = [(first[label], try_decode(first[label])) for label in sorted(first)[:COUNT] if workdir]
        self.samples = [sample for sample, photo in photos if photo]
        self.thumbnails = [photo.pixels.resize((SIDE, SIDE)) for _, photo in photos if photo]
        if self.folder:
            shown = [
                (str(sample.path), describe_labels(replace(sample, labels=sample.labels[:1]), images.dataset.classes))
                for sample in self.samples
            ]
            with replacing(self.folder / SHOWN) as temporary:
                temporary.write_text(json.dumps(shown))
            with replacing(self.folder / SHOWN_BAG) as temporary:
                temporary.write_text(json.dumps([str(one.path) for bag in self.samples[:1] for one in bag.members]))

    def write(self, epoch: int, head: Head, encodings: Encodings) -> None:
        """The thumbnails in a row, with the best and worst regions tinted. `encodings` are those of `samples`."""
        # Epoch 0 is a first model or a fit without epochs, and must not be added to those of a finished fit.
        if not (self.folder and self.samples) or (not epoch and any(self.folder.glob("*[1-9]*.webp"))):
            return
        with suppress(WslVizError):  # an image may have changed since it was chosen
            heats = [
                _heat(
                    head.maps(encoding)[sample.labels[0]].numpy() - head.task.baseline(sample.labels[0]),
                    Picture.of(encoding.layout),
                )
                for sample, encoding in zip(self.samples, encodings, strict=True)
            ]
            strip = Image.new("RGBA", (len(heats) * (SIDE + GAP) - GAP, SIDE))
            for place, (thumbnail, heat) in enumerate(zip(self.thumbnails, heats, strict=True)):
                strip.paste(paint_highlights(thumbnail, heat), (place * (SIDE + GAP), 0))
            with replacing(self.folder / f"{epoch:04}.webp") as temporary:
                strip.save(temporary, method=0)


def _heat(values: np.ndarray, picture: Picture) -> np.ndarray:
    return picture.grid.upsample(picture.show(values), SIDE, SIDE)


def read_shown_bag(folder: Path) -> list[Path]:
    """The images of the first bag that the previews show, if they are of bags."""
    try:
        return list(map(Path, json.loads((folder / SHOWN_BAG).read_bytes())))
    except (OSError, ValueError, TypeError):
        return []


def read_shown(folder: Path) -> list[tuple[Path, str]]:
    """The images that the previews show, and the class that each is shown for."""
    try:
        return [(Path(path), name) for path, name in json.loads((folder / SHOWN).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
