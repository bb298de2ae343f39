from types import SimpleNamespace

import pytest

from wsl_viz.active.picks import Pick
from wsl_viz.data.dataset import Sample
from wsl_viz.examples import FIRST_EXAMPLE, example_photo
from wsl_viz.progress import SILENT
from wsl_viz.ui.improve import grids
from wsl_viz.ui.improve.state import OpenModel


@pytest.mark.parametrize(("multi_label", "guess"), [(True, "rust;pit"), (False, "rust")])
def test_a_guess_is_a_label_that_the_data_can_take(multi_label, guess, tmp_path, monkeypatch):
    pick = Pick(Sample(tmp_path / "one.png", ()), "one.png", ("rust", "pit"), 0.9, 0.2)
    monkeypatch.setattr(grids, "suggest", lambda *_: [pick])
    model = SimpleNamespace(read=lambda _: example_photo(FIRST_EXAMPLE))
    current = SimpleNamespace(model=model, dataset=SimpleNamespace(multi_label=multi_label))
    _, [tile], _ = grids._picked(current, tmp_path, 1, SILENT)
    assert tile["guess"] == guess


def test_an_overtaken_report_does_not_bring_back_a_cleared_label(tmp_path, monkeypatch):
    monkeypatch.setenv("WSL_VIZ_CLASSROOM", "0")
    stored, label = {}, {"image": 0, "label": "rust"}
    current = OpenModel(None, SimpleNamespace(edit_labels=stored.update), None)
    picks = [Pick(Sample(tmp_path / "one.png", ()), "one.png", ("rust",), 0.9, 0.2)]
    for time, edits in [(2, [{"add": [label]}, {"remove": [label]}]), (1, [{"add": [label]}])]:
        grids._on_labels(current, picks, "grid", {"key": "grid", "serial": time, "time": time, "edits": edits})
    assert (list(stored.values()), current.acknowledged) == ([""], 2)
