"""From labelled images to a stored model: a first model, the size, the features, the head, then post-processing."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wsl_viz.data.dataset import Dataset
from wsl_viz.data.files import absolute
from wsl_viz.data.image_bags import as_trained
from wsl_viz.data.mark_set import MarkSet
from wsl_viz.data.options import Reading
from wsl_viz.data.reading import read_dataset
from wsl_viz.data.slide_sets import SLIDE_KINDS
from wsl_viz.data.splits import describe_training
from wsl_viz.data.targets import as_target
from wsl_viz.encoders.bag_store import stored_encodings
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import check_new_name, model_draft
from wsl_viz.models.config import BUNDLED
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.seen import SeenImages
from wsl_viz.models.store import load_model, write_model
from wsl_viz.models.weights import weights_digest
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import write_file
from wsl_viz.training.bag_fit import fit_bag_model
from wsl_viz.training.distributed import DistributedContext, process_group
from wsl_viz.training.fine_tuning import fine_tune
from wsl_viz.training.folds import FOLDS, Folds
from wsl_viz.training.hyperparameters import (
    choose_share,
    choose_size,
    encoded_sample,
    size_candidates,
    stratified_sample,
)
from wsl_viz.training.images import TrainingImages, places
from wsl_viz.training.model_fit import calibrated_model, score_held_out
from wsl_viz.training.objective import Problem
from wsl_viz.training.previews import Previews
from wsl_viz.training.run import Run
from wsl_viz.training.settings import NO_MARKS, train_settings
from wsl_viz.training.slides import train_on_slides
from wsl_viz.training.supervision import (
    ONLY_MUTES_KEPT,
    dropped_supervision,
    has_image_corrections,
    with_added,
    with_marks,
)
from wsl_viz.training.warm_start import START_DIGEST, with_leak_caution

DRAFT_SHARE, DRAFT_IMAGES = 0.1, (16, 120)  # of the images, and the fewest and most, that a first model learns from
RECEIPT = "weights.sha256"  # in the workdir: tells a resumed job that a model of its name is its own


def train(
    data: str | Path | Dataset,
    name: str,
    *,
    bag_by: str | None = None,
    features: str | Path | None = None,
    slides: str | Path | None = None,
    overwrite: bool = False,
    device: str | None = None,
    progress: Progress = SILENT,
    workdir: Path | None = None,
    on_draft: Callable[[Model], None] | None = None,
    **options: Any,
) -> Model:
    """Train a model on image-level labels, and store it.

    Parameters
    ----------
    data : str, Path or Dataset
        A folder, a zip, a table of labels, a COCO or YOLO file, a built-in set ("shapes", "faults" or "beetles"), or
        what `read_dataset` gave.
    name : str
        What the model is to be called: a plain file name.
    bag_by : str, optional
        "folder" or a table's column, if many images share one label. See docs/image-bags.md.
    features : str or Path, optional
        A folder with a file of features (.h5, .pt or .npz) for each row of the table, in place of images. A Dataset
        takes it from `Reading` instead.
    slides : str or Path, optional
        Likewise, a folder of whole slides.
    overwrite : bool, default=False
        Replace your own model of that name, which is otherwise refused.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, the best there is.
    progress : Progress, optional
        Receives progress reports and warnings. By default nothing is shown.
    workdir : Path, optional
        Where checkpoints are kept, so that a second call takes up where the first stopped.
    on_draft : callable, optional
        Is given each model that is usable before the run ends: a first one from a tenth of the images, and then the
        final head before its modalities and masks. `save_model` stores one.
    **options
        The settings under Other Parameters. One that is None is left out.

    Returns
    -------
    Model
        The stored model. `config.scores` has its cross-validated score, and `config.interval` the 95% interval.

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
    mpp : float, default=0.5
        For slides: the resolution at which patches are read, in microns per pixel.
    split : str, optional
        The one to learn from. By default train, else whatever there is.
    target : {"class", "count", "amount", "grade"}, optional
        What the labels are. By default a column of many different numbers is an amount. Boxes can give a count.
    validation : bool, default=True
        False trains on the whole split, and reports no score.
    marks : str or Path, optional
        A table of points and boxes, with the columns file, class, x and y, and x1 and y1 for a box. "own" takes the
        training split's boxes or masks. The marks of the model that is replaced or started from are kept, unless this
        is "none".
    add : str, Path or list of them, optional
        Tables that `wsl-viz suggest` wrote, with their `label` column filled in. Their images are learned from too.
    group_by : str, optional
        A table's column, or a regular expression on the file's name or path. Images with the same value are held out
        together. By default, those that share a folder, a file-name stem or nearly the same features are.
    normal_class : str, optional
        The class that means "nothing here", which makes a model for small faults. By default, one named good, ok,
        normal, healthy, empty or none. "" takes every class as an object.
    false_alarms : float, optional
        The per cent of normal images that may raise an alarm. By default, misses and false alarms are balanced.
    pooling : str or Pooling, optional
        One of PRESETS, or a whole setting. By default WILDCAT's, with k chosen on held-out images.
    k_plus, k_minus, alpha, beta
        Adjust the pooling, as for `explain`.
    maps : int, default=4
        M of the published multi-map layer.
    pool_first : bool, default=False
        Pool the features and then classify: architecture B of Table 6.2.
    loss : {"cross-entropy", "one-vs-all", "ap"}, optional
        The default is the first for single-label data, else the second. "ap" is WELDON's ranking loss.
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
    fast : bool, default=False
        Let the backbone compute in 16 bits where the processor can. Results then differ between processors.
    patches : bool, default=True
        Keep the pieces of training images that show what a modality means.
    description : str, default=""
        A sentence for the model's card.
    seed : int, default=0
        Decides the images that are set aside for evaluation, and the batches of a gradient descent.
    """
    settings, folder = train_settings(**options), check_new_name(name, overwrite)
    with process_group(device) as world, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as tuned:
        progress = progress if world.leads else SILENT
        if not isinstance(data, Dataset):
            folders: dict[str, Any] = {
                "features": features,
                "slides": slides,
                "bag_by": bag_by,
                "target": settings.target,
                "normal_class": settings.normal_class,
            }
            data = read_dataset(data, progress, Reading(group_by=settings.group_by, **folders))
        elif features or slides:
            raise WslVizError(
                f"{data.name} has been read already, so its folder cannot be changed: give the table's path, or read "
                f"it with Reading({'features' if features else 'slides'}=...)."
            )
        elif bag_by:
            data = as_trained(data, bag_by, progress, strict=True, normal_class=settings.normal_class)
        data, workdir = as_target(data, settings.target), workdir and Path(workdir)
        if data.kind in SLIDE_KINDS:
            model = train_on_slides(data, settings, world, progress)
        else:
            if settings.mpp:
                raise WslVizError(f"{data.name} holds no slides, so it needs no resolution (--mpp).")
            if data.bag_by and (settings.add or settings.marks not in (None, NO_MARKS)):
                raise WslVizError(
                    f"{data.name}: a model of bags learns from no marks (--marks) or added images (--add)."
                )
            data = with_marks(with_added(data, settings), settings, folder, progress)
            for warning in dropped_supervision(data, settings, folder):
                progress.warn(warning)
            run = Run.plan(TrainingImages.of(data, settings, progress), settings, world, progress, workdir)
            run, sizes = size_candidates(run)
            model = _fine_tuned(run, Path(tuned)) if settings.fine_tune else _on_frozen_features(run, sizes, on_draft)
        if model:
            with model_draft(name, overwrite) as temporary:
                write_model(temporary, model)
                if workdir:
                    write_file(workdir / RECEIPT, weights_digest(temporary).encode())
        world.wait()
    return load_model(folder, device=device)


def _on_frozen_features(run: Run, sizes: list[Encoder], on_draft: Callable[[Model], None] | None) -> Model | None:
    previews = Previews(run.images, run.workdir if run.world.leads else None)

    def preview(epoch: int, head: Head, encoder: Encoder) -> None:
        previews.write(epoch, head, stored_encodings(encoder, previews.samples, run.progress))

    if on_draft and run.world.size == 1 and (draft := _first_model(run, (sizes or run.encoders)[0])):
        on_draft(draft)
        preview(0, draft.heads[0], draft.encoders[0])
    run, scales = choose_size(run, sizes).encoded()
    if not run.world.leads:
        return None
    run, scales = run.grouped(scales)
    run = choose_share(run, scales[0])
    model = _fitted(run, scales, checkpoints=run.checkpoints, on_epoch=preview)
    if on_draft and run.learner.has_modalities:
        on_draft(_as_draft(model, "It was stopped before it learned modalities and refined masks."))
    return run.learner.postprocessed(model, scales, run.images.targets, run.progress, run.settings.patches)


def _first_model(run: Run, encoder: Encoder) -> Model | None:
    """From a sample at the cheapest size, whose features the full run needs anyway. None if that would save no time."""
    count = len(run.images.samples)
    sample = stratified_sample(run, round(np.clip(DRAFT_SHARE * count, *DRAFT_IMAGES)), FOLDS)
    missing = sum(not entry.exists() for entry in StoredEncodings(encoder, run.images.single_images).entries)
    if not run.learner.has_first_model or missing < 2 * len(run.images.part(sample).single_images):
        return None
    small, encodings = encoded_sample(run, encoder, sample)
    run.progress.step("Fitting a first model", 0, 0)
    model = _fitted(replace(small, progress=SILENT), [encodings])
    return _as_draft(
        model,
        f"It was stopped early, and learned from only {len(encodings):,} of {count:,} {run.images.dataset.kind}s.",
    )


def _as_draft(model: Model, caution: str) -> Model:
    return model.with_facts(cautions=(caution, *model.config.cautions))


def _fitted(run: Run, scales: list[StoredEncodings], **options: Any) -> Model:
    images, problems = run.images, [run.problem(encodings) for encodings in scales]
    given = images.dataset.classes, images.groups, run.settings, run.progress
    if images.dataset.bag_by:
        model = fit_bag_model(problems[0], run.encoders[0], *given, **options)
        model = model.with_facts(bag_by=images.dataset.bag_by)
    else:
        model = run.learner.fit(problems, run.encoders, *given, **options)
    return _described(model, run, problems[0])


def _fine_tuned(run: Run, folder: Path) -> Model | None:
    """A fit for each fold would multiply a long run, so one fold is held out, and is not learned from."""
    run = replace(run, images=(images := run.images.set_aside(run.settings.seed)))
    folds = Folds.of(images.targets, images.groups).single()
    head = fine_tune(run, folds, folder)
    if not run.world.leads:
        return None
    tuned = replace(run.encoders[0], backbone=str(folder))
    run, [encodings] = replace(run, encoders=(tuned,), world=DistributedContext(run.world.device)).encoded()
    folds = folds.part(places(run.images.samples, images.samples))
    problem = run.images.problem(encodings)
    result = score_held_out(problem, [head, head], folds, run.settings)
    model = calibrated_model([result], [tuned], images.dataset.classes, folds, run.settings, run.progress)
    model = _described(model, run, problem).with_facts(backbone=BUNDLED)
    return run.learner.postprocessed(model, [encodings], run.images.targets, run.progress, run.settings.patches)


def _described(model: Model, run: Run, problem: Problem) -> Model:
    """With how it was trained on its card. `training` has the settings, and those that followed from the data."""
    settings, images, start = run.settings, run.images, run.start.model if run.start else None
    card = run.learner.card(problem, settings)
    training = settings.model_dump(exclude={"backbone", "description"}) | card["training"]
    training["add"] = [str(absolute(table)) for table in settings.add]  # an audit may run in another folder
    if start:
        training[START_DIGEST] = start.config.weights_sha256
        corrections = start.config.corrections + (ONLY_MUTES_KEPT,) * has_image_corrections(start.config)
        model = with_leak_caution(model, start, images.samples, run.progress).with_facts(corrections=corrections)
    seen = SeenImages.of(images.samples, images.reserved, start.seen if start else None)
    return replace(model, seen=seen, marks=MarkSet.of(images.samples + images.reserved, model.classes)).with_facts(
        marks=str(MarkSet.of(images.samples, model.classes)) or "none",
        method=card["method"],
        description=settings.description,
        maps=card["maps"],
        normal_class=images.normal.name if images.normal else "",
        image_side=run.image_side,
        choices=run.choices + model.config.choices,
        data=describe_training(images.dataset, len(images.samples)),
        training=training,
    )
