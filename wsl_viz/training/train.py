"""From labelled images to a model: encodings, heads, calibration, fusion, prototypes, a segmenter."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.reading import read_dataset
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.metrics import headline
from wsl_viz.models.catalog import check_new_name, publishing
from wsl_viz.models.config import BUNDLED
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model, patch_name
from wsl_viz.models.seen import SeenImages
from wsl_viz.models.store import load_model, write_model
from wsl_viz.models.weights import weights_digest
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import write_file
from wsl_viz.training.alternation import ROUNDS
from wsl_viz.training.assessment import finder_facts, score_facts, training_facts
from wsl_viz.training.calibration import FREE_SPREAD, OFFSET_SPREAD, calibrate
from wsl_viz.training.choosing import with_count, with_share, with_size
from wsl_viz.training.familiar import add_familiar
from wsl_viz.training.finding.finder import POOLING, finding, judged_by
from wsl_viz.training.finding.normal_class import with_normal
from wsl_viz.training.fine_tuning import fine_tune
from wsl_viz.training.fit import descends
from wsl_viz.training.fusion import calibrated_fusion
from wsl_viz.training.problem import Problem
from wsl_viz.training.prototypes import add_prototypes
from wsl_viz.training.run import Run
from wsl_viz.training.segmenter import add_segmenter
from wsl_viz.training.settings import train_settings
from wsl_viz.training.team import Team, joining
from wsl_viz.training.watching import Watcher

RECEIPT = "weights.sha256"  # in the workdir: tells a resumed job that a model of its name is its own


def train(
    data: str | Path | Dataset,
    name: str,
    *,
    overwrite: bool = False,
    device: str | None = None,
    progress: Progress = SILENT,
    workdir: Path | None = None,
    **options: Any,
) -> Model:
    """Train a model on image-level labels, and store it.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a zip, a table of labels, a COCO or YOLO file, an embedded set ("shapes", "faults" or "beetles"), or
        what `read_dataset` gave.
    name : str
        What the model is to be called: a plain file name.
    overwrite : bool, default=False
        Replace your own model of that name, which is otherwise refused.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, the best there is.
    progress : Progress, optional
        Is told of each step, and of whatever is left out or looks wrong. By default nothing is shown.
    workdir : Path, optional
        Where checkpoints are kept, so that a second call takes up where the first stopped.
    **options
        The settings under Other Parameters. One that is None is left out.

    Returns
    -------
    Model
        The stored model. `config.scores` has its score on the validation images.

    Other Parameters
    ----------------
    backbone : str, default="dinov2-small"
        A short name, a timm model, or the hub name or folder of a timm, DINOv2, ViT or SigLIP model.
    start : str, optional
        A model to go on from, which brings its backbone, size and pooling.
    sizes : tuple of int, optional
        An image has as many pixels as a square of this side. Several give a head each, fused. By default, one is
        chosen.
    keep_aspect : bool, default=True
        False squeezes every image into a square.
    layers : tuple of int, optional
        The backbone's blocks whose features are joined, counted from 1.
    split : str, optional
        The one to learn from. By default train, else whatever there is.
    validation : bool, default=True
        False trains on the whole split, and reports no score.
    normal_class : str, optional
        The class that means "nothing here", which makes a model for small faults.
    false_alarms : float, optional
        The per cent of normal images that may raise an alarm.
    pooling : str or Pooling, optional
        One of PRESETS, or a whole setting. By default WILDCAT's, with k chosen on held-out images.
    k_plus, k_minus, alpha, beta
        Adjust the pooling, as for `explain`.
    maps : int, default=4
        M of the published multi-map layer.
    pool_first : bool, default=False
        Pool the features and then classify: architecture B of Table 6.2.
    loss : {"cross-entropy", "one-vs-all", "ap"}, optional
        By default the first for one label an image, and else the second. "ap" is WELDON's ranking loss.
    epochs : int, optional
        Rounds of the fit, 5 by default, or passes of a gradient descent.
    learning_rate, batch_size
        Giving either asks for a gradient descent, by default at 0.005 and 16.
    fine_tune : bool, default=False
        Train the backbone too.
    solver : {"symil", "mantra", "lssvm"}, optional
        Train with that latent SVM, on an image's overlapping windows.
    region_scales : tuple of int, default=(50,)
        With a solver: a window's side, in per cent of the image's. Several give an SVM each, fused.
    crops : bool, default=False
        With a solver: run the backbone on each window.
    svm_c : float, default=100.0
        The solver's C.
    patches : bool, default=True
        Keep the pieces of training images that show what a modality means.
    description : str, default=""
        A sentence for the model's card.
    seed : int, default=0
        Decides the held-out images, and every other random choice.
    """
    settings, folder = train_settings(**options), check_new_name(name, overwrite)
    with joining(device) as team, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as tuned:
        progress = progress if team.leads else SILENT
        dataset = data if isinstance(data, Dataset) else read_dataset(data, progress)
        dataset, normal = with_normal(dataset, settings, progress)
        run = with_size(Run.plan(dataset, settings, team, progress, workdir and Path(workdir), normal))
        if model := _fine_tuned(run, Path(tuned)) if settings.fine_tune else _on_frozen_features(run):
            with publishing(name, overwrite) as draft:
                write_model(draft, model)
                if run.workdir:
                    write_file(run.workdir / RECEIPT, weights_digest(draft).encode())
        team.wait()
    return load_model(folder, device=device)


def _on_frozen_features(run: Run) -> Model | None:
    """Each head learns from every training image. A twin that never saw some of them tells how sure it should be."""
    run, scales = run.encoded()
    if not run.team.leads:
        return None
    if run.finds:
        return _from_normal_images(run, scales[0])
    run = with_share(run, run.images.problem(scales[0]))
    images, watcher, heads, twins = run.images, Watcher(run.images, run.progress, run.workdir), [], []
    for encodings in scales:
        problem, scale = images.problem(encodings), str(encodings.encoder)
        training = run.fitting(problem.part(images.learned), f"Training at {scale}")
        heads.append(watcher.follow(training, problem.part(images.scored), scale))
        *_, last = run.fitting(problem.part(images.calibration_split[0]), f"Calibrating at {scale}")
        twins.append(last.head)
    return _finished(run, scales, heads, twins)


def _from_normal_images(run: Run, encodings: StoredEncodings) -> Model:
    """Small things have no parts to learn, and their masks come from the pixels round each peak."""
    images, settings, problem = run.images, run.settings, run.images.problem(encodings)
    watcher, validation = Watcher(images, run.progress, run.workdir), problem.part(images.scored)
    finders = finding(problem.part(images.learned), settings.chosen_pooling(POOLING), run.progress, settings.epochs)
    for epoch, finder in enumerate(finders, 1):
        if finder.auroc is not None:
            run.progress.record(epoch=epoch, scale=str(encodings.encoder), loss=finder.loss, auroc=finder.auroc)
            watcher.preview(epoch, finder.head, validation)
    run, finder = with_count(run, finder)
    finder = finder.calibrated(settings.false_alarms)
    facts = training_facts(run, epoch, descended=False) | finder_facts(run, finder, validation.scores(finder.head))
    facts["method"] = "Top instances, from normal images" if finder.shows.any() else "Distance from normal regions"
    model = Model.of(run.encoders, finder.head, images.dataset.classes, **facts)
    return replace(model, seen=SeenImages.of(images.training, images.validation))


def _fine_tuned(run: Run, folder: Path) -> Model | None:
    head = fine_tune(run, run.encoders[0], folder)
    if not run.team.leads:
        return None
    tuned = replace(run.encoders[0], backbone=str(folder))
    run, scales = replace(run, encoders=(tuned,), team=Team(run.team.device)).encoded()
    return _finished(run, scales, [head], [head], backbone=BUNDLED)


def _finished(run: Run, scales: list[StoredEncodings], heads: list[Head], twins: list[Head], **facts: Any) -> Model:
    """Calibrate the heads by their twins, fuse them, score the whole, and add what modalities and masks need."""
    images, settings, dataset = run.images, run.settings, run.images.dataset
    problems, (kept, held), merits = [images.problem(one) for one in scales], images.calibration_split, []
    # A hinge loss leaves each class's offset nearly free, while a log loss has already set it.
    spread = FREE_SPREAD if settings.solver else OFFSET_SPREAD
    for index, problem in enumerate(problems):
        if settings.loss == "ap":
            heads[index] = _with_offsets(heads[index], problem.part(images.learned))
            twins[index] = _with_offsets(twins[index], problem.part(kept))
        scores = problem.part(held).scores(twins[index])
        calibration = calibrate(scores, images.targets[held], dataset.multi_label, spread)
        heads[index], twins[index] = calibration.fold(heads[index]), calibration.fold(twins[index])
        merits.append(headline(scores.numpy(), images.targets[held], dataset.multi_label)[1] if held else 0)
    fusion = calibrated_fusion(problems, heads, twins, kept, held) if len(heads) > 1 else None
    scores = torch.cat([one.part(images.scored).scores(head) for one, head in zip(problems, heads, strict=True)], dim=1)

    patches: dict[str, bytes] = {}
    for index, encodings in enumerate(scales):
        learned = encodings.part(images.learned), images.targets[images.learned]
        heads[index], sheets = add_prototypes(heads[index], *learned, run.progress, settings.patches)
        heads[index] = add_familiar(heads[index], *learned)
        if not images.normal:
            heads[index] = add_segmenter(heads[index], *learned, run.progress)
        patches |= {patch_name(index, label): sheet for label, sheet in sheets.items()}

    facts |= training_facts(run, settings.epochs or ROUNDS, descends(problems[0].part(images.learned), settings))
    best, scores = int(np.argmax(merits)), scores if fusion is None else fusion(scores)
    if images.normal:
        facts |= finder_facts(run, judged_by(heads[best], twins[best], problems[best].part(held)), scores)
    else:
        facts |= score_facts(run, scores)
    model = Model.of(run.encoders, heads, dataset.classes, default_scale=best, **facts)
    return replace(model, fusion=fusion, patches=patches, seen=SeenImages.of(images.training, images.validation))


def _with_offsets(head: Head, learned: Problem) -> Head:
    """A ranking loss sets no offsets, so a twin's say nothing of the head's until each has been given its own."""
    return calibrate(learned.scores(head), learned.targets, learned.multi_label, FREE_SPREAD).fold(head)
