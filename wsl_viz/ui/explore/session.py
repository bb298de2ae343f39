"""What one browser tab has open in Explore. It outlives reruns and visits to other pages."""

import uuid
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st
from pydantic import ValidationError

from wsl_viz.data.images import Photo
from wsl_viz.evidence.edits import Edit
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.trial import Trial
from wsl_viz.examples import EXAMPLES, FIRST_CLASS, FIRST_EXAMPLE
from wsl_viz.models.catalog import DEFAULT_MODEL, SHIPPED, list_models
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.models.weights import WEIGHTS
from wsl_viz.ui.access import require_owner
from wsl_viz.ui.explore.sharpening import Sharpener
from wsl_viz.ui.explore.tiling import Tilings, in_tiles
from wsl_viz.ui.explore.wishes import Wishes
from wsl_viz.ui.gallery import gallery
from wsl_viz.ui.page import page
from wsl_viz.ui.running import load_backbone_of, run_model
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

T = TypeVar("T")
Link = dict[str, str]

# What only makes sense for one photo under one model.
_FRESH: dict[str, Any] = {"off": (), "hidden": (), "versus": None, "clicks": ()}


@dataclass
class Explorer:
    """`model`, `scale` and `view.photo` say what is wanted, and `refresh` brings `evidence` and `scene` in line."""

    model: str = EXAMPLES[FIRST_EXAMPLE].model
    scale: int | None = None
    view: View = field(default_factory=lambda: View(photo=FIRST_EXAMPLE))
    wanted_class: str | None = FIRST_CLASS
    chosen_model: str | None = None  # the visitor's own. Until there is one, each example brings a model that knows it
    linked_model: str | None = None  # a link's, which holds for the examples and not for the visitor's photos
    opened_with: dict[str, Any] = field(default_factory=dict)  # the sliders before the visitor moved any
    edits: dict[str, tuple[Edit, ...]] = field(default_factory=dict)  # by photo
    unsaved: Model | None = None  # typed classes, or one that another page brought along
    came_from: str | None = None  # the page that opened this model here
    tilings: Tilings = field(default_factory=Tilings)
    wishes: Wishes = field(default_factory=Wishes)
    sharpener: Sharpener = field(default_factory=Sharpener)

    evidence: Evidence | None = None
    rival: Evidence | None = None  # on screen beside `evidence`
    trial: Trial | None = None  # on screen in place of `evidence`
    scene: payload.Payload = field(default_factory=dict)
    scene_photo: str = FIRST_EXAMPLE
    browser_photo: str = FIRST_EXAMPLE  # the photo in the browser's own copy of the view
    seen: bool = False  # the browser has drawn `scene`
    held: tuple[str, ...] = ()  # the ids of the large parts that the browser has already
    can_tile: bool = False

    link: Link | None = None  # one that has yet to be followed
    link_to_upload: Link | None = None  # one whose photo is not here, in case it is uploaded
    address: Link = field(default_factory=dict)  # the link to what is on screen
    notices: list[str] = field(default_factory=list)
    _memory: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def models(self) -> list[str]:
        """A folder that is being deleted loses its files one by one."""
        whole = [entry.name for entry in list_models() if entry.config and (entry.folder / WEIGHTS).exists()]
        return whole + ([self.unsaved.name] if self.unsaved else [])

    def load(self, name: str) -> Model:
        return self.unsaved if self.unsaved and name == self.unsaved.name else load_model(name)

    def choose_model(self, name: str) -> None:
        """The visitor's own choice, which opens on the model's own setting."""
        if name == self.view.rival or (self.rival and name == self.rival.model.name):
            self.view = self.view.model_copy(update={"rival": self.model})  # the two change places
        self.model, self.chosen_model, self.linked_model = name, name, None
        self.scale, self.opened_with, self.notices, self.came_from = None, {}, [], None

    def model_for(self, photo_id: str) -> str:
        if example := EXAMPLES.get(photo_id):
            return self.linked_model or self.chosen_model or example.model
        return self.chosen_model or DEFAULT_MODEL

    def choose_photo(self, photo_id: str) -> None:
        if (model := self.model_for(photo_id)) != self.model:
            self.model, self.scale = model, None
        if self.evidence is None:  # the opening class is for the opening photo
            self.wanted_class = None
        self.view = self.view.model_copy(update={"photo": photo_id})

    def start_afresh(self) -> None:
        """Forget the view, but for its photo."""
        self.view, self.evidence, self.opened_with, self.notices = View(photo=self.view.photo), None, {}, []

    def forget_missing(self, models: Collection[str]) -> None:
        """Let go of models that were renamed or deleted."""
        self.chosen_model = self.chosen_model if self.chosen_model in models else None
        self.linked_model = self.linked_model if self.linked_model in models else None
        if (gone := self.model) not in models:
            self.opened_with = {}
            self.choose_photo(self.view.photo)
            self.notices.append(f"The model “{gone}” was renamed or deleted, so this is “{self.model}”.")

    def hear(self, state: dict[str, Any]) -> None:
        """Take the browser's view, unless it is of a scene that has since been replaced."""
        self.held = tuple(map(str, held)) if isinstance(held := state.get("held"), list) else ()
        self.wishes.hear(state.get("wish"))
        self.sharpener.hear(state.get("sam"))
        if self.evidence is None or state.get("scene") != self.scene["id"]:
            return
        with suppress(ValidationError):
            view = View.model_validate(state.get("view"))
            if view.fits(self.evidence):
                # While an upload waits for the model, the browser still names the photo that it has on screen.
                self.view, self.seen = view.model_copy(update={"photo": self.view.photo}), True
                self.edits[self.scene_photo] = view.edits
                if view.photo != self.browser_photo and view.photo in gallery():
                    self.browser_photo = view.photo
                    self.choose_photo(view.photo)
                    self.notices, gallery().faults = [], []

    def refresh(self) -> Evidence:
        photos, old = gallery(), self.evidence
        if self.view.photo not in photos:
            self.choose_photo(FIRST_EXAMPLE)
        model = self.load(self.model)
        load_backbone_of(model)
        scale = model.config.default_scale if self.scale is None or self.scale >= len(model.heads) else self.scale
        offered = in_tiles(model, photos, self.view.photo)
        self.can_tile = offered is not None
        tiled = offered if (model.encoders[0].tile if self.view.tile is None else self.view.tile) else None
        same = old and old.head is model.heads[scale] and self.scene_photo == self.view.photo
        if old and same and old.tiled == bool(tiled):
            self.tilings.tidy()
            return old
        if tiled:
            evidence = self.tilings.evidence(tiled, photos, self.view.photo, scale, self._stop_tiling)
        else:
            self.tilings.tidy()
            evidence = run_model(model.tiled("off"), photos[self.view.photo], scale)
        self.view, self.wanted_class = self._carried_over(old, evidence), None
        self.scene_photo = self.browser_photo = self.view.photo
        self.evidence, self.scene, self.seen, self._memory = evidence, payload.scene(evidence), False, {}
        return evidence

    def remembered(self, slot: str, key: object, compute: Callable[[], T]) -> T:
        """`compute()`, kept until `key` or the scene changes."""
        if slot not in self._memory or self._memory[slot][0] != key:
            self._memory[slot] = key, compute()
        return self._memory[slot][1]

    def _carried_over(self, old: Evidence | None, new: Evidence) -> View:
        """As much of the view as still makes sense."""
        same_photo, classes = self.scene_photo == self.view.photo, new.model.classes
        changes = _FRESH | {"edits": self.edits.get(self.view.photo, ())}
        if not (old and old.head is new.head and old.pooling == new.pooling):
            changes |= self._open(new)
        if not (old and old.head is new.head and old.tiled == new.tiled):
            changes["threshold"] = None
        if not same_photo:
            changes["window"] = None
        if not self.view.has_tab(new):
            changes["tab"] = "evidence"
        view = self.view.model_copy(update=changes).comparable(new)
        # Another model of the same photo stays on the same class, if it knows it.
        wanted = self.wanted_class or (old.model.classes[view.label] if old and same_photo else None)
        label = classes.index(wanted) if wanted in classes else view.pooled(new).ranking[0]
        return view.model_copy(update={"label": label})

    def _stop_tiling(self) -> None:
        self.view = self.view.model_copy(update={"tile": False})
        self.link = self.link and self.link | {"tile": "False"}
        self.scene = self.scene | {"id": uuid.uuid4().hex}  # so that the browser takes this view for its own

    def _open(self, evidence: Evidence) -> dict[str, Any]:
        """Another head's settings, under the sliders that the visitor has moved."""
        moved = {name: now for name, was in self.opened_with.items() if (now := getattr(self.view, name)) != was}
        # Older imports carry an `opening` too, but somebody's own classifier must open on its own answer.
        opening = evidence.model.config.opening if (SHIPPED / self.model).is_dir() else None
        self.opened_with = asdict(opening or evidence.pooling) | {"maps": evidence.modality_count}
        return self.opened_with | moved | {"pinned": None}


def explorer() -> Explorer:
    if "explorer" not in st.session_state:
        st.session_state["explorer"] = Explorer()
    return st.session_state["explorer"]


def open_in_explore(
    model: str | Model, image: Path | Photo | None = None, class_name: str | None = None, tile: bool | None = None
) -> None:
    """Switch to Explore with this model, saved or not, at its own setting and, if given, this image and this class."""
    state = explorer()
    if isinstance(image, Path):
        require_owner()
        state.choose_photo(gallery().open(image))
    elif image:
        state.choose_photo(gallery().add(image))
    state.start_afresh()
    state.view = state.view.model_copy(update={"tile": tile})
    if isinstance(model, Model):
        state.unsaved = None if model.name in state.models() and model.folder else model
    state.choose_model(model if isinstance(model, str) else model.name)
    state.wanted_class, state.came_from = class_name, st.session_state.get("page")
    st.switch_page(page("Explore"))
