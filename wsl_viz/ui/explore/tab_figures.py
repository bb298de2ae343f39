"""Each of the viewer's tabs as a printed figure."""

import numpy as np
from matplotlib.figure import Figure

from wsl_viz.colours import class_colour, paint_heat, paint_mask
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.wording import equation, own_answer
from wsl_viz.figures.figure import draw_figure
from wsl_viz.figures.layout import by_sign
from wsl_viz.figures.plates import Plate, draw_plates
from wsl_viz.viewer.sight import Sight
from wsl_viz.viewer.view import unusual

SIDE = 1280


def tab_figure(sight: Sight) -> Figure:
    view, shown = sight.view, sight.shown
    if view.tab == "evidence" or (view.tab == "whatif" and not sight.trial):
        return draw_figure(shown, view.label, sight.segmentation(), SIDE)
    tabs = {"novelty": _novelty, "modalities": _modalities, "mask": _mask, "compare": _comparison, "whatif": _trial}
    plates = tabs[view.tab](sight)
    subject = {"mask": "Mask", "novelty": "Unusual regions"}.get(view.tab, shown.model.classes[view.label])
    notes = [own_answer(one) for one in (shown, sight.rival) if one]
    return draw_plates(f"{subject}  ({shown.model.name}; {shown.pooling})", plates, " ".join(notes))


def _novelty(sight: Sight) -> list[Plate]:
    evidence, image = sight.evidence, sight.evidence.photo.within(SIDE)
    values = unusual(evidence)
    assert values is not None
    heat = evidence.grid.upsample(values / np.abs(values).max(), *image.size)
    return [Plate(paint_heat(image, heat, sight.view.opacity), "Orange is unlike every normal region seen in training")]


def _modalities(sight: Sight) -> list[Plate]:
    view, evidence = sight.view, sight.view.pooled(sight.evidence)
    image, class_map = evidence.photo.within(SIDE), evidence.class_maps[view.label]
    shares = evidence.assignments(view.label, view.maps)[-1].reshape(-1, *class_map.shape)
    leaders = np.argmax([evidence.grid.upsample(share, *image.size) for share in shares], axis=0)
    floor = 0 if class_map.max() > 0 else class_map.min()
    there = evidence.grid.upsample(class_map - floor, *image.size) > 0.2 * (class_map.max() - floor)
    parts = np.where(there & ~np.isin(leaders, view.off), leaders + 1, 0)
    key = {f"modality {m + 1}": class_colour(m) for m in range(view.maps) if m not in view.off}
    return [Plate(paint_mask(image, parts), f"M = {view.maps}", equation(sight.shown, view.label), key=key)]


def _mask(sight: Sight) -> list[Plate]:
    segmentation, evidence = sight.segmentation(), sight.shown
    image, labels = evidence.photo.within(SIDE), np.zeros(256, dtype=int)
    for value, name in segmentation.found.items():
        labels[value] = evidence.model.label(name) + 1
    boxes = [one.box for one in segmentation.objects if sight.view.objects]
    key = {name: class_colour(evidence.model.label(name)) for name in segmentation.found.values()}
    painted = paint_mask(image, labels[segmentation.bounded])
    marks = {"white": np.multiply(boxes, image.width / evidence.photo.width)}
    return [Plate(painted, segmentation.level if key else "No class is present", boxes=marks, key=key)]


def _comparison(sight: Sight) -> list[Plate]:
    view, shown, rival = sight.view, sight.shown, sight.rival
    name = shown.model.classes[view.label]
    if rival:
        label = rival.model.label(name) if name in rival.model.classes else rival.ranking[0]
        sides = [(shown.model.name, shown, view.label), (f"{rival.model.name} ({rival[label].name})", rival, label)]
    elif view.compare == "setting":
        other = shown.pooled_by(view.pinned or sight.evidence.pooling)
        sides = [(str(one.pooling), one, view.label) for one in (shown, other)]
    else:
        others = (label for label in shown.ranking if label != view.label)
        versus = next(others, view.label) if view.versus is None else view.versus
        sides = [(shown.model.classes[label], shown, label) for label in (view.label, versus)]
    limit, image = max(_extent(one) for _, one, _ in sides), shown.photo.within(SIDE // 2)
    by_setting = view.compare == "setting"
    left, right = (
        one.grid.upsample(_contributions(one, label) if by_setting else one.class_maps[label], *image.size)
        for _, one, label in sides
    )
    largest = max(float(np.abs(left - right).max()), 1e-9 if by_setting else limit)
    title = "Difference in what counts" if by_setting else "Difference"
    difference = Plate(
        paint_heat(image, (left - right) / largest, view.opacity), title, f"left − right, ±{largest:.2f}"
    )
    return [*(_evidence(*side, limit, view.opacity) for side in sides), difference]


def _trial(sight: Sight) -> list[Plate]:
    view, trial = sight.view, sight.trial
    assert trial is not None
    steps = {"Before": trial.before, "After": trial.after, "The same area, at random": trial.control}
    limit = _extent(sight.evidence)
    return [_evidence(title, view.pooled(one), view.label, limit, view.opacity) for title, one in steps.items() if one]


def _evidence(title: str, evidence: Evidence, label: int, limit: float, opacity: float) -> Plate:
    image = evidence.photo.within(SIDE // 2)
    grid, counted = evidence.grid.over(*image.size), np.concatenate(evidence.regions(label))
    boxes = {colour: grid.boxes(some) for colour, some in by_sign(evidence.class_maps[label], counted).items()}
    painted = paint_heat(image, grid.upsample(evidence.class_maps[label] / limit, *image.size), opacity)
    return Plate(painted, title, equation(evidence, label), boxes)


def _extent(evidence: Evidence) -> float:
    return float(np.abs(evidence.class_maps).max()) or 1.0


def _contributions(evidence: Evidence, label: int) -> np.ndarray:
    """What each region adds to the score."""
    weights = np.zeros(evidence.grid.regions)
    for regions, weight in zip(evidence.regions(label), (1, evidence.pooling.alpha), strict=True):
        weights[regions] += weight / max(1, len(regions))
    return weights.reshape(evidence.grid.shape) * evidence.class_maps[label]
