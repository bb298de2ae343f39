"""One training run: its images and settings, and their encodings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wsl_viz.data.dataset import Dataset
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.progress import Progress
from wsl_viz.training.checkpoints import Checkpoints, first_release_run
from wsl_viz.training.finding.normal_class import Normal
from wsl_viz.training.fit import fitting
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.problem import Problem, Step
from wsl_viz.training.settings import SIZE, TrainSettings
from wsl_viz.training.starting import Start
from wsl_viz.training.team import Team


@dataclass(frozen=True)
class Run:
    images: TrainingImages
    settings: TrainSettings
    encoders: tuple[Encoder, ...]  # one for each scale
    team: Team
    progress: Progress
    checkpoints: Checkpoints
    image_side: int | None = None
    choices: tuple[str, ...] = ()
    start: Start | None = None

    @property
    def finds(self) -> bool:
        """Whether the head starts from the normal images."""
        return self.images.normal is not None and self.settings.suits_a_finder

    def noting(self, choice: str) -> "Run":
        return replace(self, choices=(*self.choices, choice))

    @property
    def workdir(self) -> Path | None:
        return self.checkpoints.workdir

    @classmethod
    def plan(
        cls,
        dataset: Dataset,
        settings: TrainSettings,
        team: Team,
        progress: Progress,
        workdir: Path | None = None,
        normal: Normal | None = None,
    ) -> "Run":
        """Split the data and find the backbone. Whatever can be refused is refused here."""
        images = TrainingImages.of(dataset, settings, progress, normal)
        settings.chosen_loss(dataset.multi_label)
        progress.step("Loading the backbone", 0, 0)
        if settings.start:
            start = Start.of(settings.start, images.dataset.classes)
            encoder = replace(start.encoder, device=str(team.device), fast=True)
            if settings.leaves_k_open:
                settings = settings.model_copy(update={"pooling": start.head.pooling})
            checkpoints = Checkpoints.of(workdir, settings, images, encoder.load(progress).fingerprint)
            choice = f"It went on from the model {start.name}, with that model's backbone and size."
            return cls(images, settings, (encoder,), team, progress, checkpoints, choices=(choice,), start=start)
        encoder = Encoder(canonical_name(settings.backbone), layers=settings.layers, device=str(team.device), fast=True)
        if normal and settings.suits_a_finder and not settings.layers:
            encoder = replace(encoder, layers=_joined_layers(len(encoder.load(progress).network.widths)))
        fresh = settings, Checkpoints.of(workdir, settings, images, encoder.load(progress).weights_digest)
        settings, checkpoints = first_release_run(workdir, settings, images, progress) or fresh
        return cls(images, settings, _scales(encoder, settings), team, progress, checkpoints)

    def fitting(self, problem: Problem, stage: str) -> Iterator[Step]:
        """A head on frozen features, which one process fits alone."""
        alone, checkpoint = Team(self.team.device), self.checkpoints.path(stage)
        problem, head = (self.start.anchoring(problem), self.start.head) if self.start else (problem, None)
        return fitting(problem, self.settings, self.progress, stage, start=head, team=alone, checkpoint=checkpoint)

    def encoded(self) -> tuple["Run", list[StoredEncodings]]:
        """The run without the images that fail, and the encodings of the rest at each scale."""
        run = self
        for encoder in self.encoders:
            encodings = StoredEncodings(encoder, run.images.samples, self.progress)
            if self.team.size > 1:
                encodings.fill(self.team.rank, self.team.size)
                self.team.wait()
            fill = encodings.fill_if_it_fits if self.settings.fine_tune else encodings.fill
            if self.team.leads and (failed := fill()):
                images = run.images.without(failed)
                checkpoints = Checkpoints.of(self.workdir, self.settings, images, encoder.load().weights_digest)
                run = replace(run, images=images, checkpoints=checkpoints)
        scales = [StoredEncodings(encoder, run.images.samples, self.progress) for encoder in self.encoders]
        for one in scales:
            one.stores = encodings.stores
        return run, scales


def _joined_layers(count: int) -> tuple[int, ...]:
    """The last layer knows what a thing is, and an earlier one keeps the texture that a fault disturbs."""
    return tuple(sorted({round(2 / 3 * count), count}))


def _scales(encoder: Encoder, settings: TrainSettings) -> tuple[Encoder, ...]:
    if settings.layers:
        encoder.load().network.width(settings.layers)
    # An image's own shape is fitted to the backbone's stride as it comes; a square is fitted here.
    usable = encoder.load().network.usable_size
    sizes = {size if settings.keep_aspect else usable(size) for size in settings.sizes or (SIZE,)}
    encoders = [replace(encoder, size=size, keep_aspect=settings.keep_aspect) for size in sorted(sizes)]
    if not settings.solver:
        return tuple(encoders)
    shares = sorted(set(settings.region_scales))
    return tuple(replace(encoders[0], region_scale=share / 100, crops=settings.crops) for share in shares)
