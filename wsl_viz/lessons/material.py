"""What Python sends the browser for one screen. After that, none of the screen's controls needs Python."""

from collections.abc import Sequence

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import Example
from wsl_viz.lessons.course import Screen
from wsl_viz.lessons.flips import clearest_flip
from wsl_viz.viewer import payload

PHOTO_SIDE = 900


def material(screen: Screen, seen: Sequence[Evidence], example: Example | None) -> payload.Payload:
    """`seen` is the photo's evidence under each of the screen's models, and `example` is None for an upload."""
    sent: payload.Payload = {"scenes": [payload.scene(evidence, PHOTO_SIDE) for evidence in seen]}
    sent["truth"] = {"shows": example.shows if example else (), "lacks": example.lacks if example else ()}
    if screen.kind in ("flip", "practice"):
        flip = clearest_flip(seen[0])
        sent["k"] = flip.k if flip else 1
    elif screen.kind == "training":
        configs = [evidence.model.config for evidence in seen]
        sent |= {"measured": [config.scores for config in configs], "scoredOn": configs[0].scored_on}
    elif screen.kind in ("modalities", "collapse"):
        sent["modalities"] = payload.modalities(seen[0], seen[0].ranking[0], patches=False)
    return sent
