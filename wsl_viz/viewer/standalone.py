"""The viewer as one HTML page that needs no network, for a file or a notebook."""

import html
import json
from pathlib import PurePath
from string import Template

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.foreground import uses_peaks
from wsl_viz.masks.segmentation import MAX_SEGMENTED
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS, WEB, script, styles
from wsl_viz.viewer.modes import viewer_parts
from wsl_viz.viewer.view import View, ViewState

# With the photo, these keep a page under 5 MB.
MAP_BYTES = 1_200_000
MODALITY_BYTES = 1_500_000
LEADING = 5
PHOTO_SIDE, TILED_PHOTO_SIDE = 1024, 2560


def standalone_page(evidence: Evidence) -> str:
    return page_of(ViewState(evidence, View.of(evidence)))


def page_of(view_state: ViewState) -> str:
    """Maps for as many classes as fit and modalities for a few: the chosen class, then the leading ones."""
    view, rival, trial = view_state.view, view_state.rival, view_state.trial
    evidence, name = view_state.evidence, PurePath(view_state.evidence.photo.name).name
    shown, regions = view.applied(evidence), evidence.grid.regions
    needed = [view.label, *(() if view.versus is None else (view.versus,)), *shown.present[:MAX_SEGMENTED]]
    needed += [evidence.model.label(name) for name in view_state.sam_mask.counts] if view_state.sam_mask else []
    kept = _classes_within(shown, needed, MAP_BYTES // (4 if trial else 1))
    detailed = list(dict.fromkeys([view.label, *shown.ranking]))[: min(LEADING, MODALITY_BYTES // (350 * regions)) or 1]
    parts = viewer_parts(evidence)
    data = {
        "scene": payload.scene(evidence, TILED_PHOTO_SIDE if evidence.tiled else PHOTO_SIDE, kept),
        "view": _offline_view(view_state, kept).model_dump(mode="json"),
        "modalities": [
            payload.modalities(evidence, label, False, view.maps if evidence.tiled else None)
            | {"label": kept.index(label)}
            for label in detailed
            if label in kept and "modalities" in parts
        ],
        "trial": trial and payload.trial(trial, kept),
        **payload.CHOICES,
    }
    if uses_peaks(evidence):
        data["found"] = payload.found(shown, view, kept)
    elif "mask" in parts:
        data["mask"] = payload.mask(shown, view, kept)
    if view_state.sam_mask:
        data["samMask"] = payload.sam_mask(view_state.sam_mask, view, kept)
    if rival:
        namesake = [label for label, name in enumerate(rival.model.classes) if name == shown[view.label].name]
        scene = payload.scene(rival, payload.SIDE_BY_SIDE, _classes_within(rival, namesake, MAP_BYTES // 2))
        data |= {"rival": scene, "rivals": [rival.model.name]}
    return offline_page(f"{name} · {evidence.model.name}", "standalone/main.js", VIEWER_SHEETS, data)


def offline_page(title: str, entry: str, sheets: tuple[str, ...], data: payload.Payload) -> str:
    """A page whose script `entry` finds `data` in the element of that id."""
    return Template((WEB / "standalone/page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(title),
        css=styles(*sheets, "standalone/page.css"),
        js=script(entry),
        data=json.dumps(data).replace("<", "\\u003c"),  # so that no name can close the script element
    )


def notebook_frame(evidence: Evidence) -> str:
    page = html.escape(standalone_page(evidence))
    size = 'width="100%" height="640" frameborder="0"'
    return f'<iframe title="wsl-viz" sandbox="allow-scripts" {size} srcdoc="{page}"></iframe>'


def _classes_within(evidence: Evidence, needed: list[int], room: int) -> list[int]:
    """The needed classes, and the best of the others whose maps fit in `room` bytes."""
    leading = list(dict.fromkeys([*needed, *evidence.ranking]))
    return sorted(leading[: max(2, len(set(needed)), room // (4 * evidence.grid.regions))])


def _offline_view(view_state: ViewState, kept: list[int]) -> View:
    """The view with the kept classes' new numbers, and without what only a server could show."""
    view = view_state.view
    changes = {
        "label": kept.index(view.label),
        "versus": None if view.versus is None else kept.index(view.versus),
        "hidden": tuple(kept.index(label) for label in view.hidden if label in kept),
        "tab": "evidence" if view.tab == "whatif" and not view_state.trial else view.tab,
        "compare": "class" if view.compare == "model" and not view_state.rival else view.compare,
        "edits": view_state.trial.edits if view_state.trial else (),
        "rival": None,
        "tool": "paint",
    }
    return view.model_copy(update=changes)
