"""What Evaluate opens on until the user has a model: the audit's example, scored in this process."""

from dataclasses import replace

import streamlit as st

from wsl_viz.auditing.example import example_subject
from wsl_viz.data.beetles import BEETLES
from wsl_viz.evaluation.evaluate import evaluate
from wsl_viz.evaluation.report import Report
from wsl_viz.models.model import Model
from wsl_viz.ui.bar import Bar
from wsl_viz.ui.turns import in_turn, queue

EXAMPLE = "Example: beetles"  # no stored model can have a colon in its name
STORIES = {
    "val": "Here the beetles sit on the same grounds as in training. Try the split **test**, where they are swapped.",
    "test": "Here spotted beetles sit on sand and striped ones on grass, unlike in training. **Audit** shows why that "
    "fools it, and mends it.",
}


def example_model() -> Model:
    bar = Bar()
    model = example_subject(bar).model
    bar.slot.empty()
    return model


def example_report(split: str) -> Report:
    reports = st.session_state.setdefault("example-reports", {})
    if split not in reports:
        scoring = queue.submit(evaluate, BEETLES, example_model(), split=split)
        reports[split] = replace(in_turn(scoring, "Scoring the example…"), model=EXAMPLE)
    return reports[split]
