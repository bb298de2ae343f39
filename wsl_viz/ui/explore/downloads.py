"""Downloads. Each is made when it is clicked, from what is on screen then."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from wsl_viz.colours import class_colour, to_rgb
from wsl_viz.data.images import image_bytes
from wsl_viz.evidence.captions import change_note
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.exports.explanation import evidence_json
from wsl_viz.exports.geojson import CLASS_MAPS, GEOJSON, class_maps_tiff, geotiff_geojson
from wsl_viz.ui.common.widgets import download_menu
from wsl_viz.ui.explore.session import ExploreState
from wsl_viz.viewer.modes import viewer_parts
from wsl_viz.viewer.standalone import page_of
from wsl_viz.viewer.view import ViewState

PRINT_DPI = 200


def _figure(kind: str, view_state: ViewState) -> bytes:
    from wsl_viz.figures.figure import figure_bytes
    from wsl_viz.ui.explore.tab_figures import tab_figure

    return figure_bytes(tab_figure(view_state), kind, PRINT_DPI)


def _sweep(over: str, view_state: ViewState) -> bytes:
    from wsl_viz.figures.figure import sweep_animation

    return sweep_animation(view_state.shown, view_state.view.label, over)


def _mask(view_state: ViewState) -> bytes:
    """With the values of `explain`'s mask, in the screen's colours."""
    segmentation = view_state.segmentation()
    palette: list[tuple[int, ...]] = [(0, 0, 0)] * 256
    for value, name in segmentation.found.items():
        palette[value] = to_rgb(class_colour(view_state.shown.model.label(name)))
    image = segmentation.to_image()
    image.putpalette([part for colour in palette for part in colour])
    return _png(image, view_state)


def _cut_out(view_state: ViewState) -> bytes:
    return _png(view_state.segmentation().cut_out(view_state.view.label), view_state)


def _png(image: Image.Image, view_state: ViewState) -> bytes:
    notes = PngInfo()
    notes.add_text("Comment", change_note(view_state.shown))
    return image_bytes(image, pnginfo=notes)


def _json(view_state: ViewState) -> bytes:
    ranking = view_state.shown.ranking
    places = [
        ranking.index(label) + 1 for label in (view_state.view.label, view_state.view.versus) if label is not None
    ]
    return evidence_json(view_state.shown, max(20, *places), view_state.segmentation())


DOWNLOADS: dict[str, tuple[str, Callable[[ViewState], bytes | str]]] = {
    "Figure (PNG)": ("figure.png", partial(_figure, "png")),
    "Figure (SVG)": ("figure.svg", partial(_figure, "svg")),
    "Figure (PDF)": ("figure.pdf", partial(_figure, "pdf")),
    "Mask (PNG)": ("mask.png", _mask),
    "Cut-out of this class (PNG)": ("cut-out.png", _cut_out),
    "Evidence (JSON)": ("evidence.json", _json),
    "Live viewer (HTML)": ("viewer.html", page_of),
    "Sweep over α (GIF)": ("alpha.gif", partial(_sweep, "alpha")),
    "Sweep over k (GIF)": ("k.gif", partial(_sweep, "k")),
}
NEEDED_PARTS = {"cut-out.png": "mask", "alpha.gif": "sliders", "k.gif": "sliders"}  # of the viewer, by download
GEOTIFF_DOWNLOADS: dict[str, tuple[str, Callable[[ViewState], bytes | str]]] = {
    "For a GIS (GeoJSON)": (GEOJSON, lambda view_state: geotiff_geojson(view_state.segmentation())),
    "Class maps (GeoTIFF)": (CLASS_MAPS, lambda view_state: class_maps_tiff(view_state.shown)),
}


def downloads(state: ExploreState, evidence: Evidence) -> None:
    def view_state() -> ViewState:
        return ViewState(state.evidence or evidence, state.view, state.rival, state.trial, state.sam_mask.mask)

    stem = (PurePath(evidence.photo.name).stem[:90] or "photo") + "-edited" * bool(state.trial)
    files = {
        title: (ending, make)
        for title, (ending, make) in ((GEOTIFF_DOWNLOADS if evidence.photo.georeference else {}) | DOWNLOADS).items()
        if ending not in NEEDED_PARTS or NEEDED_PARTS[ending] in viewer_parts(evidence)
    }
    download_menu(stem, files, view_state, disabled=[] if view_state().shows(state.view.label) else ["cut-out.png"])
