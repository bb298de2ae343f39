"""Choosing the size and k from the data, by the labels of held-out images, and saying why."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from wsl_viz.data.images import opened
from wsl_viz.data.splits import Samples
from wsl_viz.encoders.cache import cache_limit
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.stored import StoredEncodings
from wsl_viz.errors import WslVizError
from wsl_viz.metrics import headline
from wsl_viz.models.card import SCORE_TITLES
from wsl_viz.progress import SILENT
from wsl_viz.training.finding.finder import POOLING, Finder, finding
from wsl_viz.training.finding.normal_regions import FOLDS, folds_of
from wsl_viz.training.fit import fitting
from wsl_viz.training.problem import Problem
from wsl_viz.training.run import Run
from wsl_viz.training.settings import SIZE, TrainSettings

SMALL = 224  # what backbones were trained on, so a smaller image may gain from being enlarged
TILE, LARGEST_WHOLE, LARGEST_TILED = 448, 640, 2688  # sides as the backbone sees them
MEASURED, SAMPLE, FEWEST_SAMPLED = 64, 120, 32  # images
SOLVED = 97.0  # a held-out figure that leaves too little to gain
MARGIN = 2.0  # by which another setting must beat the usual one, since a sample's figures are noisy
SMALLEST_OBJECT = 2.0  # regions across: finer things are missed, or run into each other
SHARES, COUNTS = ("1%", "20%"), (1, 10, 30)  # the other values of k, without normal images and with

Option = TypeVar("Option")


def image_sides(samples: Samples) -> list[float]:
    """For some of the images, the side of a square as large."""
    sides = []
    for sample in samples[:: math.ceil(len(samples) / MEASURED)]:
        with suppress(WslVizError), opened(sample.path, sample.path.name) as image:
            sides.append(math.sqrt(image.width * image.height))
    return sides or [SIZE]


def with_size(run: Run) -> Run:
    """The run with the size of its images noted and, unless one was asked for, its encoder's chosen."""
    sides, settings = image_sides(run.images.training), run.settings
    run = replace(run, image_side=round(float(np.median(sides))))
    settled = settings.sizes or settings.solver or settings.fine_tune or settings.start
    if settled or run.encoders[0].load().network.fixed_shape:
        return run
    encoder, why = _for_small_things(run, sides) if run.finds and settings.keep_aspect else _for_subjects(run)
    seen = "in tiles at" if encoder.tile else "at"
    size = f"{encoder.zoom:.0%} of their size" if encoder.zoom else f"{encoder.size} px"
    choice = f"Images of about {run.image_side:,} px are read {seen} {size}: {why}."
    return replace(run, encoders=(encoder,)).noting(choice)


def with_share(run: Run, problem: Problem) -> Run:
    """The run with k chosen, given all its images at the first scale. Each value is fitted to a sample."""
    settings = run.settings
    if not settings.leaves_k_open or settings.asks_for_descent or not _can_hold_out(run):
        return run
    usual, sample = settings.chosen_pooling().k_plus, problem.part(_sample(run, 2 * SAMPLE))
    name, figure = _held_out(sample, settings)
    figures, options = {usual: figure}, {usual: settings}
    for share in SHARES if figure < SOLVED else ():
        options[share] = settings.model_copy(update={"k_plus": share, "k_minus": share})
        figures[share] = _held_out(sample, options[share])[1]
    chosen = _best(figures)
    why = _compared(name, {f"k = {share}": value for share, value in figures.items()})
    return replace(run, settings=options[chosen]).noting(f"k is {chosen} of the regions: {why}.")


def with_count(run: Run, finder: Finder) -> tuple[Run, Finder]:
    """The run and its finder with k chosen, by pooling the held-out maps in each way."""
    usual = finder.head.pooling
    if not run.settings.leaves_k_open:
        return run, finder
    if finder.auroc is None:
        return run.noting(f"k is {usual.k_plus} regions, the usual count: no labels can say otherwise."), finder
    finders = {k: finder.pooled_by(replace(usual, k_plus=k, k_minus=k)) for k in (usual.k_plus, *COUNTS)}
    figures = {k: one.auroc or 0 for k, one in finders.items()}
    chosen, why = _best(figures), _compared("auroc", {f"k = {k}": value for k, value in figures.items()})
    return run.noting(f"k is {chosen}: {why}."), finders[chosen]


def _for_subjects(run: Run) -> tuple[Encoder, str]:
    """Start at the usual size, or a small image's own, and go up while that may help: to SMALL, or to their own."""
    first, side = run.encoders[0], run.image_side or SIZE
    usable, sample = first.load().network.usable_size, _sample(run, SAMPLE)
    sizes = [usable(SIZE if 1.4 * side >= SIZE else max(side, SMALL // 2))]
    while (larger := usable(min(2 * sizes[-1], max(side, SMALL), 2 * SIZE))) >= 1.3 * sizes[-1]:
        sizes.append(larger)
    if len(sizes) == 1:
        return replace(first, size=sizes[0]), "that keeps nearly all their detail, and a larger size would add none"
    if not _can_hold_out(run):
        return replace(first, size=max(sizes[0], usable(SMALL))), "there are too few to compare sizes on"
    figures = {}
    for size in sizes:
        name, figures[size] = _held_out(_encoded(run, replace(first, size=size), sample), run.settings)
        if figures[size] >= SOLVED:
            break
    # Enlarging a small image is cheap, so any gain is worth it.
    chosen = _best(figures, 0 if side < SMALL else MARGIN)
    return replace(first, size=chosen), _compared(name, {f"{size} px": value for size, value in figures.items()})


def _for_small_things(run: Run, sides: list[float]) -> tuple[Encoder, str]:
    """A thing's size in pixels is kept from image to image. Detail is given up only where labels show it is safe."""
    encoders = list(_zooms(run, sides))
    if run.images.normal and run.images.normal.alone:
        # Of the sizes that cost no more than a few tiles, the finest.
        affordable = [one for one in encoders if (one.zoom or 1) * np.median(sides) <= 2.5 * TILE]
        return affordable[-1], "with normal images alone, no labels can say how much detail is needed"
    if not _can_hold_out(run):
        return encoders[-1], "there are too few to compare sizes on"
    if len(encoders) == 1:
        return encoders[0], "that keeps their detail, and a larger size would add none"
    tiles, figures = ((encoders[-1].zoom or 1) * np.median(sides) / TILE) ** 2, {}
    sample = _sample(run, round(np.clip(SAMPLE / tiles, FEWEST_SAMPLED, SAMPLE)))
    for encoder in encoders:
        *_, finder = finding(_encoded(run, encoder, sample), POOLING, SILENT)
        figures[encoder] = finder.auroc or 0
        if figures[encoder] >= SOLVED and finder.object_side >= SMALLEST_OBJECT:
            chosen = encoder
            break
    else:
        chosen = _best(dict(reversed(figures.items())))
    why = _compared("auroc", {f"{one.zoom:.0%}": value for one, value in figures.items()})
    return chosen, why + (", and the finest is kept on a near tie" if chosen != _best(figures, 0) else "")


def _zooms(run: Run, sides: list[float]) -> Iterator[Encoder]:
    """Coarsest first, each twice the last: up to the images' own size, or for small images up to SMALL."""
    first, side, largest = run.encoders[0], float(np.median(sides)), float(np.quantile(sides, 0.95))
    network = first.load().network
    room = cache_limit() / (2.5 * len(run.images.samples) * network.width(first.layers))  # regions an image
    finest = min(max(1.0, SMALL / side), max(TILE, min(LARGEST_TILED, network.stride * room**0.5)) / side)
    zooms = [finest]
    while zooms[0] * side > LARGEST_WHOLE or (zooms[0] > 1.5 and zooms[0] * side > 0.6 * SMALL):
        zooms.insert(0, zooms[0] / 2)
    for zoom in (round(one, 3) for one in zooms):
        if zoom * side <= LARGEST_WHOLE:
            yield replace(
                first, zoom=zoom, size=network.usable_size(round(np.clip(zoom * largest, TILE, LARGEST_WHOLE)))
            )
        else:
            yield replace(first, zoom=zoom, size=TILE, tile=round(TILE / zoom))


def _can_hold_out(run: Run) -> bool:
    """Whether two kinds of image, each a class or nothing, have one in every fold."""
    return sum(len(kind) >= FOLDS for kind in _kinds(run)) >= 2


def _kinds(run: Run) -> list[np.ndarray]:
    targets = run.images.targets[run.images.learned]
    return [np.flatnonzero(column) for column in (*(targets > 0).T, ~targets.any(axis=1))]


def _sample(run: Run, count: int) -> list[int]:
    """About `count` training images, evenly apart within each class, and several of each."""
    kinds = _kinds(run)
    wanted = [max(6, math.ceil(count * len(kind) / sum(map(len, kinds)))) for kind in kinds]
    chosen = [
        kind[np.linspace(0, len(kind) - 1, n).astype(int)] for kind, n in zip(kinds, wanted, strict=True) if len(kind)
    ]
    return np.unique(np.concatenate(chosen)).tolist()


def _encoded(run: Run, encoder: Encoder, sample: list[int]) -> Problem:
    encodings = StoredEncodings(encoder, run.images.samples, run.progress).part(sample)
    failed = encodings.fill()
    problem = Problem(encodings, run.images.targets[sample], run.images.dataset.multi_label)
    return problem.part([place for place in range(len(sample)) if place not in failed])


def _held_out(problem: Problem, settings: TrainSettings) -> tuple[str, float]:
    """The headline figure when each half of the images is scored by a quick fit to the other."""
    quick = TrainSettings(pooling=settings.chosen_pooling(), epochs=2, maps=1)
    halves, scores = folds_of(problem.targets) % 2, np.zeros(problem.targets.shape)
    for kept, held in ((halves == 0, halves == 1), (halves == 1, halves == 0)):
        *_, last = fitting(problem.part(np.flatnonzero(kept).tolist()), quick)
        scores[held] = problem.part(np.flatnonzero(held).tolist()).scores(last.head).numpy()
    return headline(scores, problem.targets, problem.multi_label)


def _best(figures: dict[Option, float], margin: float = MARGIN) -> Option:
    """The first option, unless another beats it by the margin."""
    first, best = next(iter(figures)), max(figures, key=figures.__getitem__)
    return best if figures[best] > figures[first] + margin else first


def _compared(figure: str, values: dict[str, float]) -> str:
    listed = ", ".join(f"{value:.1f} at {option}" for option, value in values.items())
    title = SCORE_TITLES[figure].replace("Acc", "acc")
    return f"held-out {title} was {listed}" + (", which leaves little to gain" if len(values) == 1 else "")
