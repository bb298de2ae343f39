"""Feeding the viewer: the scene at once, and the slower things as the view asks for them."""

import time
from urllib.parse import urlencode

from wsl_viz.errors import WslVizError
from wsl_viz.evidence.edits import try_edits
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import EXAMPLES
from wsl_viz.masks.foreground import uses_peaks
from wsl_viz.ui.common.access import page_text
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.inference import run_model
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.common.widgets import mount
from wsl_viz.ui.explore.badges import badges
from wsl_viz.ui.explore.links import model_cookie, update_evidence
from wsl_viz.ui.explore.session import ExploreState
from wsl_viz.ui.explore.words import catalog
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS
from wsl_viz.viewer.modes import viewer_parts


def viewer_data(state: ExploreState) -> payload.Payload:
    """Brings `state.evidence` up to date. A model can go at any moment, even between being listed and being read."""
    try:
        return _data(state, state.models())
    except (WslVizError, OSError):
        if state.model in (models := state.models()):
            raise
    return _data(state, models)


def show_viewer(state: ExploreState, data: payload.Payload) -> None:
    mount("explore", VIEWER_SHEETS, data | {"sent": time.time()}, state.on_report)
    if activity := data.get("sam", {}).get("activity"):
        state.sam_mask.watch(activity)


def _data(state: ExploreState, models: list[str]) -> payload.Payload:
    evidence = update_evidence(state, models)
    view = state.view
    target = evidence.model.config.target
    rivals = [name for name, config in state.configs().items() if name != state.model and config.target == target]
    cards = gallery().listing()
    data = {
        "scene": state.scene,
        "view": view.model_dump(mode="json"),
        "address": urlencode(state.address, safe=","),
        "cookie": model_cookie(state),
        "gallery": {"id": " ".join(card["id"] for card in cards), "photos": cards, "uploads": [*gallery().uploads]},
        "credit": f"Photo: {EXAMPLES[view.photo].credit}" if view.photo in EXAMPLES else evidence.photo.name,
        "rivals": rivals,
        "catalog": memoize(state.memo, "catalog", models, catalog),
        "canTile": state.can_tile,
        "modalities": _modalities(state, evidence),
        "badges": badges(state, evidence),
        **payload.CHOICES,
    }
    if state.seen and "mask" in viewer_parts(evidence):
        shown = view.applied(evidence)
        data |= _mask(state, shown) | state.sam_mask.data(state.scene["id"], shown, view)
    else:
        state.sam_mask.mask = None
    state.rival = state.trial = None
    try:
        data["closeUp"] = _close_up(state, evidence)
        if view.tab == "compare" and view.compare == "model" and rivals:
            data["rival"] = _rival(state, evidence, rivals)
        if view.tab == "whatif" and view.edits:
            data["trial"] = _trial(state, evidence)
    except (WslVizError, OSError) as error:  # said in the viewer, whose controls are the way out
        data["errorText"] = page_text(str(error))
    return data


def _modalities(state: ExploreState, evidence: Evidence) -> payload.Payload | None:
    view = state.view
    if "modalities" not in viewer_parts(evidence):
        return None
    if uses_peaks(evidence) and view.tab != "modalities" and not view.off:  # the objects are shown in their place
        return None
    only = view.maps if evidence.tiled else None
    return memoize(
        state.memo, "modalities", (view.label, only), lambda: payload.modalities(evidence, view.label, only=only)
    )


def _mask(state: ExploreState, shown: Evidence) -> payload.Payload:
    view, recipe = state.view, payload.mask_recipe(shown, state.view)
    if uses_peaks(shown):  # the browser applies the threshold
        return {"found": memoize(state.memo, "found", recipe | {"threshold": None}, lambda: payload.found(shown, view))}
    return {"mask": memoize(state.memo, "mask", recipe, lambda: payload.mask(shown, view))}


def _close_up(state: ExploreState, evidence: Evidence) -> payload.Payload | None:
    """The zoomed window, if the original has more pixels than the scene's photo."""
    window, photo = state.view.window, evidence.photo
    if window is None or min(payload.PHOTO_SIDE, max(photo.pixels.size)) >= max(photo.width, photo.height):
        return None

    def cut() -> payload.Payload:
        whole = gallery().whole(state.view.photo).wait("Reading the original…")
        return payload.close_up(whole.windowed(photo.window).pixels, window)

    return memoize(state.memo, "close-up", window, cut)


def _rival(state: ExploreState, evidence: Evidence, rivals: list[str]) -> payload.Payload:
    namesakes = (name for name in rivals if name.startswith(state.model) or state.model.startswith(name))
    model = state.load(state.view.rival if state.view.rival in rivals else next(namesakes, rivals[0]))
    state.rival = rival = run_model(model.tiled("off"), gallery()[state.view.photo])
    return memoize(state.memo, "rival", model, lambda: payload.scene(rival, payload.SIDE_BY_SIDE))


def _trial(state: ExploreState, evidence: Evidence) -> payload.Payload:
    edits, donor = state.view.edits, gallery().__getitem__
    state.trial = trial = memoize(
        state.memo,
        "trial",
        edits,
        lambda: try_edits(evidence, edits, lambda photo: run_model(evidence.model, photo, evidence.scale), donor),
    )
    return memoize(state.memo, "trial's scenes", edits, lambda: payload.trial(trial))
