"""Find the examples whose answer negative evidence changes, for each shipped model: python tools/build_badges.py"""

import json

from wsl_viz.evidence.captions import unopposed_answer
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import BADGES, EXAMPLES, example_photo
from wsl_viz.models.catalog import list_models
from wsl_viz.models.store import load_model


def badges_of(name: str) -> dict[str, list[str]]:
    """Under the setting that Explore opens the model on."""
    model = load_model(name)
    seen = explain_photos(model, [example_photo(example) for example in EXAMPLES])
    answers = (unopposed_answer(evidence.pooled_by(model.config.opening or evidence.pooling)) for evidence in seen)
    return {example: answer for example, answer in zip(EXAMPLES, answers, strict=True) if answer is not None}


if __name__ == "__main__":
    found = {entry.name: badges_of(entry.name) for entry in list_models() if entry.shipped}
    BADGES.write_text(json.dumps(found, indent=2) + "\n", encoding="utf-8")
