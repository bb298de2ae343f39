"""The first lesson's burst: five frames that are cut from a bundled photo, of which two show a dog."""

from collections.abc import Callable

from wsl_viz.data.images import Photo
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.viewer.payload import Payload, bag_payload

KIND, MODEL, EXAMPLE, LABEL = "burst", "voc", "dogs", "dog"
# The frames' corners and side, as shares of the photo. Those that show a dog come first.
CORNERS, SIDE, SHOWING = ((0.25, 0.07), (0.41, 0.41), (0.66, 0.05), (0.0, 0.66), (0.68, 0.66)), 0.32, 2


def burst_material(explain: Callable[[Photo], Evidence]) -> Payload:
    """`explain` runs the model MODEL."""
    whole, frames = example_photo(EXAMPLE).pixels, []
    for number, (x, y) in enumerate(CORNERS, 1):
        left, top, side = (round(share * whole.width) for share in (x, y, SIDE))
        frames.append(Photo(f"Frame {number}", whole.crop((left, top, left + side, top + side)), side, side))
    credit = f"Frames cut from a photo by {EXAMPLES[EXAMPLE].credit}"
    return {"bag": bag_payload(map(explain, frames)), "name": LABEL, "showing": SHOWING, "credit": credit}
