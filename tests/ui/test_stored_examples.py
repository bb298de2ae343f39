import numpy as np

from tools.build_examples import beetles_report
from wsl_viz.evaluation.report import load_report
from wsl_viz.examples import CARD_PICTURES, REPORT_MAPS, REPORTS
from wsl_viz.models.catalog import list_models


def test_evaluate_s_stored_example_is_what_its_model_gives():
    (report, maps), stored = beetles_report("test"), load_report(REPORTS / "test")
    # The model is fitted again here, and another processor's rounding moves single scores by up to about 0.2.
    assert stored.paths == report.paths and abs(stored.scores - report.scores).mean() < 0.15
    assert np.corrcoef(np.load(REPORTS / "test" / REPORT_MAPS).ravel(), maps.ravel())[0, 1] > 0.99


def test_each_shipped_model_has_a_picture():
    assert {path.stem for path in CARD_PICTURES.iterdir()} == {entry.name for entry in list_models()}
