"""What one browser tab has open in Explore. It outlives reruns and visits to other pages."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st
from pydantic import ValidationError

from wsl_viz.data.images import read_photo
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import EXAMPLES, FIRST_EXAMPLE
from wsl_viz.models.store import load_model
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.gallery import gallery
from wsl_viz.ui.page import page
from wsl_viz.ui.running import run_model
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

T = TypeVar("T")

# What only makes sense for one photo under one model.
_FRESH = {"off": (), "hidden": (), "edits": (), "versus": None}


@dataclass
class Explorer:
    """`model`, `scale` and `view.photo` say what is wanted, and `refresh` brings `evidence` and `scene` in line."""

    model: str = EXAMPLES[FIRST_EXAMPLE].model
    scale: int | None = None
    view: View = field(default_factory=lambda: View(photo=FIRST_EXAMPLE))
    wanted_class: str | None = None
    upload_model: str = EXAMPLES[FIRST_EXAMPLE].model  # the examples' own models do not displace the user's choice
    evidence: Evidence | None = None
    scene: payload.Payload = field(default_factory=dict)
    browser_photo: str = FIRST_EXAMPLE  # the photo in the browser's own copy of the view
    seen: bool = False  # the browser has drawn `scene`
    links: deque[dict[str, str]] = field(default_factory=lambda: deque(maxlen=50))  # the last addresses written
    notices: list[str] = field(default_factory=list)
    _memory: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def choose_model(self, name: str) -> None:
        self.model, self.upload_model, self.scale = name, name, None

    def choose_photo(self, photo_id: str) -> None:
        model = EXAMPLES[photo_id].model if photo_id in EXAMPLES else self.upload_model
        if model != self.model:
            self.model, self.scale = model, None
        self.view = self.view.model_copy(update={"photo": photo_id})

    def hear(self, state: dict[str, Any]) -> None:
        """Take the browser's view, unless it is of a scene that has since been replaced."""
        if self.evidence is None or state.get("scene") != self.scene["id"]:
            return
        with suppress(ValidationError):
            view = View.model_validate(state.get("view"))
            if 0 <= view.label < len(self.evidence.model.classes):
                # While an upload waits for the model, the browser still names the photo that it has on screen.
                self.view, self.seen = view.model_copy(update={"photo": self.view.photo}), True
                if view.photo != self.browser_photo and view.photo in gallery():
                    self.browser_photo = view.photo
                    self.choose_photo(view.photo)
                    self.notices, gallery().faults = [], []

    def refresh(self) -> Evidence:
        photos, old = gallery(), self.evidence
        if photos.arrived or self.view.photo not in photos:
            self.choose_photo(photos.arrived or FIRST_EXAMPLE)
            photos.arrived = None
        model, photo = load_model(self.model), photos[self.view.photo]
        scale = self.scale if self.scale in range(len(model.heads)) else model.config.default_scale
        same_head = old is not None and old.model is model and old.scale == scale
        if old is not None and same_head and old.photo is photo:
            return old
        evidence = run_model(model, photo, scale)
        settings = (
            {}
            if same_head
            else {**asdict(model.config.opening or evidence.pooling), "maps": evidence.modality_count, "pinned": None}
        )
        view = self.view.model_copy(update=_FRESH | settings)
        # Another model of the same photo stays on the same class, if it knows it.
        wanted = self.wanted_class or (old.model.classes[view.label] if old and old.photo is photo else None)
        label = model.label(wanted) if wanted and wanted in model.classes else view.pooled(evidence).ranking[0]
        self.view, self.wanted_class = view.model_copy(update={"label": label}), None
        self.browser_photo = view.photo
        self.evidence, self.scene, self.seen, self._memory = evidence, payload.scene(evidence), False, {}
        return evidence

    def remembered(self, slot: str, key: object, compute: Callable[[], T]) -> T:
        """`compute()`, kept until `key` or the scene changes."""
        if slot not in self._memory or self._memory[slot][0] != key:
            self._memory[slot] = key, compute()
        return self._memory[slot][1]


def explorer() -> Explorer:
    if "explorer" not in st.session_state:
        st.session_state["explorer"] = Explorer()
    return st.session_state["explorer"]


def open_in_explore(model: str, path: Path | None = None, class_name: str | None = None) -> None:
    """Switch to Explore with this model and, if given, this image of the server's and this class."""
    state = explorer()
    if path is not None:
        require_owner()
        state.choose_photo(gallery().add(read_photo(path, path.name)))
    state.choose_model(model)
    state.wanted_class = class_name
    st.switch_page(page("Explore"))
