"""What one browser tab has open in Explore. It outlives reruns and visits to other pages."""

import threading
import uuid
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any

import streamlit as st
from pydantic import BaseModel, Field

from wsl_viz.data.images import Photo
from wsl_viz.evidence.edits import Edit, Patch, Trial
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import EXAMPLES, FIRST_CLASS, FIRST_EXAMPLE
from wsl_viz.models.catalog import DEFAULT_MODEL, SHIPPED
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.pooling.settings import Pooling
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.inference import load_backbone_of, run_model
from wsl_viz.ui.common.model_picker import model_configs
from wsl_viz.ui.common.navigation import take_request
from wsl_viz.ui.explore.sam_mask import SamMask
from wsl_viz.ui.explore.tiles import TiledPhotos, in_tiles
from wsl_viz.viewer import payload
from wsl_viz.viewer.view import View

Link = dict[str, str]

STATE_KEY = "explore-state"

# What only makes sense for one photo under one model.
_FRESH: dict[str, Any] = {"off": (), "hidden": (), "versus": None, "clicks": ()}


class ClassRequest(BaseModel, frozen=True):
    """For the class `name` of a `model`, or for classes from `words`."""

    serial: float = 0
    model: str = ""
    name: str = ""
    words: str = ""
    afresh: bool = False  # the words take the place of all the earlier ones


class Removal(BaseModel, frozen=True):
    """Of an upload. `serial` tells it from a later removal of the same file."""

    photo: str
    serial: float


class Requests(BaseModel):
    """The latest of each kind. Every report repeats them, so that none is lost when one report overtakes another."""

    classes: ClassRequest | None = Field(None, alias="classRequest")
    removal: Removal | None = None
    sam: float | None = None  # the serial of a press of "Download it" or "Try again"


@dataclass
class ExploreState:
    """`model`, `scale` and `view.photo` say what is wanted, and `refresh` brings `evidence` and `scene` in line."""

    model: str = EXAMPLES[FIRST_EXAMPLE].model
    scale: int | None = None
    view: View = field(default_factory=lambda: View(photo=FIRST_EXAMPLE))
    wanted_class: str | None = FIRST_CLASS
    wanted_settings: dict[str, Any] = field(default_factory=dict)  # fields of the next view, such as a video's sliders
    chosen_model: str | None = None  # the visitor's own. Until there is one, each example brings a model that knows it
    linked_model: str | None = None  # a link's, which holds for the examples and not for the visitor's photos
    opened_with: dict[str, Any] = field(default_factory=dict)  # the sliders before the visitor moved any
    edits: dict[str, tuple[Edit, ...]] = field(default_factory=dict)  # by photo
    unsaved: Model | None = None  # typed classes, or one that another page brought along
    came_from: str | None = None  # the page that opened this model here
    tiled_photos: TiledPhotos = field(default_factory=TiledPhotos)
    requests: Requests = field(default_factory=lambda: Requests.model_validate({}))  # as they were last reported
    class_requests: list[ClassRequest] = field(default_factory=list)  # that have yet to be followed
    may_download_words: bool = False
    sam_mask: SamMask = field(default_factory=SamMask)
    upload_badges: dict[str, tuple[str, list[str] | None]] = field(default_factory=dict)  # a model, and its badge

    evidence: Evidence | None = None
    rival: Evidence | None = None  # on screen beside `evidence`
    trial: Trial | None = None  # on screen in place of `evidence`
    scene: payload.Payload = field(default_factory=dict)
    scene_photo: str = FIRST_EXAMPLE
    browser_photo: str = FIRST_EXAMPLE  # the photo in the browser's own copy of the view
    seen: bool = False  # the browser has drawn `scene`
    can_tile: bool = False
    # A report starts a new run while the last may still be replacing the scene, and its view is of the old scene.
    scene_lock: threading.Lock = field(default_factory=threading.Lock)

    link: Link | None = None  # one that has yet to be followed
    link_to_upload: Link | None = None  # one that needs photos which are not here, in case they are uploaded
    missing_uploads: list[str] = field(default_factory=list)  # their tokens
    address: Link = field(default_factory=dict)  # the link to what is on screen
    notices: list[str] = field(default_factory=list)
    memo: dict[str, Any] = field(default_factory=dict)  # what was computed for `scene`

    def models(self) -> list[str]:
        return list(self.configs())

    def configs(self) -> dict[str, ModelConfig]:
        return model_configs() | ({self.unsaved.name: self.unsaved.config} if self.unsaved else {})

    def load(self, name: str) -> Model:
        return self.unsaved if self.unsaved and name == self.unsaved.name else load_model(name)

    def follow_requests(self) -> None:
        """Open what another page has asked for."""
        if request := take_request("model"):
            self._open_model(**request)
        if (link := take_request("link")) is not None:
            self.link = link

    def _open_model(
        self,
        model: str | Model,
        photo: str | None,
        class_name: str | None,
        tile: bool | None,
        notices: list[str],
        origin: str,
    ) -> None:
        if photo:
            self.choose_photo(photo)
        self.reset_view()
        self.view = self.view.model_copy(update={"tile": tile})
        if isinstance(model, Model):
            self.unsaved = None if model.name in self.models() and model.folder else model
        self.choose_model(model if isinstance(model, str) else model.name)
        self.wanted_class, self.came_from, self.notices = class_name, origin, notices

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

    def open_photo(self, photo: Photo, class_name: str | None, settings: dict[str, Any]) -> None:
        """Open one image of a bag or a video, on the class and with the settings that were on screen."""
        self.reset_view()
        self.choose_photo(gallery().add(photo))
        self.wanted_class = class_name
        self.wanted_settings = settings

    def reset_view(self) -> None:
        """Forget the view, but for its photo."""
        self.view, self.evidence, self.opened_with, self.notices = View(photo=self.view.photo), None, {}, []

    def keep_choices_among(self, models: Collection[str]) -> None:
        self.chosen_model = self.chosen_model if self.chosen_model in models else None
        self.linked_model = self.linked_model if self.linked_model in models else None

    def forget_missing(self, models: Collection[str]) -> None:
        """Let go of models that were renamed or deleted."""
        self.keep_choices_among(models)
        if (gone := self.model) not in models:
            self.opened_with = {}
            self.choose_photo(self.view.photo)
            self.notices.append(f"The model “{gone}” was renamed or deleted, so this is “{self.model}”.")

    def on_report(self, report: dict[str, Any]) -> None:
        earlier = self.requests
        self.requests = earlier.model_copy(update={kind: one for kind, one in Requests.model_validate(report) if one})
        if self.requests.classes and self.requests.classes != earlier.classes:
            self.class_requests.append(self.requests.classes)
        if self.requests.sam != earlier.sam:
            self.sam_mask.retry()
        with self.scene_lock:
            self._take_view(report)
        if self.requests.removal and self.requests.removal != earlier.removal:
            self._remove(self.requests.removal.photo)

    def _remove(self, photo_id: str) -> None:
        photos = gallery()
        photos.remove(photo_id)
        photos.in_use.discard(photo_id)
        self.edits.pop(photo_id, None)
        if self.view.photo not in photos:
            self.choose_photo(next(reversed(photos.uploads), FIRST_EXAMPLE))
            self.notices = []

    def _take_view(self, report: dict[str, Any]) -> None:
        """Take the browser's view, unless it is of a scene that has since been replaced."""
        if self.evidence is None or report.get("scene") != self.scene["id"]:
            return
        view = View.model_validate(report.get("view"))
        if not view.fits(self.evidence):
            return
        # While an upload waits for the model, the browser still names the photo that it has on screen.
        self.view = view.model_copy(update={"photo": self.view.photo})
        self.seen = True
        self.edits[self.scene_photo] = view.edits
        if view.edits:
            gallery().in_use |= {self.scene_photo, *view_donors(view)}
        if view.photo != self.browser_photo and view.photo in gallery():
            self.browser_photo = view.photo
            self.choose_photo(view.photo)
            self.notices = []
            gallery().dismiss()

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
            self.tiled_photos.tidy()
            return old
        if tiled:
            evidence = self.tiled_photos.evidence(tiled, photos, self.view.photo, scale, self._stop_tiling)
        else:
            self.tiled_photos.tidy()
            evidence = run_model(model.tiled("off"), photos[self.view.photo], scale)
        scene = payload.scene(evidence)
        with self.scene_lock:
            self.view, self.wanted_class, self.wanted_settings = self._transfer_view(self.evidence, evidence), None, {}
            self.scene_photo = self.browser_photo = self.view.photo
            self.evidence, self.scene, self.seen, self.memo = evidence, scene, False, {}
        return evidence

    def opening(self, evidence: Evidence) -> Pooling:
        """The setting that the model opens on."""
        # Older imports carry an `opening` too, but somebody's own classifier must open on its own answer.
        return (evidence.model.config.opening if (SHIPPED / self.model).is_dir() else None) or evidence.pooling

    def _transfer_view(self, old: Evidence | None, new: Evidence) -> View:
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
        view = self.view.model_copy(update=changes | self.wanted_settings).comparable(new)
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
        self.opened_with = asdict(self.opening(evidence)) | {"maps": evidence.modality_count}
        return self.opened_with | moved | {"pinned": None}


def view_donors(view: View) -> list[str]:
    """The uploads that the view's edits paste from."""
    return [edit.photo for edit in view.edits if isinstance(edit, Patch) and edit.photo not in EXAMPLES]


def explore_state() -> ExploreState:
    return st.session_state.setdefault(STATE_KEY, ExploreState())
