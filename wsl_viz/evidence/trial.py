"""What an edit does to the evidence, beside what chance would do."""

from collections.abc import Callable
from dataclasses import dataclass

from wsl_viz.data.images import Photo
from wsl_viz.evidence.edits import Edit, Erase, apply_edits, at_random
from wsl_viz.evidence.evidence import Evidence


@dataclass(frozen=True)
class Trial:
    """The last of `edits`. `after` and `control` each differ from `before` by one edit, so they can be compared."""

    edits: tuple[Edit, ...]
    before: Evidence
    after: Evidence
    control: Evidence | None  # for an erasure: the same shape erased at a random place


def try_edits(
    evidence: Evidence, edits: tuple[Edit, ...], run: Callable[[Photo], Evidence], donor: Callable[[str], Photo]
) -> Trial:
    def edited(*made: Edit) -> Evidence:
        return run(apply_edits(evidence.photo, made, evidence.grid, donor)) if made else evidence

    *earlier, last = edits
    before, after = edited(*earlier), edited(*edits)
    if not isinstance(last, Erase):
        return Trial(edits, before, after, None)
    blank = [region for one in earlier if isinstance(one, Erase) and one.grid == last.grid for region in one.regions]
    return Trial(edits, before, after, edited(*earlier, at_random(last, evidence.grid, len(edits), blank)))
