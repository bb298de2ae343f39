"""What the viewer shows. The browser sends this back, so every field is checked."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from wsl_viz.evidence.edits import Edit, Share, Trial
from wsl_viz.evidence.evidence import Change, Evidence
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM
from wsl_viz.masks.segmentation import Segmentation, segment, without
from wsl_viz.models.config import ModalityCount
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Count, Pooling
from wsl_viz.viewer.modes import viewer_parts

SomeEvidence = TypeVar("SomeEvidence", bound=Evidence)
Window = tuple[Share, Share, Share, Share]  # x0, y0, x1, y1


class View(BaseModel):
    model_config = ConfigDict(frozen=True)

    photo: str = ""
    label: int = 0
    k_plus: Count = 1
    k_minus: Count = 0
    alpha: float = 0.0
    beta: float | None = None
    maps: ModalityCount = 4
    off: tuple[int, ...] = ()  # the chosen class's modalities that are switched off
    opacity: Share = 0.75
    whole_map: bool = False  # colour every region, and not only those that stand out
    tab: Literal["evidence", "novelty", "modalities", "mask", "compare", "whatif"] = "evidence"
    layer: bool = False  # show the published multi-map layer too
    window: Window | None = None  # the part of the photo that is zoomed in on
    tile: bool | None = None  # whether a large photo is read in tiles, where that is not left to the model

    level: str = DEFAULT_LEVEL
    threshold: Share | None = None
    hidden: tuple[int, ...] = ()
    outline: bool = False
    objects: bool = True
    clicks: Annotated[tuple[tuple[Share, Share, int], ...], Field(max_length=50)] = ()  # x, y and a class, for SAM

    compare: Literal["class", "setting", "model"] = "class"
    versus: int | None = None
    pinned: Pooling | None = None
    rival: str | None = None

    tool: Literal["paint", "patch"] = "paint"
    edits: Annotated[tuple[Edit, ...], Field(max_length=50)] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for pooling in (self.pooling, self.pinned or self.pooling):
            pooling.changed()
        if self.level not in ALL_LEVELS or not set(self.off) <= set(range(self.maps)):
            raise ValueError("no such mask level or modality")
        if self.window and not (self.window[0] < self.window[2] and self.window[1] < self.window[3]):
            raise ValueError("the window is empty")
        return self

    @classmethod
    def of(cls, evidence: Evidence, **others: Any) -> Self:
        """The evidence's own settings, on its best class."""
        return cls(
            **{"label": evidence.ranking[0], "maps": evidence.modality_count, **asdict(evidence.pooling), **others}
        ).comparable(evidence)

    @property
    def pooling(self) -> Pooling:
        return Pooling(self.k_plus, self.k_minus, self.alpha, self.beta)

    @property
    def quick_level(self) -> str:
        """The level that is shown at once."""
        return DEFAULT_LEVEL if self.level == SAM else self.level

    def fits(self, evidence: Evidence) -> bool:
        """Whether the model has each class that the view names, and its tab."""
        labels = self.label, self.versus or 0, *self.hidden, *(label for *_, label in self.clicks)
        return self.has_tab(evidence) and all(0 <= label < len(evidence.model.classes) for label in labels)

    def has_tab(self, evidence: Evidence) -> bool:
        parts = viewer_parts(evidence)
        return self.tab in parts and ("modalities" in parts or not self.off)

    def comparable(self, evidence: Evidence) -> Self:
        """Compare settings instead of classes, if the model has only one class."""
        alone = self.compare == "class" and len(evidence.model.classes) == 1
        return self.model_copy(update={"compare": "setting"}) if alone else self

    def pooled(self, evidence: SomeEvidence) -> SomeEvidence:
        """The evidence under the sliders' settings, if it has sliders."""
        if "sliders" not in viewer_parts(evidence):
            return evidence
        return evidence.adjusted(Adjustment(self.pooling, maps=self.maps))

    def applied(self, evidence: Evidence) -> Evidence:
        """The evidence as it is on screen, without the modalities that are switched off."""
        return self.pooled(evidence).without_modalities(self.label, self.off)


@dataclass(frozen=True)
class ViewState:
    """All that is on the viewer's screen at one moment, which is what a download is made from."""

    evidence: Evidence  # under the model's own setting
    view: View
    rival: Evidence | None = None  # while two models are compared
    trial: Trial | None = None  # while an edit is shown
    sam_mask: Segmentation | None = None  # SAM's mask, once it has replaced the refined one

    @cached_property
    def shown(self) -> Evidence:
        """The evidence under the view's settings. It is that of the edited photo if that is on screen."""
        shown = self.view.pooled(self.trial.after) if self.trial else self.view.applied(self.evidence)
        return replace(shown, changes=(*shown.changes, *self._changes()))

    def _changes(self) -> Iterator[Change]:
        view, classes = self.view, self.evidence.model.classes
        if self.trial:
            kinds, before = Counter(edit.kind for edit in self.trial.edits), view.pooled(self.evidence)[view.label]
            made = ", ".join(f"{kind} × {count}" for kind, count in kinds.items())
            text = f"Photo edited ({made}): {before.name} scored {before.score:.2f} before."
            edits = [edit.model_dump(mode="json") for edit in self.trial.edits]
            yield {"kind": "edits", "text": text, "class": before.name, "edits": edits, "score_before": before.score}
        if hidden := [classes[label] for label in view.hidden]:
            yield {"kind": "hidden", "text": f"Left out of the mask: {', '.join(hidden)}.", "classes": hidden}
        if self.sam_mask and view.clicks and not self.trial:
            yield {"kind": "clicks", "text": "The mask was changed by clicks.", "clicks": view.clicks}

    def segmentation(self) -> Segmentation:
        if "mask" not in viewer_parts(self.evidence):
            return segment(self.evidence)
        if self.sam_mask and not self.trial:
            return without(replace(self.sam_mask, evidence=self.shown), self.view.hidden)
        return segment(self.shown, self.view.quick_level, self.view.threshold, self.view.hidden)

    def shows(self, label: int) -> bool:
        """Whether the mask has this class, as far as is known without making it."""
        clicked = {added for *_, added in self.view.clicks} if self.sam_mask and not self.trial else set()
        return label in {*self.shown.present, *clicked} - set(self.view.hidden)
