"""Retraining a head for each of a study's settings, on cached features. A resumed job keeps the finished heads."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wsl_viz.data.images import read_photo
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.devices import pick_device
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.places import peak_hits, true_boxes
from wsl_viz.evaluation.study import Study, load_study, variants
from wsl_viz.grid import Grid
from wsl_viz.metrics import ranking_figures
from wsl_viz.models.head import Head
from wsl_viz.progress import Progress
from wsl_viz.training.fitting import Fitter
from wsl_viz.training.regions import Regions
from wsl_viz.training.settings import train_settings
from wsl_viz.training.team import Team
from wsl_viz.training.train import prepare


def run(params: dict[str, Any], folder: Path, progress: Progress) -> dict[str, Any]:
    """`params` holds `data`, `parts`, and the `options` of training that every head shares."""
    settings, dataset = train_settings(**params["options"]), read_dataset(params["data"], progress)
    fitter, [regions] = prepare(dataset, settings, Team(pick_device()), progress, folder)
    if not fitter.validation:
        raise WslVizError(f"{dataset.name}: there are too few images to set any aside for scoring.")
    side = regions[0].shape[0]
    study = load_study(folder) or Study(
        description=f"{Path(settings.backbone).name} at {regions.scale}, trained on {fitter.validation.start:,} "
        f"images of {dataset.name} and scored on {len(fitter.validation):,} others",
        variants=[one for part in params["parts"] for one in variants(part, settings.chosen_pooling(), side**2)],
    )
    grids = _grids(fitter, regions, side)
    for number, variant in enumerate(study.variants, 1):
        variant.figures = next((one.figures for one in study.variants if one.options == variant.options), {})
        if not variant.figures:
            varied = replace(fitter, settings=train_settings(**params["options"] | variant.options))
            regions.scale = regions.scale.model_copy(update={"pooling": varied.settings.chosen_pooling()})
            stage = f"Training head {number} of {len(study.variants)}"
            head = varied.fit(regions, range(fitter.validation.start), stage, watched=False)
            variant.figures = _figures(varied, head, regions, grids)
        study.save(folder)
    shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return {"heads": len(study.variants)}


def _grids(fitter: Fitter, regions: Regions, side: int) -> dict[int, Grid]:
    """Where the regions lie in each validation image that has boxes."""
    region_scale = regions.region_scale or 1 / side
    boxed = [index for index in fitter.validation if fitter.samples[index].boxes is not None]
    photos = ((index, read_photo(fitter.samples[index].path)) for index in boxed)
    return {index: Grid(side, side, photo.width, photo.height, (region_scale,) * 2) for index, photo in photos}


def _figures(fitter: Fitter, head: Head, regions: Regions, grids: dict[int, Grid]) -> dict[str, float]:
    """The scores on the validation images and, with M above 1, the mean correlation between a true class's maps."""
    targets, maps = fitter.targets[fitter.validation], head.weight.shape[1]
    scores, hits, correlations = torch.empty(targets.shape), np.zeros(targets.shape, dtype=bool), []
    for row, index in enumerate(fitter.validation):
        features, sample = regions[index].flatten(0, 1), fitter.samples[index]
        scores[row] = head.scores(features, regions.scale.pooling, fitter.settings.pool_first)
        for label in sample.labels:
            layer = head.layer_maps(features, label)
            if index in grids:
                hits[row, label] = peak_hits(layer.mean(dim=0).numpy(), grids[index], true_boxes(sample, label))
            if maps > 1 and (matrix := layer.double().corrcoef()).isfinite().all():
                correlations.append(float(matrix.sum() - maps) / (maps * (maps - 1)))
    boxed = np.array([index in grids for index in fitter.validation])
    figures = ranking_figures(scores.numpy(), targets, fitter.dataset.multi_label, boxed, hits)
    return figures | ({"map_correlation": float(np.mean(correlations))} if correlations else {})
