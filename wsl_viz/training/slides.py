"""Training on slides or feature files: each is one bag, and the slides of a case stay in one fold."""

from collections import Counter
from dataclasses import replace
from typing import Any

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.groups import Groups, group_by_name
from wsl_viz.data.slide_sets import case_column
from wsl_viz.data.slides import is_feature_file
from wsl_viz.encoders.encoder import FEATURE_FILES, Encoder
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.encoders.slide_features import PATCH_SIDE, USUAL_MPP, SlideBags
from wsl_viz.errors import WslVizError
from wsl_viz.models.model import Model
from wsl_viz.models.seen import SeenImages
from wsl_viz.progress import Progress
from wsl_viz.tasks import MultiLabel
from wsl_viz.training.bag_fit import fit_bag_model
from wsl_viz.training.distributed import DistributedContext
from wsl_viz.training.images import TrainingImages
from wsl_viz.training.settings import TrainSettings

# Settings that need whole images, and those that also need a backbone.
_FOR_IMAGES = {"fine_tune": "--fine-tune", "start": "--start", "crops": "--crops", "false_alarms": "--false-alarms"}
_FOR_IMAGES |= {"region_scales": "--region-scale", "marks": "--marks", "add": "--add"}
_FOR_PIXELS = {"backbone": "--backbone", "sizes": "--size", "layers": "--layers", "mpp": "--mpp"}


def train_on_slides(
    dataset: Dataset, settings: TrainSettings, world: DistributedContext, progress: Progress
) -> Model | None:
    """Every process extracts its share of the patches. The first one fits the model, and the others return None."""
    group_by = settings.group_by or case_column(dataset)
    images = TrainingImages.of(dataset, settings.model_copy(update={"group_by": None}), progress)
    samples = images.samples
    # A slide's name says nothing of its case: tumor_001 and tumor_002 are two patients.
    groups = group_by_name(samples, group_by, dataset.root) if group_by else Groups.of(samples, [None] * len(samples))
    if images.normal and images.normal.alone:
        raise WslVizError(f"{dataset.name}: every {dataset.kind} is normal, so there is nothing to learn.")
    encoder, mpp = _encoder(dataset, settings, is_feature_file(samples[0].path), str(world.device), progress)
    bags = SlideBags(samples, encoder, mpp, progress)
    if world.size > 1:
        bags.extract(world.rank, world.size)
        world.wait()
    if not world.leads:
        return None
    bags.fill()
    images = replace(images, groups=groups).part(_usable(bags, dataset, progress)).checked()
    bags.samples = list(images.samples)
    problem = images.problem(bags)  # type: ignore[arg-type]
    if images.normal:  # as in CHOWDER, a normal slide is a negative for every class
        problem = replace(problem, task=MultiLabel())
    model = fit_bag_model(problem, encoder, images.dataset.classes, images.groups, settings, progress, "slide")
    patches = sum(bags.shapes[sample.path][0] for sample in images.samples)
    facts: dict[str, Any] = {
        "bag_by": "slide",
        "mpp": mpp,
        "method": settings.method_for(dataset.target),
        "description": settings.description,
        "normal_class": images.normal.name if images.normal else "",
        "data": f"{dataset.name}, {len(bags):,} slides of {patches:,} patches in all",
        "training": settings.model_dump(exclude={"backbone", "description"}),
    }
    seen = SeenImages.of(images.samples, images.reserved)
    return replace(model.with_facts(**facts), seen=seen)


def _encoder(
    dataset: Dataset, settings: TrainSettings, precomputed: bool, device: str, progress: Progress
) -> tuple[Encoder, float | None]:
    """And the resolution that it reads at. A setting that would have no effect is refused."""
    asked = settings.model_dump(exclude_defaults=True)
    for name, flag in (_FOR_IMAGES | (_FOR_PIXELS if precomputed else {})).items():
        if name in asked:
            raise WslVizError(f"{dataset.name}: a setting has no meaning for {dataset.kind}s ({flag}).")
    if precomputed:
        return Encoder(FEATURE_FILES), None
    size, *others = settings.sizes or (PATCH_SIDE,)
    if others:
        raise WslVizError(f"{dataset.name}: a slide is read in patches of one size (--size).")
    encoder = Encoder(canonical_name(settings.backbone), layers=settings.layers, fast=settings.fast, device=device)
    network = encoder.load(progress).network
    network.width(settings.layers)
    return replace(encoder, size=network.usable_size(size)), settings.mpp or USUAL_MPP


def _usable(bags: SlideBags, dataset: Dataset, progress: Progress) -> list[int]:
    """The bags that could be read, and have the width of most."""
    widths = {path: shape[1] for path, shape in bags.shapes.items()}
    if not widths:
        raise WslVizError(f"{dataset.name}: no {dataset.kind} can be read, such as {bags.samples[0].path}.")
    usual = Counter(widths.values()).most_common(1)[0][0]
    for path, width in widths.items():
        if width != usual:
            progress.warn(f"Skipped {path}: its features have a width of {width:,}, and the others' have {usual:,}.")
    return [index for index, sample in enumerate(bags.samples) if widths.get(sample.path) == usual]
