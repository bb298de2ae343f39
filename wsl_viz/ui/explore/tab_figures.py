"""Each of the viewer's tabs as a printed figure."""

import numpy as np
import torch
from matplotlib.figure import Figure

from wsl_viz.colours import class_colour, paint_heat, paint_mask
from wsl_viz.evidence.captions import change_note, equation, map_note
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.figures.figure import draw_figure
from wsl_viz.figures.layout import by_sign, colour_limit
from wsl_viz.figures.panels import Panel, draw_panels
from wsl_viz.pooling.functional import pool
from wsl_viz.viewer.modes import unusual
from wsl_viz.viewer.view import ViewState

SIDE = 1280


def tab_figure(view_state: ViewState) -> Figure:
    view, shown = view_state.view, view_state.shown
    if view.tab == "evidence" or (view.tab == "whatif" and not view_state.trial):
        return draw_figure(shown, view.label, view_state.segmentation(), SIDE)
    tabs = {"novelty": _novelty, "modalities": _modalities, "mask": _mask, "compare": _comparison, "whatif": _trial}
    panels = tabs[view.tab](view_state)
    subject = {"mask": "Mask", "novelty": "Unusual regions"}.get(view.tab, shown.model.classes[view.label])
    notes = [change_note(shown), *(map_note(one) for one in (shown, view_state.rival) if one)]
    return draw_panels(f"{subject}  ({shown.model.name}; {shown.pooling})", panels, " ".join(notes).strip())


def _novelty(view_state: ViewState) -> list[Panel]:
    evidence, image = view_state.evidence, view_state.evidence.photo.within(SIDE)
    values = unusual(evidence)
    assert values is not None
    heat = evidence.grid.upsample(values / np.abs(values).max(), *image.size)
    return [
        Panel(paint_heat(image, heat, view_state.view.opacity), "Orange is unlike every normal region seen in training")
    ]


def _modalities(view_state: ViewState) -> list[Panel]:
    view, evidence = view_state.view, view_state.view.pooled(view_state.evidence)
    image, class_map = evidence.photo.within(SIDE), evidence.class_maps[view.label]
    shares = evidence.assignments(view.label, view.maps)[-1].reshape(-1, *class_map.shape)
    leaders = np.argmax([evidence.grid.upsample(share, *image.size) for share in shares], axis=0)
    floor = 0 if class_map.max() > 0 else class_map.min()
    there = evidence.grid.upsample(class_map - floor, *image.size) > 0.2 * (class_map.max() - floor)
    parts = np.where(there & ~np.isin(leaders, view.off), leaders + 1, 0)
    key = {f"part {m + 1}": class_colour(m) for m in range(view.maps) if m not in view.off}
    return [Panel(paint_mask(image, parts), f"M = {view.maps}", equation(view_state.shown, view.label), key=key)]


def _mask(view_state: ViewState) -> list[Panel]:
    segmentation, evidence = view_state.segmentation(), view_state.shown
    image, labels = evidence.photo.within(SIDE), np.zeros(256, dtype=int)
    for value, name in segmentation.found.items():
        labels[value] = evidence.model.label(name) + 1
    boxes = [one.box for one in segmentation.objects if view_state.view.objects]
    key = {name: class_colour(evidence.model.label(name)) for name in segmentation.found.values()}
    painted = paint_mask(image, labels[segmentation.bounded])
    marks = {"white": np.multiply(boxes, image.width / evidence.photo.width)}
    return [Panel(painted, segmentation.level if key else "No class is present", boxes=marks, key=key)]


def _comparison(view_state: ViewState) -> list[Panel]:
    view, shown, rival = view_state.view, view_state.shown, view_state.rival
    name = shown.model.classes[view.label]
    if rival:
        label = rival.model.label(name) if name in rival.model.classes else rival.ranking[0]
        sides = [(shown.model.name, shown, view.label), (f"{rival.model.name} ({rival[label].name})", rival, label)]
    elif view.compare == "setting":
        other = shown.pooled_by(view.pinned or view_state.evidence.pooling)
        sides = [(str(one.pooling), one, view.label) for one in (shown, other)]
    else:
        others = (label for label in shown.ranking if label != view.label)
        versus = next(others, view.label) if view.versus is None else view.versus
        sides = [(shown.model.classes[label], shown, label) for label in (view.label, versus)]
    limits, image = [colour_limit(one.class_maps) for _, one, _ in sides], shown.photo.within(SIDE // 2)
    by_setting = view.compare == "setting"
    units = limits if rival else [1.0, 1.0]  # two models' scores share no scale
    left, right = (
        one.grid.upsample(_contributions(one, label) if by_setting else one.class_maps[label], *image.size) / unit
        for (_, one, label), unit in zip(sides, units, strict=True)
    )
    largest = max(float(np.abs(left - right).max()), 1e-9 if by_setting else limits[0] / units[0])
    title = "Difference in what counts" if by_setting else "Difference"
    difference = Panel(
        paint_heat(image, (left - right) / largest, view.opacity), title, f"left − right, ±{largest:.2f}"
    )
    if rival:
        sides = [(f"{title}: {one[label].probability:.0%}", one, label) for title, one, label in sides]
    return [*(_evidence(*side, limit, view.opacity) for side, limit in zip(sides, limits, strict=True)), difference]


def _trial(view_state: ViewState) -> list[Panel]:
    view, trial = view_state.view, view_state.trial
    assert trial is not None
    before = "Before the last edit" if trial.edits[1:] else "Before"
    steps = {before: trial.before, "After": trial.after, "The same area, at random": trial.control}
    limit = colour_limit(view_state.evidence.class_maps)
    return [_evidence(title, view.pooled(one), view.label, limit, view.opacity) for title, one in steps.items() if one]


def _evidence(title: str, evidence: Evidence, label: int, limit: float, opacity: float) -> Panel:
    image = evidence.photo.within(SIDE // 2)
    grid, counted = evidence.grid.over(*image.size), np.concatenate(evidence.regions(label))
    boxes = {colour: grid.boxes(some) for colour, some in by_sign(evidence.class_maps[label], counted).items()}
    painted = paint_heat(image, grid.upsample(evidence.class_maps[label] / limit, *image.size), opacity)
    return Panel(painted, title, equation(evidence, label), boxes)


def _contributions(evidence: Evidence, label: int) -> np.ndarray:
    """What each region adds to the score: its own score times the pooling's gradient."""
    scores = torch.tensor(evidence.class_maps[label], requires_grad=True)
    with torch.enable_grad():
        [weights] = torch.autograd.grad(pool(scores.flatten(), evidence.pooling), scores)
    return weights.numpy() * evidence.class_maps[label]
