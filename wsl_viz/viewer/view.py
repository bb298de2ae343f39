"""What the viewer shows. The browser sends this back, so every field is checked."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from wsl_viz.evidence.edits import Edit
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.levels import DEFAULT_LEVEL, LEVELS
from wsl_viz.models.config import ModalityCount
from wsl_viz.pooling.adjustment import Adjustment
from wsl_viz.pooling.settings import Count, Pooling

Share = Annotated[float, Field(ge=0, le=1)]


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
    tab: Literal["evidence", "modalities", "mask", "compare", "whatif"] = "evidence"
    layer: bool = False  # show the published multi-map layer too

    level: str = DEFAULT_LEVEL
    threshold: Share | None = None
    hidden: tuple[int, ...] = ()
    outline: bool = False
    objects: bool = True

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
        if self.level not in LEVELS or not set(self.off) <= set(range(self.maps)):
            raise ValueError("no such mask level or modality")
        return self

    @classmethod
    def of(cls, evidence: Evidence, **others: Any) -> Self:
        """The evidence's own settings, on its best class."""
        return cls(
            **{"label": evidence.ranking[0], "maps": evidence.modality_count, **asdict(evidence.pooling), **others}
        )

    @property
    def pooling(self) -> Pooling:
        return Pooling(self.k_plus, self.k_minus, self.alpha, self.beta)

    def fits(self, evidence: Evidence) -> bool:
        """Whether the model has each class that the view names."""
        return all(0 <= label < len(evidence.model.classes) for label in (self.label, self.versus or 0, *self.hidden))

    def pooled(self, evidence: Evidence) -> Evidence:
        return evidence.adjusted(Adjustment(self.pooling, maps=self.maps))

    def applied(self, evidence: Evidence) -> Evidence:
        """The evidence as it is on screen, without the modalities that are switched off."""
        return self.pooled(evidence).without_modalities(self.label, self.off)
