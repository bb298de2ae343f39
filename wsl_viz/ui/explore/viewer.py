"""Feeding the viewer: the scene at once, and the slower things as the view asks for them."""

import time
from urllib.parse import urlencode

from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.trial import try_edits
from wsl_viz.examples import EXAMPLES
from wsl_viz.masks.segmentation import uses_peaks
from wsl_viz.ui.access import without_paths
from wsl_viz.ui.component import mount
from wsl_viz.ui.explore.badges import badges
from wsl_viz.ui.explore.links import catch_up
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.explore.words import catalog
from wsl_viz.ui.gallery import gallery
from wsl_viz.ui.running import run_model
from wsl_viz.ui.turns import in_turn
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS


def viewer_data(state: Explorer) -> payload.Payload:
    """Brings `state.evidence` up to date. A model can go at any moment, even between being listed and being read."""
    try:
        return _data(state, state.models())
    except (WslVizError, OSError):
        if state.model in (models := state.models()):
            raise
    return _data(state, models)


def show_viewer(state: Explorer, data: payload.Payload) -> None:
    """What the browser holds already is named, and not sent again."""
    held = {
        name: {"id": part["id"], "held": True}
        for name, part in data.items()
        if isinstance(part, dict) and part.get("id") in state.held
    }
    mount("explore", VIEWER_SHEETS, data | held | {"sent": time.time()}, state.hear)
    if doing := data.get("sam", {}).get("doing"):
        state.sharpener.watch(doing)


def _data(state: Explorer, models: list[str]) -> payload.Payload:
    evidence = catch_up(state, models)
    view, rivals = state.view, [name for name in models if name != state.model]
    cards = gallery().listing()
    data = {
        "scene": state.scene,
        "view": view.model_dump(mode="json"),
        "address": urlencode(state.address, safe=","),
        "gallery": {"id": " ".join(card["id"] for card in cards), "photos": cards},
        "credit": f"Photo: {EXAMPLES[view.photo].credit}" if view.photo in EXAMPLES else evidence.photo.name,
        "rivals": rivals,
        "catalog": state.remembered("catalog", models, catalog),
        "canTile": state.can_tile,
        "modalities": _modalities(state, evidence),
        "badges": badges(state),
        **payload.CHOICES,
    }
    if state.seen:
        shown = view.applied(evidence)
        data |= _mask(state, shown) | state.sharpener.data(state.scene["id"], shown, view)
    else:
        state.sharpener.mask = None
    state.rival = state.trial = None
    try:
        data["closeUp"] = _close_up(state, evidence)
        if view.tab == "compare" and view.compare == "model" and rivals:
            data["rival"] = _rival(state, evidence, rivals)
        if view.tab == "whatif" and view.edits:
            data["trial"] = _trial(state, evidence)
    except (WslVizError, OSError) as error:  # said in the viewer, whose controls are the way out
        data["fault"] = without_paths(str(error))
    return data


def _modalities(state: Explorer, evidence: Evidence) -> payload.Payload | None:
    view = state.view
    if uses_peaks(evidence) and view.tab != "modalities" and not view.off:  # the objects are shown in their place
        return None
    only = view.maps if evidence.tiled else None
    return state.remembered(
        "modalities", (view.label, only), lambda: payload.modalities(evidence, view.label, only=only)
    )


def _mask(state: Explorer, shown: Evidence) -> payload.Payload:
    view, recipe = state.view, payload.mask_recipe(shown, state.view)
    if uses_peaks(shown):  # the browser applies the threshold
        return {"found": state.remembered("found", recipe | {"threshold": None}, lambda: payload.found(shown, view))}
    return {"mask": state.remembered("mask", recipe, lambda: payload.mask(shown, view))}


def _close_up(state: Explorer, evidence: Evidence) -> payload.Payload | None:
    """The zoomed window, if the original has more pixels than the scene's photo."""
    window, photo = state.view.window, evidence.photo
    if window is None or min(payload.PHOTO_SIDE, max(photo.pixels.size)) >= max(photo.width, photo.height):
        return None

    def cut() -> payload.Payload:
        return payload.close_up(in_turn(gallery().whole(state.view.photo), "Reading the original…").pixels, window)

    return state.remembered("close-up", window, cut)


def _rival(state: Explorer, evidence: Evidence, rivals: list[str]) -> payload.Payload:
    namesakes = (name for name in rivals if name.startswith(state.model) or state.model.startswith(name))
    model = state.load(state.view.rival if state.view.rival in rivals else next(namesakes, rivals[0]))
    state.rival = rival = run_model(model.tiled("off"), gallery()[state.view.photo])
    return state.remembered("rival", model, lambda: payload.scene(rival, payload.SIDE_BY_SIDE))


def _trial(state: Explorer, evidence: Evidence) -> payload.Payload:
    edits, donor = state.view.edits, gallery().__getitem__
    state.trial = trial = state.remembered(
        "trial",
        edits,
        lambda: try_edits(evidence, edits, lambda photo: run_model(evidence.model, photo, evidence.scale), donor),
    )
    return state.remembered("trial's scenes", edits, lambda: payload.trial(trial))
