"""From labelled images to a stored model: features, heads, calibration, fusion, prototypes, a segmenter."""

import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.splits import describe_training, hold_out, split_warnings, training_split
from wsl_viz.encoders.backbone import Backbone, load_backbone
from wsl_viz.encoders.hub import canonical_name
from wsl_viz.encoders.networks import load_network
from wsl_viz.errors import WslVizError
from wsl_viz.metrics import headline
from wsl_viz.models.catalog import check_new_name, publishing
from wsl_viz.models.config import BUNDLED, ModelConfig, Scale
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.store import WEIGHTS, load_model, write_model
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import replacing
from wsl_viz.training.calibration import calibrate
from wsl_viz.training.fitting import Fitter
from wsl_viz.training.fusion import fuse
from wsl_viz.training.prototypes import add_prototypes
from wsl_viz.training.regions import Regions
from wsl_viz.training.segmenter import add_segmenter
from wsl_viz.training.settings import TrainSettings, train_settings
from wsl_viz.training.team import Team, joining

CALIBRATION_SHARE = 0.2
RECEIPT = "weights.sha256"  # in the workdir: tells a resumed job that a model of its name is its own


def train(
    data: str | Path,
    name: str,
    *,
    overwrite: bool = False,
    device: str | None = None,
    progress: Progress = SILENT,
    workdir: Path | None = None,
    **options: Any,
) -> Model:
    """Train on `data` and store the result as the model `name`. `options` are the fields of TrainSettings.

    Given a `workdir`, checkpoints are kept there, and a second call takes up where the first stopped.
    """
    settings = train_settings(**options)
    folder = check_new_name(name, overwrite)
    with joining(device) as team:
        progress = progress if team.leads else SILENT
        fitter, regions = prepare(read_dataset(data, progress), settings, team, progress, workdir)
        if team.leads:
            fitter.note_previews()
        if settings.fine_tune:
            _fine_tune(fitter, regions[0], name, overwrite)
        elif team.leads:
            _train_heads(fitter, regions, name, overwrite)
        team.wait()
    return load_model(folder, device=device)


def prepare(
    dataset: Dataset, settings: TrainSettings, team: Team, progress: Progress, workdir: Path | None
) -> tuple[Fitter, list[Regions]]:
    """Split the data and, unless the backbone will change, fill the feature cache for each scale."""
    training, validation = training_split(dataset, settings.split, settings.seed, settings.validation)
    absences = split_warnings(dataset.classes, training, validation if settings.validation else None)
    for warning in (*dataset.warnings, *absences):
        progress.warn(warning)
    if len({sample.labels for sample in training}) < 2:
        raise WslVizError(f"{dataset.name}: every training image has the same labels, so there is nothing to learn.")
    samples = (*training, *validation)
    fitter = Fitter(dataset, samples, range(len(training), len(samples)), settings, team, progress, workdir)
    settings.chosen_loss(dataset.multi_label)
    progress.step("Loading the backbone", 0, 0)
    backbone = load_backbone(settings.backbone, str(team.device), fast=True, progress=progress)
    regions = [
        Regions([sample.path for sample in samples], backbone, scale, progress) for scale in _scales(settings, backbone)
    ]
    for one in regions:
        if settings.fine_tune:
            one.cache.stores = False  # a few images are read, once, to standardise the features
        else:
            one.cache.fill(team.rank, team.size)
    team.wait()
    return fitter, regions


def _scales(settings: TrainSettings, backbone: Backbone) -> list[Scale]:
    sizes, pooling = sorted({backbone.network.usable_size(size) for size in settings.sizes}), settings.chosen_pooling()
    if not settings.solver:
        return [Scale(size=size, pooling=pooling) for size in sizes]
    shares = sorted(set(settings.region_scales))
    return [Scale(size=sizes[0], pooling=pooling, region_scale=share / 100, crops=settings.crops) for share in shares]


def _calibration_split(fitter: Fitter) -> tuple[list[int], list[int]]:
    """Calibration never sees the validation images, whose scores are reported."""
    training = fitter.samples[: fitter.validation.start]
    held = {id(sample) for sample in hold_out(training, CALIBRATION_SHARE, fitter.settings.seed)[1]}
    is_held = np.array([id(sample) in held for sample in training])
    return np.flatnonzero(~is_held).tolist(), np.flatnonzero(is_held).tolist()


def _train_heads(fitter: Fitter, regions: list[Regions], name: str, overwrite: bool) -> None:
    """Each head learns from every training image. A twin that never saw some of them tells how sure it should be."""
    everything, (kept, _) = list(range(fitter.validation.start)), _calibration_split(fitter)
    heads, twins = [], []
    for one in regions:
        heads.append(fitter.fit(one, everything, f"Training at {one.scale}", watched=True))
        twins.append(fitter.fit(one, kept, f"Calibrating at {one.scale}", watched=False))
    _publish(fitter, regions, heads, twins, name, overwrite)


def _fine_tune(fitter: Fitter, untuned: Regions, name: str, overwrite: bool) -> None:
    """A twin would double a long run, so here the calibration images are simply not trained on."""
    network = load_network(untuned.cache.backbone.folder)
    head = fitter.fine_tune(network, untuned, _calibration_split(fitter)[0])
    if not fitter.team.leads:
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        network.cpu().save(Path(folder))
        tuned = Backbone(Path(folder), fitter.team.device, untuned.cache.backbone.dtype)
        regions = Regions(untuned.cache.paths, tuned, untuned.scale, fitter.progress)
        regions.cache.fill_if_it_fits()
        _publish(fitter, [regions], [head], [head], name, overwrite)


def _publish(
    fitter: Fitter, regions: list[Regions], heads: list[Head], twins: list[Head], name: str, overwrite: bool
) -> None:
    settings, dataset, truth = fitter.settings, fitter.dataset, torch.from_numpy(fitter.targets)
    kept, held = _calibration_split(fitter)
    # A ranking or hinge loss leaves each class's offset nearly free, while a log loss has already set it.
    spread = 3.0 if settings.solver or fitter.schedule.loss == "ap" else 0.3
    scales, accuracies = [], []
    for index, one in enumerate(regions):
        scores = fitter.scores(twins[index], one, held)
        calibration = calibrate(scores, truth[held], dataset.multi_label, spread)
        twins[index], _ = calibration.fold(twins[index], one.scale.pooling, settings.pool_first)
        heads[index], pooling = calibration.fold(heads[index], one.scale.pooling, settings.pool_first)
        one.scale = one.scale.model_copy(update={"pooling": pooling})
        scales.append(one.scale)
        accuracies.append(headline(scores.numpy(), fitter.targets[held], dataset.multi_label)[1] if held else 0)

    def stacked(of: list[Head], indices: Sequence[int]) -> Tensor:
        return torch.cat([fitter.scores(head, one, indices) for head, one in zip(of, regions, strict=True)], dim=1)

    fusion, scores = None, stacked(heads, fitter.validation)
    if len(heads) > 1:
        weight, bias = fuse(stacked(twins, kept), fitter.targets[kept])
        calibration = calibrate(stacked(twins, held) @ weight.T + bias, truth[held], dataset.multi_label, 1.0)
        weight, bias = fuse(stacked(heads, range(fitter.validation.start)), fitter.targets[: fitter.validation.start])
        fusion = calibration.gain * weight, calibration.gain * bias + calibration.offsets
        scores = scores @ fusion[0].T + fusion[1]

    figures = [headline(scores.numpy(), fitter.targets[fitter.validation], dataset.multi_label)] if len(scores) else []
    config = ModelConfig(
        method=settings.method,
        description=settings.description,
        backbone=BUNDLED if settings.fine_tune else canonical_name(settings.backbone),
        multi_label=dataset.multi_label,
        scales=tuple(scales),
        default_scale=int(np.argmax(accuracies)),
        maps=settings.maps,
        layer_maps=heads[0].weight.shape[1],
        pool_first=settings.pool_first,
        data=describe_training(dataset, fitter.validation.start),
        scored_on=f"{len(fitter.validation):,} validation images" if figures else "",
        scores={figure: round(value, 2) for figure, value in figures},
        training=settings.model_dump(exclude={"backbone", "description"})
        | ({} if settings.solver else asdict(fitter.schedule)),
        classes=dataset.classes,
    )
    trained_on = fitter.targets[: fitter.validation.start]
    with publishing(name, overwrite) as folder:
        for index, one in enumerate(regions):
            patches = folder / "patches" / str(index) if settings.patches else None
            heads[index] = add_prototypes(heads[index], one, trained_on, fitter.progress, patches)
            heads[index] = add_segmenter(heads[index], one, trained_on, fitter.progress)
        if settings.fine_tune:
            shutil.copytree(regions[0].cache.backbone.folder, folder / "backbone")
        write_model(folder, config, heads, fusion)
        if fitter.workdir:
            with replacing(fitter.workdir / RECEIPT) as temporary:
                temporary.write_text(weights_digest(folder))


def weights_digest(folder: Path) -> str:
    return hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()
