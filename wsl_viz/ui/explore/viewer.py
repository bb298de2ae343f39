"""Feeding the viewer: the scene at once, and the slower things as the view asks for them."""

from wsl_viz.evidence.edits import Edit, Erase, apply_edits, at_random
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.models.store import load_model
from wsl_viz.ui.component import mount
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.gallery import gallery
from wsl_viz.ui.running import run_model
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS

SIDE_BY_SIDE = 640  # pixels, for a photo that shares the stage


def viewer_data(state: Explorer, evidence: Evidence, models: list[str]) -> payload.Payload:
    view, rivals = state.view, [name for name in models if name != state.model]
    data = {
        "scene": state.scene,
        "view": view.model_dump(mode="json"),
        "gallery": gallery().listing(),
        "rivals": rivals,
        "modalities": [state.remembered("modalities", view.label, lambda: payload.modalities(evidence, view.label))],
        **payload.CHOICES,
    }
    if state.seen:
        shown = view.applied(evidence)
        data["mask"] = state.remembered("mask", payload.mask_recipe(shown, view), lambda: payload.mask(shown, view))
    if view.tab == "compare" and view.compare == "model" and rivals:
        namesakes = (name for name in rivals if name.startswith(state.model) or state.model.startswith(name))
        rival = view.rival if view.rival in rivals else next(namesakes, rivals[0])
        data["rival"] = state.remembered(
            "rival", rival, lambda: payload.scene(run_model(load_model(rival), evidence.photo), SIDE_BY_SIDE)
        )
    if view.tab == "whatif" and view.edits:
        data["edited"] = state.remembered("edited", view.edits, lambda: _edited(evidence, view.edits))
    return data


def show_viewer(state: Explorer, data: payload.Payload) -> None:
    mount("explore", VIEWER_SHEETS, data, state.hear)


def _edited(evidence: Evidence, edits: tuple[Edit, ...]) -> payload.Payload:
    """The edited photo's scene and, after an erasure, that of the same erasure made at random."""

    def scene(made: tuple[Edit, ...]) -> payload.Payload:
        photo = apply_edits(evidence.photo, made, evidence.grid, gallery().__getitem__)
        return payload.scene(run_model(evidence.model, photo, evidence.scale), SIDE_BY_SIDE)

    *earlier, last = edits
    control = scene((*earlier, at_random(last, evidence.grid, len(edits)))) if isinstance(last, Erase) else None
    return {"count": len(edits), "after": scene(edits), "control": control}
