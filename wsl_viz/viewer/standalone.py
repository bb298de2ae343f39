"""The viewer as one HTML page that needs no network, for a file or a notebook."""

import html
import json
from dataclasses import replace
from pathlib import PurePath
from string import Template

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import VIEWER_SHEETS, WEB, script, styles
from wsl_viz.viewer.view import View

# With the photo, these keep a page under 5 MB.
MAP_BYTES = 1_200_000
MODALITY_BYTES = 1_500_000
LEADING = 5


def standalone_page(evidence: Evidence, view: View | None = None) -> str:
    """Maps for as many classes as fit and modalities for a few: the chosen class, then the leading ones."""
    view = (view or View.of(evidence)).model_copy(update={"edits": (), "compare": "class", "versus": None})
    view = view.model_copy(update={"tab": "evidence"}) if view.tab == "whatif" else view
    evidence = replace(view.pooled(evidence), photo=replace(evidence.photo, name=PurePath(evidence.photo.name).name))
    leading = list(dict.fromkeys([view.label, *evidence.ranking]))
    regions = evidence.grid.regions
    kept = sorted(leading[: MAP_BYTES // (4 * regions)])
    detailed = leading[: max(1, min(LEADING, MODALITY_BYTES // (350 * regions)))]
    parts = [payload.modalities(evidence, label, patches=False) | {"label": kept.index(label)} for label in detailed]
    hidden = tuple(kept.index(label) for label in view.hidden if label in kept)
    view = view.model_copy(update={"label": kept.index(view.label), "hidden": hidden})
    evidence = _only(evidence, kept)
    data = {
        "scene": payload.scene(evidence, 1024),
        "view": view.model_dump(mode="json"),
        "modalities": parts,
        "mask": payload.mask(view.applied(evidence), view),
        **payload.CHOICES,
    }
    return Template((WEB / "standalone/page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(f"{evidence.photo.name} · {evidence.model.name}"),
        css=styles(*VIEWER_SHEETS, "standalone/page.css"),
        js=script("standalone/main.js"),
        data=json.dumps(data).replace("<", "\\u003c"),  # so that no name can close the script element
    )


def notebook_frame(evidence: Evidence) -> str:
    page = html.escape(standalone_page(evidence))
    size = 'width="100%" height="640" frameborder="0"'
    return f'<iframe title="wsl-viz" sandbox="allow-scripts" {size} srcdoc="{page}"></iframe>'


def _only(evidence: Evidence, labels: list[int]) -> Evidence:
    """The evidence of a model that knows only these classes."""
    model = evidence.model
    if len(labels) == len(model.classes):
        return evidence
    config = model.config.model_copy(update={"classes": tuple(model.classes[label] for label in labels)})
    model = replace(model, config=config, heads=tuple(head.only(labels) for head in model.heads))
    return replace(evidence, model=model, class_maps=evidence.class_maps[labels], verdict=None)
