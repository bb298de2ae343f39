"""All that is on the viewer's screen at one moment, which is what a download is made from."""

from dataclasses import dataclass
from functools import cached_property

from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.trial import Trial
from wsl_viz.masks.segmentation import Segmentation, segment
from wsl_viz.viewer.view import View


@dataclass(frozen=True)
class Sight:
    evidence: Evidence  # under the model's own setting
    view: View
    rival: Evidence | None = None  # while two models are compared
    trial: Trial | None = None  # while an edit is shown

    @cached_property
    def shown(self) -> Evidence:
        """Under the view's setting, and of the edited photo if that is on screen."""
        return self.view.pooled(self.trial.after) if self.trial else self.view.applied(self.evidence)

    def segmentation(self) -> Segmentation:
        return segment(self.shown, self.view.level, self.view.threshold, self.view.hidden)
