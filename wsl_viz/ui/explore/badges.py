"""Which examples have an answer that negative evidence changes, under the model that each would open with.

The shipped models' are stored. Another model reads the examples once its first evidence is on screen, and its badges
come with the page's next run: a run for their sake would cancel a download that was just clicked.
"""

import json
from functools import cache
from weakref import WeakKeyDictionary

from wsl_viz.evidence.explain import explain_photos
from wsl_viz.evidence.wording import unopposed_answer
from wsl_viz.examples import BADGES, EXAMPLES, example_photo
from wsl_viz.models.model import Model
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.turns import queue

Badges = dict[str, list[str]]  # each badged example's answer without h-

_found: WeakKeyDictionary[Model, Badges] = WeakKeyDictionary()


def badges(state: Explorer) -> Badges:
    model = state.load(state.model)
    if state.seen and model.folder and model.name not in _stored() and model not in _found:
        _found[model] = {}
        queue.submit(_read, model, list(EXAMPLES))
    known = {model.name: _found.get(model, {})} | _stored()
    return {name: found[name] for name in EXAMPLES if name in (found := known.get(state.model_for(name), {}))}


def _read(model: Model, examples: list[str]) -> None:
    """One at a time, so that a visitor's photo never waits for more than one."""
    name, *rest = examples
    if (answer := unopposed_answer(explain_photos(model.tiled("off"), [example_photo(name)])[0])) is not None:
        _found[model][name] = answer
    if rest:
        queue.submit(_read, model, rest)


@cache
def _stored() -> dict[str, Badges]:
    return json.loads(BADGES.read_text(encoding="utf-8"))
