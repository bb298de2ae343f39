"""A warm start: training that goes on from a stored model, such as one made from words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from wsl_viz.data.dataset import Sample
from wsl_viz.data.files import some
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import list_models
from wsl_viz.models.config import ModelConfig
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.models.terms import Competition, MemoryBank
from wsl_viz.progress import Progress
from wsl_viz.training.objective import Anchor, FeatureStatistics, Problem

ANCHOR = 0.02  # against a loss summed over the images, so that few of them move the head little and many move it far
START_DIGEST = "start_sha256"  # in a config's `training`: the checksum of the weights that it started from


@dataclass(frozen=True)
class WarmStart:
    model: Model
    head: Head  # with the data's classes, in the data's order

    @classmethod
    def of(cls, name: str, classes: tuple[str, ...]) -> Self:
        model = load_model(name)
        model.refuse_numbers("a warm start")
        if len(model.heads) > 1 or model.encoders[0].classifier or model.heads[0].term(MemoryBank):
            raise WslVizError(f"Training cannot start from {model.name}, which is not one plain head on a backbone.")
        labels = {known.casefold(): label for label, known in enumerate(model.classes)}
        if unknown := [one for one in classes if one.casefold() not in labels]:
            raise WslVizError(f"To start from {model.name}, it must know each class, and it lacks {some(unknown)}.")
        return cls(model, model.heads[0].only([labels[one.casefold()] for one in classes]).without(Competition))

    def applied_to(self, problem: Problem) -> Problem:
        """The problem with the start's muted concepts and negative prompts, anchored to its weights."""
        scale = FeatureStatistics.of(problem.encodings).standardiser.scale
        anchor = Anchor(self.head.weight.mean(dim=1), ANCHOR * scale**2 / len(problem))
        return replace(problem, terms=(*problem.terms, anchor), start=self.head, head_terms=self.head.terms)


def start_of(config: ModelConfig) -> str | None:
    """The present name of the model that this one started from. Its old name may be another model's by now."""
    digest = config.training.get(START_DIGEST)
    return next(
        (one.name for one in list_models() if digest and one.config and one.config.weights_sha256 == digest), None
    )


def with_leak_caution(model: Model, earlier: Model, samples: Sequence[Sample], progress: Progress) -> Model:
    """Each fold's head is built on `earlier`, so the samples that it learned from are not truly held out."""
    if not (known := earlier.seen and sum(map(earlier.seen.has_learned, samples))):
        return model
    name, kind = earlier.name if earlier.folder else "The model", "bag" if samples[0].members else "image"
    progress.warn(caution := f"{name} had learned from {known:,} of these {kind}s, so the score is too high.")
    return model.with_facts(cautions=(*model.config.cautions, caution))
