"""Which examples have an answer that negative evidence changes, under the model that each would open with.

The shipped models' are stored. Another model reads the examples one at a time, once its first evidence is on screen.
"""

import json
from concurrent.futures import Future
from functools import cache
from weakref import WeakKeyDictionary

from wsl_viz.evidence.explain import explain_photos
from wsl_viz.evidence.wording import unopposed_answer
from wsl_viz.examples import BADGES, EXAMPLES, example_photo
from wsl_viz.models.model import Model
from wsl_viz.ui.explore.session import Explorer
from wsl_viz.ui.turns import queue
from wsl_viz.viewer.payload import Payload

Answer = list[str] | None

_read: WeakKeyDictionary[Model, dict[str, Future[Answer]]] = WeakKeyDictionary()


def badges(state: Explorer, model: Model) -> Payload:
    """`turns` has each badged example's answer without h-. While `badging`, more may come. `model` is on screen."""
    answers, readings = {}, _read.setdefault(model, {})
    waiting = False
    for example in EXAMPLES:
        if (name := state.model_for(example)) in _stored():
            answers[example] = _stored()[name].get(example)
        elif name == model.name and model.folder and not waiting:
            if state.seen and example not in readings:
                readings[example] = queue.submit(_answer, model, example)
            waiting = example not in readings or not readings[example].done()
            answers[example] = None if waiting or readings[example].exception() else readings[example].result()
    return {"turns": {name: answer for name, answer in answers.items() if answer is not None}, "badging": waiting}


def _answer(model: Model, example: str) -> Answer:
    return unopposed_answer(explain_photos(model.tiled("off"), [example_photo(example)])[0])


@cache
def _stored() -> dict[str, dict[str, list[str]]]:
    return json.loads(BADGES.read_text(encoding="utf-8"))
