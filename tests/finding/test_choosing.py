from types import SimpleNamespace

import numpy as np
import pytest

import wsl_viz
from tests.finding.synthetic import dotted, folders
from wsl_viz.training import hyperparameters


def test_small_images_are_not_enlarged_for_nothing(tiny, tmp_path):
    model = wsl_viz.train(folders(tmp_path / "set", {"red": 8, "blue": 8}, size=112, side=42), "small", **tiny)
    assert model.encoders[0].size == 112 and model.config.image_side == 112
    assert "held-out accuracy left little to gain" in model.config.choices[0] and "k is 5%" in model.config.choices[1]


def test_what_is_asked_for_is_not_chosen(tiny, tmp_path):
    data = folders(tmp_path / "set", {"red": 4, "good": 4}, size=112)
    model = wsl_viz.train(data, "asked", normal_class="good", sizes=[84], k_plus=2, **tiny)
    assert (model.encoders[0].size, model.encoders[0].zoom, model.heads[0].pooling.k_plus) == (84, None, 2)
    assert len(model.config.choices) == 1


def test_large_images_are_not_shrunk_past_their_detail(tiny, tmp_path):
    data = folders(tmp_path / "set", {"red": 6, "good": 6}, size=700, side=4)
    model = wsl_viz.train(data, "large", normal_class="good", **tiny)
    assert (model.encoders[0].zoom, model.encoders[0].tile) == (1, 448) and "in tiles" in model.config.choices[0]
    evidence = wsl_viz.explain(dotted(700, 700, [(595, 91)], side=4), model)
    assert evidence.grid.shape == (50, 50) and np.allclose(evidence["red"].point, (595, 91), atol=7)


@pytest.mark.parametrize(("wider", "chosen"), [(81, "5%"), (90, "20%")])
def test_another_k_must_clearly_beat_the_usual_one(tiny, tmp_path, monkeypatch, wider, chosen):
    figures = {"5%": 80, "1%": 70, "20%": wider}

    def cross_validate(run, *_):
        return SimpleNamespace(headline={"accuracy": figures[run.settings.chosen_pooling().k_plus]})

    monkeypatch.setattr(hyperparameters, "_cross_validate", cross_validate)
    model = wsl_viz.train(folders(tmp_path / "set", {"red": 6, "blue": 6}, size=64), "k", sizes=[64], **tiny)
    assert (
        model.heads[0].pooling.k_plus == chosen
        and f"best at k = 20%, and {wider - 80}.0 lower at k = 5%" in model.config.choices[0]
    )
