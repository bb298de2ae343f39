"""Feeding the viewer: the scene at once, and the slower things as the view asks for them."""

from urllib.parse import urlencode

from wsl_viz.errors import WslVizError
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.trial import try_edits
from wsl_viz.models.store import load_model
from wsl_viz.ui.access import without_paths
from wsl_viz.ui.component import mount
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.gallery import gallery
from wsl_viz.ui.running import run_model
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS


def viewer_data(state: Explorer, evidence: Evidence, models: list[str]) -> payload.Payload:
    view, rivals = state.view, [name for name in models if name != state.model]
    data = {
        "scene": state.scene,
        "view": view.model_dump(mode="json"),
        "address": urlencode(state.address, safe=","),
        "gallery": gallery().listing(),
        "rivals": rivals,
        "modalities": [state.remembered("modalities", view.label, lambda: payload.modalities(evidence, view.label))],
        **payload.CHOICES,
    }
    if state.seen:
        shown = view.applied(evidence)
        data["mask"] = state.remembered("mask", payload.mask_recipe(shown, view), lambda: payload.mask(shown, view))
    state.rival = state.trial = None
    try:
        if view.tab == "compare" and view.compare == "model" and rivals:
            data["rival"] = _rival(state, evidence, rivals)
        if view.tab == "whatif" and view.edits:
            data["trial"] = _trial(state, evidence)
    except (WslVizError, OSError) as error:  # said in the viewer, whose controls are the way out
        data["fault"] = without_paths(str(error))
    return data


def show_viewer(state: Explorer, data: payload.Payload) -> None:
    mount("explore", VIEWER_SHEETS, data, state.hear)


def _rival(state: Explorer, evidence: Evidence, rivals: list[str]) -> payload.Payload:
    namesakes = (name for name in rivals if name.startswith(state.model) or state.model.startswith(name))
    model = load_model(state.view.rival if state.view.rival in rivals else next(namesakes, rivals[0]))
    state.rival = rival = run_model(model, evidence.photo)
    return state.remembered("rival", model, lambda: payload.scene(rival, payload.SIDE_BY_SIDE))


def _trial(state: Explorer, evidence: Evidence) -> payload.Payload:
    edits, donor = state.view.edits, gallery().__getitem__
    state.trial = trial = state.remembered(
        "trial",
        edits,
        lambda: try_edits(evidence, edits, lambda photo: run_model(evidence.model, photo, evidence.scale), donor),
    )
    return state.remembered("trial's scenes", edits, lambda: payload.trial(trial))
