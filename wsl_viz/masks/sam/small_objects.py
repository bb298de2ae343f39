"""Small things, which the map has told apart already: SAM redraws each one, in a window of its own surroundings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wsl_viz.encoders.sam import Sam
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.masks.objects import FoundObject, innermost, reshaped
from wsl_viz.masks.sam.predictor import Window, ask
from wsl_viz.masks.sam.prompts import box_prompt, negative_points
from wsl_viz.progress import Progress

AGREEMENT = 0.35  # the least IoU of an answer with the outline that it replaces; chosen on aircraft train
AT_ONCE = 32  # prompts, which bounds the memory of their answers


def thing_objects(sam: Sam, evidence: Evidence, things: Sequence[FoundObject], progress: Progress) -> list[FoundObject]:
    """The same objects in the same order, with the same scores. No two share a pixel."""
    canvas, redrawn = things[0].canvas, list(things)
    against = {name: negative_points(evidence, name, canvas) for name in {one.name for one in things}}
    owners, by_window = np.zeros(canvas[::-1], dtype=np.int32), defaultdict(list)
    for number, one in enumerate(things, 1):
        owners[one.place][one.patch] = number
        by_window[Window.around(one.corner, one.patch.shape, canvas)].append(number)
    for done, (window, numbers) in enumerate(by_window.items()):
        progress.step("Outlining with SAM", done, len(by_window))
        near = {name: points[window.holds(points)] for name, points in against.items()}
        for batch in (numbers[start : start + AT_ONCE] for start in range(0, len(numbers), AT_ONCE)):
            asked = [things[number - 1] for number in batch]
            prompts = [box_prompt(one, innermost(one.patch) + one.corner, near[one.name]) for one in asked]
            for number, one, answers, qualities in zip(
                batch, asked, *ask(sam, evidence.photo, window, prompts), strict=True
            ):
                seen = owners[window.place]
                mine = seen == number
                outlines = [(window.enlarged(answer) > 0) & (mine | (seen == 0)) for answer in answers]
                overlaps = np.array([(outline & mine).sum() / (outline | mine).sum() for outline in outlines])
                if overlaps.max() >= AGREEMENT:
                    best = outlines[np.where(overlaps >= AGREEMENT, qualities, -1).argmax()]
                    seen[mine], seen[best] = 0, number
                    redrawn[number - 1] = reshaped(one, best, window.corner)
    progress.step("Outlining with SAM", len(by_window), len(by_window))
    return redrawn
