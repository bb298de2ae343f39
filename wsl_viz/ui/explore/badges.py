"""Which photos have an answer that negative evidence changes, under the model that each would open with.

The shipped models' are stored. Another model reads the examples once its first evidence is on screen, and its badges
come with the page's next run: a run for their sake would cancel a download that was just clicked. An upload gets its
badge once it has been on screen.
"""

import json
from functools import cache
from weakref import WeakKeyDictionary

from wsl_viz.evidence.captions import unopposed_answer
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import BADGES, EXAMPLES, example_photo
from wsl_viz.models.model import Model
from wsl_viz.ui.common.executor import submit
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.explore.session import ExploreState

Badges = dict[str, list[str]]  # each badged photo's answer without h-

_found: WeakKeyDictionary[Model, Badges] = WeakKeyDictionary()


def badges(state: ExploreState, evidence: Evidence) -> Badges:
    return _of_examples(state) | _of_uploads(state, evidence)


def _of_uploads(state: ExploreState, evidence: Evidence) -> Badges:
    def answer() -> list[str] | None:
        return unopposed_answer(evidence.pooled_by(state.opening(evidence)))

    if state.scene_photo not in EXAMPLES:
        state.upload_badges[state.scene_photo] = state.model, memoize(state.memo, "badge", None, answer)
    return {
        photo: badge
        for photo, (model, badge) in state.upload_badges.items()
        if badge is not None and photo in gallery() and model == state.model_for(photo)
    }


def _of_examples(state: ExploreState) -> Badges:
    model = state.load(state.model)
    has_h_minus = any(head.pooling.alpha for head in model.heads)
    if state.seen and model.folder and has_h_minus and model.name not in _stored() and model not in _found:
        _found[model] = {}
        submit(_read, model, list(EXAMPLES))
    known = {model.name: _found.get(model, {})} | _stored()
    return {name: found[name] for name in EXAMPLES if name in (found := known.get(state.model_for(name), {}))}


def _read(model: Model, examples: list[str]) -> None:
    """One at a time, so that a visitor's photo never waits for more than one."""
    name, *rest = examples
    if (answer := unopposed_answer(explain_photos(model.tiled("off"), [example_photo(name)])[0])) is not None:
        _found[model][name] = answer
    if rest:
        submit(_read, model, rest)


@cache
def _stored() -> dict[str, Badges]:
    return json.loads(BADGES.read_text(encoding="utf-8"))
