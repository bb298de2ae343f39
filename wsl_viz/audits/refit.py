"""Refitting a model under corrections. They become targets and terms of the training objective."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from wsl_viz.audits.corrections import Correction, Mute, Paint, Relabel, appended
from wsl_viz.audits.images import AuditImages
from wsl_viz.audits.inputs import AuditInputs
from wsl_viz.audits.predictions import model_targets
from wsl_viz.data.contact_sheet import Picture
from wsl_viz.data.files import folded, some
from wsl_viz.data.mark_set import MarkedImage, MarkSet
from wsl_viz.data.marks import BACKGROUND_NAME
from wsl_viz.errors import WslVizError
from wsl_viz.evaluation.class_map import match_classes
from wsl_viz.linear import Standardiser
from wsl_viz.models.head import Head
from wsl_viz.models.model import Model
from wsl_viz.models.prediction import Fusion
from wsl_viz.models.terms import Competition, MemoryBank, MutedConcepts, NegativePrompts
from wsl_viz.progress import SILENT, Progress
from wsl_viz.training import objective
from wsl_viz.training.anomaly.normal_class import FEWEST_NORMAL
from wsl_viz.training.anomaly.thresholds import THRESHOLD_CHOICE
from wsl_viz.training.bag_fit import fit_bag_model
from wsl_viz.training.folds import find_groups
from wsl_viz.training.learners import learner_for
from wsl_viz.training.mark_terms import with_mark_term
from wsl_viz.training.settings import train_settings
from wsl_viz.training.supervision import marked_encodings
from wsl_viz.training.warm_start import WarmStart, start_of, with_leak_caution

TRACE = 20.0  # how much more a muted concept's measured trace counts than its own regions
MUTED_REGIONS = 96  # of each concept
ANCHOR = 0.02
ANCHORED = "anchored"  # in a config's `training`: a refit stayed near weights that other images had taught
REFITTED = "scores", "interval", "scored_on", "baseline", "groups", "suspects", "cautions"  # fields of the config
# The smoothest maps are those of what the whole image shares, such as the traces of a muted background.
MUTED_PRIORS = objective.Priors(ridge=0.1, smoothness=0.05)


def refit(inputs: AuditInputs, corrections: Sequence[Correction], progress: Progress = SILENT) -> Model:
    """Refit the original model, so that the result does not depend on the order of the corrections.

    A multi-label model keeps its weights for classes that the images lack. A single-label model drops those classes.
    """
    corrections = appended(inputs.earlier_corrections, *corrections)
    images, clusters = inputs.images.corrected(corrections), inputs.clusters
    muted = sorted({one.concept for one in corrections if isinstance(one, Mute)})
    if unknown := [concept for concept in muted if concept not in clusters.ids]:
        raise WslVizError(f"There is no concept {unknown[0]}: this audit's are numbered 1 to {len(clusters.ids)}.")
    if len(muted) == len(clusters.ids):
        raise WslVizError("If every concept were ignored, nothing would be left to learn from.")
    model = without_overruled_marks(_without_absent_rivals(inputs.model, images), images, corrections)
    model = replace(model, heads=tuple(clusters.muting(head, muted) for head in model.heads), folder=None)
    learned, labels, targets = _training_set(model, images)
    first, classes = model.heads[0], [model.classes[label] for label in labels]
    detector, anchored, problems = first.term(MemoryBank) is not None, is_anchored(inputs), []
    warm = WarmStart.of(name, tuple(classes)) if not anchored and (name := start_of(model.config)) else None
    places = {images.files[image]: place for place, image in enumerate(learned)}
    for scale, whole in enumerate(model.heads):
        head = whole.only(labels).without(MemoryBank).without(Competition)
        blank = ((muting := head.term(MutedConcepts)) or clusters).blank
        terms: list[objective.LossTerm] = [
            objective.Marks(
                _painted(inputs, one, scale), _column(one, classes, targets), one.shows, blank, places.get(one.file)
            )
            for one in corrections
            if isinstance(one, Paint)
        ]
        if muting:
            terms.append(_mute_term(inputs, muting, muted))
        if anchored:
            stiffness = ANCHOR * Standardiser.of(clusters.sample).scale ** 2 / len(labels)
            terms.append(objective.Anchor(head.weight.mean(dim=1), stiffness))
        priors, start = MUTED_PRIORS if muting else objective.Priors(), head if anchored else None
        encodings = marked_encodings(inputs.scales[scale].part(learned), model.marks, classes)
        problem = objective.Problem(encodings, targets, model.task, tuple(terms), priors, start, head.terms)
        if warm:  # the head's own "not" words were scaled by its calibration, so only its muted concepts are taken
            problem = replace(warm.applied_to(problem), head_terms=warm.head.with_terms(muting).terms)
        problems.append(with_mark_term(problem, encodings))
    trained = model.config.training if images.familiar else {}
    groups = find_groups(inputs.scales[0].part(learned), trained.get("group_by"), images.dataset.root)
    options = {"pooling": first.pooling, "maps": first.weight.shape[1], "pool_first": first.pool_first}
    if trained.get("loss") == "one-vs-all":
        options["loss"] = "one-vs-all"
    if first.pooling.beta and not anchored:  # calibration has divided the head's own beta by its gain
        options["beta"] = train_settings(pooling=trained.get("pooling"), beta=trained.get("beta")).chosen_pooling().beta
    settings = train_settings(false_alarms=model.config.anomaly.false_alarms, **options)
    if images.dataset.bag_by:
        fitted = fit_bag_model(problems[0], model.encoders[0], classes, groups, settings, progress)
    else:
        fitted = learner_for(model.task, detector).fit(problems, model.encoders, classes, groups, settings, progress)
    if warm or anchored or model.config.training.get("fine_tune"):
        fitted = with_leak_caution(fitted, warm.model if warm else inputs.model, encodings.samples, progress)
    if model.config.training.get("solver"):  # which the refit did not use
        model = model.with_facts(method=settings.method)
    return _merged(model, fitted, labels)


def is_anchored(inputs: AuditInputs) -> bool:
    """Whether a refit stays near the model's own weights, because it cannot repeat the training that gave them.

    Otherwise it does not use them, since they have seen the images that each fold holds out.
    """
    config = inputs.model.config
    lost_start = config.training.get("start") and not start_of(config)
    return not inputs.head.term(MemoryBank) and bool(
        not inputs.images.familiar or config.training.get(ANCHORED) or lost_start
    )


def _without_absent_rivals(model: Model, images: AuditImages) -> Model:
    """Drop a single-label model's classes that the data lacks. A softmax would lower their scores without limit."""
    dataset = images.dataset
    if model.task.exclusive and dataset.multi_label:
        raise WslVizError(
            f"{model.name} is single-label, so it cannot be refitted to {dataset.name}, which is multi-label."
        )
    known = sorted(match_classes(dataset, model).columns.values())
    if not model.task.exclusive or len(known) == len(model.classes):
        return model
    if len(known) < 2 or model.fusion is not None:
        raise WslVizError(
            f"{model.name} chooses among {len(model.classes):,} classes and {dataset.name} has only {len(known):,} of "
            "them, so it cannot be refitted to that data."
        )
    model = model.with_facts(classes=tuple(model.classes[label] for label in known))
    heads, after = (tuple(one.only(known) for one in part) for part in (model.heads, model.postprocessing))
    return replace(model, heads=heads, postprocessing=after)  # type: ignore[arg-type]


def without_overruled_marks(model: Model, images: AuditImages, corrections: Sequence[Correction]) -> Model:
    """Drop the marks of the classes that an image was relabelled as lacking."""
    marked = dict(model.marks.images)
    for one in corrections:
        if isinstance(one, Relabel) and (digest := images.samples[images.index(one.file)].digest) in marked:
            shown, image = {BACKGROUND_NAME, *map(folded, one.names)}, marked.pop(digest)
            if kept := tuple(mark for mark in image.marks if folded(mark.name) in shown):
                marked[digest] = MarkedImage(file=image.file, marks=kept)
    return replace(model, marks=MarkSet(images=marked))


def _training_set(model: Model, images: AuditImages) -> tuple[list[int], list[int], np.ndarray]:
    """The images that the model can learn from, the classes that it can learn, and their targets."""
    matching, finding, data = match_classes(images.dataset, model), model.config.finding, images.dataset.name
    negatives = not (model.task.exclusive or finding)  # images of classes that it lacks count against all its own
    learned = [image for image in images.learned if negatives or matching.scorable(images.samples[image])]
    targets = model_targets(model, images)[learned]
    labels = np.flatnonzero((targets > 0).any(axis=0) | model.task.exclusive | bool(finding and finding.one_class))
    targets = targets[:, labels]
    if finding and (len(labels) < len(model.classes) or (~targets.any(axis=1)).sum() < FEWEST_NORMAL):
        raise WslVizError(
            f"{model.name} has one threshold for all that it finds, so a refit needs normal images and images of each "
            f"of its classes, and {data} lacks some."
        )
    kept = np.setdiff1d(range(len(model.classes)), labels).tolist()
    if model.fusion and model.fusion.by_scale[kept][..., labels.tolist()].any():  # their scores would shift
        raise WslVizError(
            f"{model.name} scores each class from the scores of all its classes at several scales, so a refit needs "
            f"images of every class, and {data} lacks these: {some([model.classes[label] for label in kept])}."
        )
    if not finding and (not targets.size or (targets == targets[0]).all()):
        raise WslVizError(f"Every image of {data} that the model could learn from has the same labels.")
    return learned, labels.tolist(), targets


def _column(paint: Paint, classes: list[str], targets: np.ndarray) -> int:
    """The painted class's column of `targets`. As in `match_classes`, the data may spell it in another case."""
    columns = {name.casefold(): column for column, name in enumerate(classes)}
    column = classes.index(paint.name) if paint.name in classes else columns.get(paint.name.casefold())
    if column is None or not targets.any():
        raise WslVizError(f"{paint.name!r} cannot be painted: the model does not learn that class from this data.")
    return column


def _painted(inputs: AuditInputs, paint: Paint, scale: int) -> Tensor:
    """The features [R, D] at one scale of regions that were painted at the default one."""
    image = inputs.images.index(paint.file)
    (grid, shown), encoding = Picture.of(inputs.encodings[image].layout), inputs.scales[scale][image]
    if not 0 <= min(paint.regions) <= max(paint.regions) < grid.regions:
        raise WslVizError(f"{paint.file}: its regions are numbered 0 to {grid.regions - 1}.")
    if inputs.images.samples[image].members:  # painted on its contact sheet
        if (regions := shown[list(paint.regions)]).max() < 0:
            raise WslVizError(f"{paint.file}: the painted regions are outside all of the bag's images.")
        return encoding.features[regions[regions >= 0]].float()
    return encoding.features.flatten(0, 1)[encoding.grid.region_at(grid.centres(np.array(paint.regions)))].float()


def _mute_term(inputs: AuditInputs, muting: MutedConcepts, muted: list[int]) -> objective.Mute:
    """The penalty that makes muted regions, and their traces elsewhere, score like an average region."""
    aside = inputs.clusters.sample[muting.covers(inputs.clusters.sample)]
    ids = inputs.clusters.assign(aside)[0]
    groups = [aside[ids == concept] for concept in ids.unique()]
    groups = [group[:: -(-len(group) // MUTED_REGIONS)] - muting.blank for group in groups]
    rows = [group / (len(group) * len(groups)) ** 0.5 for group in groups]
    traces = [trace * (TRACE / max(1, len(trace))) ** 0.5 for trace in map(inputs.trace, muted)]
    return objective.Mute(torch.cat([aside[:0], *rows, *traces]))


def _merged(model: Model, fitted: Model, labels: list[int]) -> Model:
    """Put the refitted classes `labels`, and their validation scores, into `model`."""
    if len(labels) == len(model.classes):
        model = replace(model, heads=fitted.heads, fusion=fitted.fusion)
    else:
        heads = tuple(map(partial(_with_rows, labels), model.heads, fitted.heads))
        fusion = model.fusion and fitted.fusion and _with_fused_rows(labels, model.fusion, fitted.fusion)
        model = replace(model, heads=heads, fusion=fusion)
    # Calibration changes the beta of a smooth pooling.
    pairs = zip(model.config.scales, model.heads, strict=True)
    scales = tuple(scale.model_copy(update={"pooling": head.pooling}) for scale, head in pairs)
    kept = tuple(one for one in model.config.choices if not one.startswith(THRESHOLD_CHOICE))
    names = REFITTED + ("threshold", "finding") * model.task.small_things
    refitted = {one: getattr(fitted.config, one) for one in names}
    return model.with_facts(scales=scales, choices=kept + fitted.config.choices, **refitted)


def _with_fused_rows(labels: list[int], fusion: Fusion, fitted: Fusion) -> Fusion:
    """The refitted classes are fused from one another's scores alone, as they were when they were scored."""
    rows = torch.tensor(labels)
    weight = torch.zeros_like(fusion.by_scale[rows]).index_copy(2, rows, fitted.by_scale).flatten(1)
    return Fusion(fusion.weight.index_copy(0, rows, weight), fusion.bias.index_copy(0, rows, fitted.bias))


def _with_rows(labels: list[int], head: Head, fitted: Head) -> Head:
    """All classes share the pooling, so it stays as it is: another beta would shift the other classes' scores."""
    rows = torch.tensor(labels)
    if (prompts := head.term(NegativePrompts)) and (scaled := fitted.term(NegativePrompts)):
        head = head.with_terms(replace(prompts, cost=prompts.cost.index_copy(0, rows, scaled.cost)))
    weight, bias = head.weight.index_copy(0, rows, fitted.weight), head.bias.index_copy(0, rows, fitted.bias)
    return replace(head, weight=weight, bias=bias)
