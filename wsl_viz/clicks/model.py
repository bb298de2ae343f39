"""Clicks on photos, and the model that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wsl_viz.clicks.regression import ClickedRegions, NegativeRegions, clicked_head
from wsl_viz.data.images import ImageSource, Photo, read_photo
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.examples import example_photo
from wsl_viz.limits import MAX_CLICKS
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model

CAUTION = "It was made from a few clicks and has not been scored, so its probabilities are uncalibrated."

# Named, so that the same clicks give the same model whatever other examples are bundled.
_ORDINARY = ("dogs", "cat", "wine", "astronaut", "photographer", "coffee", "mountain")


@dataclass(frozen=True, eq=False)
class Click:
    """A point of an image that shows a class, or does not.

    Parameters
    ----------
    image : path, bytes, Pillow image or RGB array
        The image that was clicked.
    x : float
        Pixels from the left of the upright original.
    y : float
        Pixels from its top.
    shows : bool, default=True
        True for a positive example, and False for a negative one.
    """

    image: ImageSource | Photo
    x: float
    y: float
    shows: bool = True


def from_clicks(classes: Mapping[str, Sequence[Click]], encoder: Encoder | None = None) -> Model:
    """Make a model from a few clicks for each class.

    The classes are independent, and each needs at least one positive click. Where two clicks fall in one region, the
    later one counts.

    Parameters
    ----------
    classes : dict of str to list of Click
        Each class's name, and its clicks.
    encoder : Encoder, optional
        The encoder to use. By default, that of the default model.

    Returns
    -------
    Model
        In memory: give it to `explain`, or store it with `save_model`.
    """
    if not classes:
        raise WslVizError("Name at least one class, with its clicks.")
    for name, clicks in classes.items():
        if not name.strip():
            raise WslVizError("A clicked class needs a name.")
        if isinstance(clicks, Click) or not all(isinstance(click, Click) for click in clicks):
            raise WslVizError(f"{name!r} needs a list of Click objects, such as [Click(image, x, y)].")
        if len(clicks) > MAX_CLICKS:
            raise WslVizError(f"{name!r} has {len(clicks):,} clicks, past the limit of {MAX_CLICKS} for a class.")
    encoder = encoder or default_encoder()
    return clicked_model({name: _marked(clicks, encoder) for name, clicks in classes.items()}, encoder)


def default_encoder() -> Encoder:
    """The default model's, so that a photo that is open in Explore is not encoded again."""
    return load_model().encoders[0]


@lru_cache(maxsize=4)
def negatives_for(encoder: Encoder) -> NegativeRegions:
    """From the bundled photos. Slow the first time."""
    return NegativeRegions.of([encoder.encode(example_photo(name)) for name in _ORDINARY])


def marks_at(encoding: Encoding, points: Sequence[tuple[float, float, bool]]) -> ClickedRegions:
    """From (x, y, shows) in shares of the photo. The last click in a region counts."""
    grid = encoding.grid.over(1, 1)
    shown = {int(grid.region_at(np.array([x, y]))): shows for x, y, shows in points}
    return ClickedRegions(encoding, [r for r in shown if shown[r]], [r for r in shown if not shown[r]])


def clicked_model(classes: Mapping[str, Mapping[str, ClickedRegions]], encoder: Encoder) -> Model:
    """From each class's marks, by the photo that they are in."""
    for name, marks in classes.items():
        if not any(one.on for one in marks.values()):
            raise WslVizError(f"{name!r} needs at least one click on an example of it.")
    clicks = sum(len(one.on) + len(one.off) for marks in classes.values() for one in marks.values())
    photos = len({photo for marks in classes.values() for photo in marks})
    return Model.of(
        encoder,
        clicked_head([list(marks.values()) for marks in classes.values()], negatives_for(encoder)),
        list(classes),
        method="Clicks",
        data=f"{clicks} click{'s' * (clicks > 1)} in {photos} photo{'s' * (photos > 1)}",
        cautions=(CAUTION,),
    )


def _marked(clicks: Sequence[Click], encoder: Encoder) -> dict[str, ClickedRegions]:
    by_photo: dict[str, tuple[Photo, list[tuple[float, float, bool]]]] = {}
    for click in clicks:
        photo = click.image if isinstance(click.image, Photo) else read_photo(click.image, full_size=encoder.full_size)
        if not (0 <= click.x <= photo.width and 0 <= click.y <= photo.height):
            raise WslVizError(
                f"{photo.name}: the click at ({click.x:g}, {click.y:g}) is outside its "
                f"{photo.width} × {photo.height} pixels."
            )
        point = click.x / photo.width, click.y / photo.height, bool(click.shows)
        by_photo.setdefault(photo.digest, (photo, []))[1].append(point)
    return {digest: marks_at(encoder.encode(photo), points) for digest, (photo, points) in by_photo.items()}
