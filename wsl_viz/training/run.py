"""One training run: its images and settings, and their encodings."""

from dataclasses import dataclass, replace
from pathlib import Path

from wsl_viz.data.dataset import windowed
from wsl_viz.data.window_selection import describe_window, fit_window
from wsl_viz.encoders.bag_store import stored_encodings
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.training.checkpoints import Checkpoints, first_release_run
from wsl_viz.training.distributed import DistributedContext
from wsl_viz.training.folds import find_groups
from wsl_viz.training.images import TrainingImages, places
from wsl_viz.training.learners import Learner, learner_for
from wsl_viz.training.objective import Problem
from wsl_viz.training.settings import SIZE, TrainSettings
from wsl_viz.training.warm_start import WarmStart

FEWEST_MAPPED = 64  # regions. In a bag, a smaller image is one instance, with no surroundings to keep its peaks off


@dataclass(frozen=True)
class Run:
    images: TrainingImages
    settings: TrainSettings
    encoders: tuple[Encoder, ...]  # one for each scale
    world: DistributedContext
    progress: Progress
    workdir: Path | None = None
    image_side: int | None = None
    choices: tuple[str, ...] = ()
    start: WarmStart | None = None
    inherited: Checkpoints | None = None  # those that the first release left in the workdir

    @classmethod
    def plan(
        cls,
        images: TrainingImages,
        settings: TrainSettings,
        world: DistributedContext,
        progress: Progress,
        workdir: Path | None = None,
    ) -> "Run":
        """Find the backbone. Whatever can be refused is refused here."""
        settings.chosen_loss(images.task)
        if images.dataset.bag_by:
            _check_bag_settings(images, settings)
        elif images.normal and (caution := settings.detector_caution):
            progress.warn(caution)
        progress.step("Loading the backbone", 0, 0)
        run, device = cls(images, settings, (), world, progress, workdir), str(world.device)
        if settings.start:
            start = WarmStart.of(settings.start, images.dataset.classes)
            encoder = replace(start.model.encoders[0], rounded=True, fast=settings.fast, device=device)
            encoder.load(progress)
            if settings.pooling is None:
                settings = settings.model_copy(update={"pooling": start.head.pooling})
            run = replace(run, settings=settings, encoders=(encoder,), start=start)._windowed()
            return run.noting(f"It went on from the model {start.model.name}, with that model's backbone and size.")
        backbone = canonical_name(settings.backbone)
        encoder = Encoder(backbone, fast=settings.fast, device=device)
        blocks = len(encoder.load(progress).network.widths)
        encoder = replace(encoder, layers=settings.layers or run.learner.blocks(blocks))
        settings, inherited = first_release_run(workdir, settings, images, progress) or (settings, None)
        return replace(run, settings=settings, encoders=_scales(encoder, settings), inherited=inherited)._windowed()

    def _windowed(self) -> "Run":
        """With one intensity window for all its images: the start's, or else one that is fitted to them."""
        window = self.encoders[0].intensity or fit_window(self.images.single_images, self.progress)
        if window is None:
            return self
        images = self.images
        samples, reserved = (windowed(some, window) for some in (images.samples, images.reserved))
        images = replace(images, groups=replace(images.groups, samples=samples), reserved=reserved)
        encoders = tuple(replace(encoder, intensity=window) for encoder in self.encoders)
        return replace(self, images=images, encoders=encoders).noting(describe_window(window))

    @property
    def detector(self) -> bool:
        """Whether the head is an anomaly detector's."""
        return self.images.normal is not None and not (self.settings.other_method or self.images.dataset.bag_by)

    @property
    def learner(self) -> Learner:
        return learner_for(self.images.task, self.detector)

    @property
    def checkpoints(self) -> Checkpoints:
        weights = self.encoders[0].load().fingerprint + (self.start.model.config.weights_sha256 if self.start else "")
        return self.inherited or Checkpoints.of(self.workdir, self.settings, self.images, weights)

    def noting(self, choice: str) -> "Run":
        return replace(self, choices=(*self.choices, choice))

    def problem(self, encodings: StoredEncodings) -> Problem:
        problem = self.images.problem(encodings)
        if self.images.dataset.bag_by and encodings.images[0].layout.regions < FEWEST_MAPPED:
            problem = replace(problem, priors=problem.priors._replace(smoothness=0))
        problem = self.learner.with_marks(problem, encodings)
        return self.start.applied_to(problem) if self.start else problem

    def encoded(self) -> tuple["Run", list[StoredEncodings]]:
        """The run without the images that fail, and the encodings of the rest at each scale."""
        images, scales = self.images, list[StoredEncodings]()
        for encoder in self.encoders:
            scales.append(encodings := stored_encodings(encoder, images.samples, self.progress))
            if self.world.size > 1:
                encodings.fill(self.world.rank, self.world.size)
                self.world.wait()
            fill = encodings.fill_if_it_fits if self.settings.fine_tune else encodings.fill
            if self.world.leads and (failed := fill()):
                sound = [index for index in range(len(encodings)) if index not in failed]
                images, scales = images.part(sound).checked(), [one.part(sound) for one in scales]
        return replace(self, images=images), scales

    def grouped(self, scales: list[StoredEncodings]) -> tuple["Run", list[StoredEncodings]]:
        """With near-duplicates joined into groups, and then the images for evaluation set aside."""
        groups = find_groups(scales[0], self.settings.group_by, self.images.dataset.root)
        images = replace(self.images, groups=groups).set_aside(self.settings.seed)
        return replace(self, images=images), [one.part(places(images.samples, one.samples)) for one in scales]


def _check_bag_settings(images: TrainingImages, settings: TrainSettings) -> None:
    unsuited = {
        "fine-tuning (--fine-tune)": settings.fine_tune,
        "pooling first (--pool-first)": settings.pool_first,
        "several sizes (--size)": len(settings.sizes or ()) > 1,
        "several region scales (--region-scale)": len(set(settings.region_scales)) > 1,
        "normal images alone": images.normal and images.normal.alone,
    }
    if refused := next((words for words, asked in unsuited.items() if asked), ""):
        raise WslVizError(f"{images.dataset.name}: a model of bags cannot be trained with {refused}.")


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
