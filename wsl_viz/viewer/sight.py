"""All that is on the viewer's screen at one moment, which is what a download is made from."""

from dataclasses import dataclass, replace
from functools import cached_property

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.trial import Trial
from wsl_viz.masks.segmentation import Segmentation, segment, without
from wsl_viz.viewer.view import View


@dataclass(frozen=True)
class Sight:
    evidence: Evidence  # under the model's own setting
    view: View
    rival: Evidence | None = None  # while two models are compared
    trial: Trial | None = None  # while an edit is shown
    sharp: Segmentation | None = None  # SAM's mask, once it has replaced the refined one

    @cached_property
    def shown(self) -> Evidence:
        """Under the view's setting, and of the edited photo if that is on screen."""
        return self.view.pooled(self.trial.after) if self.trial else self.view.applied(self.evidence)

    def segmentation(self) -> Segmentation:
        if self.sharp and not self.trial:
            return without(replace(self.sharp, evidence=self.shown), self.view.hidden)
        return segment(self.shown, self.view.quick_level, self.view.threshold, self.view.hidden)

    def shows(self, label: int) -> bool:
        """Whether the mask has this class, as far as is known without making it."""
        clicked = {added for *_, added in self.view.clicks} if self.sharp and not self.trial else set()
        return label in {*self.shown.present, *clicked} - set(self.view.hidden)
