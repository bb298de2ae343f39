"""Hyperparameter search: the image size and k, by cross-validation on a sample of the images."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsl_viz.data.images import measure
from wsl_viz.data.splits import spread
from wsl_viz.encoders.cache import cache_limit
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.encoders.feature_store import StoredEncodings
from wsl_viz.encoders.tiles import WHOLE_UP_TO
from wsl_viz.errors import WslVizError
from wsl_viz.limits import MIN_SIZE
from wsl_viz.metrics import shows_a_class
from wsl_viz.models.config import FAR_LARGER
from wsl_viz.training.anomaly.thresholds import object_side
from wsl_viz.training.folds import FOLDS, MARGIN, Folds, best_option, comparison, strata
from wsl_viz.training.memo import memoised
from wsl_viz.training.run import Run
from wsl_viz.training.settings import SIZE, TrainSettings

SMALL = 224  # what backbones were trained on, so a smaller image may gain from being enlarged
TILE, LARGEST_WHOLE, LARGEST_TILED = 448, 640, 2688  # sides as the backbone sees them
MEASURED, SAMPLE, FEWEST_SAMPLED, FEWEST_A_CLASS = 64, 120, 32, 6  # images
LARGEST_COUNTED, REGIONS_A_THING = 1792, 8
SOLVED = 97.0  # a held-out score that leaves too little to gain
SMALLEST_OBJECT = 2.0  # regions across: finer things are missed, or run into each other
TOO_FEW = "there are too few to compare sizes on"
ENLARGED, BAG_REGIONS = 2.5, 1_500_000  # how far a small image of a bag is enlarged, and the regions of all the bags
SHARES = "1%", "20%"  # the values of k that are compared with the usual one
_POOLING_SETTINGS = "pooling", "k_plus", "k_minus", "alpha", "beta"


class Trial(NamedTuple):
    """What cross-validation says of one size or k."""

    headline: dict[str, float]
    object_side: float  # in regions


def size_candidates(run: Run) -> tuple[Run, list[Encoder]]:
    """The run with the size of its images noted, and any encoders to choose from, cheapest first."""
    sides, settings, first = [], run.settings, run.encoders[0]
    for sample in spread(run.images.single_images, MEASURED):
        with suppress(WslVizError):
            shape = measure(sample.path)
            sides.append(math.sqrt(shape.width * shape.height))
    side, largest = np.quantile(sides or [SIZE], [0.5, 0.95]).tolist()
    run, network = replace(run, image_side=round(side)), first.load().network

    def tiling(encoders: Iterable[Encoder]) -> list[Encoder]:
        """A model of small things reads a far larger image in tiles of a training image's size."""
        plain = (
            run.images.normal is None
            or run.images.dataset.bag_by
            or first.region_scale
            or network.window(first.size, first.size)
        )
        return [
            one
            if plain or one.tile
            else replace(one, tile=round(one.size / one.zoom if one.zoom else side), whole_up_to=FAR_LARGER)
            for one in encoders
        ]

    if run.images.dataset.target == "count":
        counters = list(_counting_zooms(run, side))
        return replace(run, encoders=(counters[0],)), [] if settings.sizes or run.images.dataset.bag_by else counters
    if settings.sizes or settings.solver or settings.fine_tune or settings.start or network.fixed_shape:
        return replace(run, encoders=tuple(tiling(run.encoders))), []
    if run.images.dataset.bag_by:
        return _sized_for_bags(run, side), []
    if not (run.detector and settings.keep_aspect):
        # Start at the usual size, or a small image's own, and double it up to SMALL or to the images' own.
        sizes = [network.usable_size(SIZE if 1.4 * side >= SIZE else max(round(side), SMALL // 2))]
        while (larger := network.usable_size(min(2 * sizes[-1], max(round(side), SMALL), 2 * SIZE))) >= 1.3 * sizes[-1]:
            sizes.append(larger)
        return run, tiling(replace(first, size=size) for size in sizes)
    return run, tiling(_zooms(run, side, largest))


def choose_size(run: Run, candidates: list[Encoder]) -> Run:
    if not candidates:
        return run
    if len(candidates) == 1:
        encoder, why = candidates[0], "a larger size would show little more detail"
    else:
        encoder, why = (_choose_zoom if run.detector and candidates[0].zoom else _choose_side)(run, candidates)
    tiled = encoder.tile is not None and encoder.whole_up_to < FAR_LARGER and encoder.tile != run.image_side
    choice = f"Images of about {run.image_side:,} px are read {'in tiles ' * tiled}at {_size(encoder)}"
    return replace(run, encoders=(encoder,)).noting(f"{choice}{' of their size' * bool(encoder.zoom)}: {why}.")


def choose_share(run: Run, encodings: StoredEncodings) -> Run:
    """Choose k, as a share of the regions, unless it is chosen as the model is fitted."""
    settings = run.settings
    if run.images.dataset.bag_by or not run.learner.searches_k:
        return run
    if not settings.leaves_k_open or settings.asks_for_descent or not _can_hold_out(run):
        return run
    usual, sample = settings.chosen_pooling().k_plus, stratified_sample(run, 3 * SAMPLE)
    small, encodings = replace(run, images=run.images.part(sample)), encodings.part(sample)
    figures, options = {usual: _cross_validate(small, encodings, None).headline}, {usual: settings}
    for share in () if _is_solved(figures[usual]) else SHARES:
        options[share] = settings.model_copy(update={"k_plus": share, "k_minus": share})
        figures[share] = _cross_validate(replace(small, settings=options[share]), encodings, None).headline
    why = comparison(figures, "k = {}".format, chosen := best_option(figures))
    return replace(run, settings=options[chosen]).noting(f"k is {chosen} of the regions: {why}.")


def stratified_sample(run: Run, count: int, fewest: int = FEWEST_A_CLASS) -> list[int]:
    """About `count` images, and several of each class. A smaller sample is part of a larger one."""
    kinds, random = _kinds(run), np.random.default_rng(0)
    share = count / sum(map(len, kinds))
    chosen = [random.permutation(kind)[: max(fewest, math.ceil(share * len(kind)))] for kind in kinds]
    return np.unique(np.concatenate(chosen)).tolist()


def encoded_sample(run: Run, encoder: Encoder, sample: list[int]) -> tuple[Run, StoredEncodings]:
    """A run on those images alone, which each process of several encodes for itself."""
    alone = replace(run.world, rank=0, size=1)
    small, [encodings] = replace(run, images=run.images.part(sample), encoders=(encoder,), world=alone).encoded()
    return small, encodings


def _sized_for_bags(run: Run, side: float) -> Run:
    """Bags have many images and few labels, so a search would cost much and tell little."""
    network, count = run.encoders[0].load().network, len(run.images.single_images)
    wanted = min(SIZE, max(side, min(ENLARGED * side, SMALL), MIN_SIZE))
    size = network.usable_size(round(min(wanted, max(0.75 * SMALL, network.stride * math.sqrt(BAG_REGIONS / count)))))
    why = f", since there are {count:,} of them" * (size < 0.9 * wanted)
    choice = f"Images of about {run.image_side:,} px are read at {size} px{why}."
    encoder, blocks = replace(run.encoders[0], size=max(size, MIN_SIZE)), len(network.widths)
    if wanted < SMALL and not encoder.layers:  # a tiny image shows texture more than things, as an earlier layer does
        encoder = replace(encoder, layers=tuple(sorted({round(2 / 3 * blocks), blocks})))
    return replace(run, encoders=(encoder,)).noting(choice)


def _choose_side(run: Run, encoders: list[Encoder]) -> tuple[Encoder, str]:
    """The smallest size, unless it leaves something to gain and a larger one gains it."""
    if not _can_hold_out(run):
        return next((one for one in encoders if one.size >= SMALL), encoders[-1]), TOO_FEW
    # A large size costs several times the usual one, so it is tried on fewer images.
    sample = stratified_sample(run, round(SAMPLE * min(1, 1.5 * (SIZE / encoders[-1].size) ** 2)))
    figures = {}
    for encoder in encoders:
        figures[encoder] = _cross_validate(*encoded_sample(run, encoder, sample)).headline
        if _is_solved(figures[encoder]):
            break
    # Enlarging a small image is cheap, so any gain is worth it. Otherwise it must be more than two images' worth.
    margin = 0 if encoders[-1].size <= SIZE else max(MARGIN, 250 / len(sample))
    chosen = best_option(figures, margin)
    return chosen, comparison(figures, _size, chosen)


def _choose_zoom(run: Run, encoders: list[Encoder]) -> tuple[Encoder, str]:
    """A thing's size in pixels is kept from image to image. Detail is given up only where labels show it is safe."""
    seen = [(one.zoom or 1) * (run.image_side or SIZE) for one in encoders]
    if not run.images.targets.any():
        affordable = [one for one, side in zip(encoders, seen, strict=True) if side <= 2.5 * TILE]
        return affordable[-1], "with normal images alone, no labels can say how much detail is needed"
    if not _can_hold_out(run):
        return encoders[-1], TOO_FEW
    sample = stratified_sample(run, round(np.clip(SAMPLE * (TILE / seen[-1]) ** 2, FEWEST_SAMPLED, SAMPLE)))
    figures = {}
    for encoder in encoders:
        result = _cross_validate(*encoded_sample(run, encoder, sample))
        figures[encoder] = result.headline
        if _is_solved(result.headline) and result.object_side >= SMALLEST_OBJECT:
            return encoder, comparison(figures, _size, encoder)
    chosen = best_option(dict(reversed(figures.items())))
    return chosen, comparison(figures, _size, chosen)


def _zooms(run: Run, side: float, largest: float) -> Iterator[Encoder]:
    """Coarsest first, each twice the last: up to the images' own size, or for small images up to SMALL."""
    first = run.encoders[0]
    network, count = first.load().network, len(run.images.samples) + len(run.images.reserved)
    room = cache_limit() / (2.5 * count * network.width(first.layers))  # regions an image
    zooms = [min(max(1.0, SMALL / side), max(TILE, min(LARGEST_TILED, network.stride * room**0.5)) / side)]
    while zooms[0] * side > LARGEST_WHOLE or (zooms[0] > 1.5 and zooms[0] * side > 0.6 * SMALL):
        zooms.insert(0, zooms[0] / 2)
    for zoom in (round(one, 3) for one in zooms):
        if zoom * side <= LARGEST_WHOLE:
            size = network.usable_size(round(np.clip(zoom * largest, TILE, LARGEST_WHOLE)))
            yield replace(first, zoom=zoom, size=size)
        else:
            yield replace(first, zoom=zoom, size=TILE, tile=round(TILE / zoom))


def _counting_zooms(run: Run, side: float) -> Iterator[Encoder]:
    """Coarsest first. A region covers the same pixels in an image of any size, so that counts add up."""
    first, network = run.encoders[0], run.encoders[0].load().network
    if network.fixed_shape or not first.keep_aspect or network.window(first.size, first.size):
        yield replace(first, tile=round(side))
        return
    things = np.median(np.nansum(run.images.targets, axis=1) / [len(one.images) for one in run.images.samples])
    needed, most = network.stride * math.sqrt(REGIONS_A_THING * things), min(2 * side, LARGEST_COUNTED)
    sides = [first.size if run.settings.sizes else max(SMALL // 2, min(max(needed, TILE), most))]
    while not run.settings.sizes and (larger := min(2 * sides[-1], side, LARGEST_COUNTED)) >= 1.4 * sides[-1]:
        sides.append(larger)
    for seen in sides:
        zoom, tile = round(seen / side, 3), seen if seen <= LARGEST_WHOLE else TILE
        yield replace(first, zoom=zoom, size=math.ceil(WHOLE_UP_TO * tile), tile=round(side * tile / seen))


def _cross_validate(run: Run, encodings: StoredEncodings, rounds: int | None = 2) -> Trial:
    """On the same kind of folds as the final fit. Two rounds are enough to compare sizes, but k needs them all.

    It reads no marks, so a retrain with new marks reuses its result.
    """
    images = run.images
    settings = TrainSettings(**{name: getattr(run.settings, name) for name in _POOLING_SETTINGS})
    groups = replace(images.groups, samples=tuple(replace(sample, marks=()) for sample in images.samples))
    folds = Folds.of(images.targets, groups, run.detector)

    def trial() -> bytes:
        run.progress.step("Comparing image sizes" if rounds else "Choosing k", 0, 0)
        result = run.learner.cross_validate(images.problem(encodings), folds, settings, rounds)
        shown = zip(result.maps, shows_a_class(result.targets), strict=False)
        side = object_side([maps.amax(dim=0).numpy() for maps, shows in shown if shows])
        return json.dumps(Trial(result.headline, side)).encode()

    method = images.task, run.detector, encodings.encoder, settings, rounds
    described = repr((method, [entry.name for entry in encodings.entries]))
    return Trial(*json.loads(memoised(trial, [described, images.targets, folds.numbers])))


def _is_solved(headline: dict[str, float]) -> bool:
    return sum(headline.values()) >= SOLVED


def _size(encoder: Encoder) -> str:
    return f"{encoder.zoom:.0%}" if encoder.zoom else f"{encoder.size} px"


def _can_hold_out(run: Run) -> bool:
    """Whether two kinds of image, each a class or nothing, have several images and more than one group."""
    return sum(len(kind) >= FOLDS and len(set(run.images.groups.ids[kind])) > 1 for kind in _kinds(run)) >= 2


def _kinds(run: Run) -> list[np.ndarray]:
    targets = strata(run.images.targets)
    return [np.flatnonzero(column) for column in (*(targets > 0).T, ~targets.any(axis=1))]
