"""What the viewer shows. The browser sends this back, so every field is checked."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from wsl_viz.evidence.edits import Edit
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.levels import ALL_LEVELS, DEFAULT_LEVEL, SAM
from wsl_viz.models.config import ModalityCount
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Count, Pooling

Share = Annotated[float, Field(ge=0, le=1)]
Window = tuple[Share, Share, Share, Share]  # x0, y0, x1, y1


def unusual(evidence: Evidence) -> np.ndarray | None:
    """The map of the novelty tab, above zero past the model's limit. A one-class model's is its evidence."""
    finding = evidence.model.config.finding
    if finding is None or finding.one_class or finding.novelty_threshold is None or evidence.novelty is None:
        return None
    return evidence.novelty - finding.novelty_threshold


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
        """Tiled evidence has no edits, each of which would read every tile again."""
        if self.tab == "novelty":
            return unusual(evidence) is not None
        return self.tab != "whatif" or not evidence.tiled

    def comparable(self, evidence: Evidence) -> Self:
        """A model's only class has no other to be compared with."""
        alone = self.compare == "class" and len(evidence.model.classes) == 1
        return self.model_copy(update={"compare": "setting"}) if alone else self

    def pooled(self, evidence: Evidence) -> Evidence:
        return evidence.adjusted(Adjustment(self.pooling, maps=self.maps))

    def applied(self, evidence: Evidence) -> Evidence:
        """The evidence as it is on screen, without the modalities that are switched off."""
        return self.pooled(evidence).without_modalities(self.label, self.off)
