"""The slide or feature file that one browser tab has open in Explore."""

import io
import tempfile
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from pathvalidate import sanitize_filename

from wsl_viz.data.slides import is_feature_file, is_slide
from wsl_viz.encoders.encoder import FEATURE_FILES
from wsl_viz.evidence.slide import SlideEvidence, explain_slide
from wsl_viz.models.catalog import DEFAULT_MODEL
from wsl_viz.models.model import Model
from wsl_viz.storage import home
from wsl_viz.ui.common.access import classroom
from wsl_viz.ui.common.executor import LatestCall
from wsl_viz.ui.common.gallery import tab_state
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.explore.bag import bag_state
from wsl_viz.ui.explore.session import explore_state
from wsl_viz.ui.explore.tiles import ABANDONED_SECONDS
from wsl_viz.ui.explore.video.session import video_state
from wsl_viz.viewer import payload
from wsl_viz.viewer.modes import viewer_parts
from wsl_viz.viewer.payload import slide_close_up, slide_scene
from wsl_viz.viewer.view import View

VISITORS_NOTE = "slides are kept on the server's disk while they are read, so a classroom does not take them."


@dataclass
class SlideState:
    open: bool = False
    path: Path | None = None
    name: str = ""
    uploads: tempfile.TemporaryDirectory[str] | None = None  # OpenSlide reads only files. They go with the tab
    evidence: SlideEvidence | None = None
    scene: payload.Payload = field(default_factory=dict)
    view: View = field(default_factory=View)
    _call: LatestCall[SlideEvidence] = field(default_factory=lambda: LatestCall("tiles", ABANDONED_SECONDS))
    _memo: dict[str, Any] = field(default_factory=dict)

    def enter(self, path: Path | None, name: str = "") -> None:
        """With a model that can read this kind of file, if the one that is chosen cannot."""
        self._call.stop()
        video_state().open, bag_state().is_open = None, False
        self.open, self.path, self.name, self.evidence = True, path, name or str(path), None
        state = explore_state()
        configs, wanted = state.configs(), bool(path and is_feature_file(path))
        able = [name for name, config in configs.items() if (config.backbone == FEATURE_FILES) == wanted]
        preferred = [state.chosen_model, *(one for one in able if configs[one].bag_by == "slide"), DEFAULT_MODEL]
        if path:
            state.model = next((one for one in preferred if one in able), state.model)

    def leave(self) -> None:
        self._call.stop()
        self.open = False
        self.path = self.evidence = self.uploads = None
        state = explore_state()
        state.keep_choices_among([name for name, config in state.configs().items() if config.bag_by != "slide"])
        state.choose_photo(state.view.photo)

    def refresh(self, path: Path, model: Model, mpp: float | None) -> SlideEvidence:
        """A slide takes minutes, so it is read in the queue of tiled photos, and goes on where it was stopped."""

        explain = partial(explain_slide, path, model, mpp=mpp, name=self.name)
        future = self._call.submit((path, model, mpp), lambda progress: explain(progress=progress))
        try:
            evidence = future.wait("Reading the slide…")
        except CancelledError:  # nobody waited for it
            self._call.stop()
            st.rerun()
        if evidence is not self.evidence:
            window = self.evidence and self.view.window
            self.evidence, self.view = evidence, View.of(evidence, window=window)
            self.scene = slide_scene(evidence) if evidence.placed and "sliders" in viewer_parts(evidence) else {}
        return evidence

    def close_up(self) -> payload.Payload | None:
        slide, window = self.evidence and self.evidence.slide, self.view.window
        if not (slide and window):
            return None
        return memoize(self._memo, "close-up", (slide, window), lambda: slide_close_up(slide, window))

    def on_report(self, report: dict[str, Any]) -> None:
        view = View.model_validate(report.get("view"))
        if self.evidence and report.get("scene") == self.scene.get("id") and view.fits(self.evidence):
            self.view = view


def slide_state() -> SlideState:
    return tab_state(SlideState)


def take_slides(files: list[Any], errors: list[str]) -> list[Any]:
    """Open a slide among some uploads, or a feature file over the slide of its name. Returns the other files."""
    features = [file for file in files if is_feature_file(Path(file.name))]
    found = features + [file for file in files if is_slide(Path(file.name), io.BytesIO(file.getbuffer()))]
    if classroom():
        errors += [f"{file.name}: {VISITORS_NOTE}" for file in found]
    elif found:
        kept = [file for file in found if Path(file.name).stem == Path(found[0].name).stem]
        errors += [
            f"{one.name}: a tab holds one slide at a time, so it was left out." for one in found if one not in kept
        ]
        state, names = slide_state(), [sanitize_filename(file.name, "_") for file in kept]
        try:
            (cache := home() / "cache").mkdir(parents=True, exist_ok=True)
            uploads = tempfile.TemporaryDirectory(dir=cache, prefix="slide-", ignore_cleanup_errors=True)
            (folder := Path(uploads.name) / "upload").mkdir()  # a level down, as a slide is looked for in its siblings
            for file, name in zip(kept, names, strict=True):
                (folder / name).write_bytes(file.getbuffer())
            state.uploads = uploads
            state.enter(folder / names[0], kept[0].name)
        except OSError as error:
            errors.append(f"{kept[0].name}: it cannot be kept on the server's disk ({error.strerror}).")
    return [file for file in files if file not in found]
