import numpy as np
import pytest
import torch

import wsl_viz
from tests.training.tiny import FLAGS, photo, train
from wsl_viz.cli.main import main
from wsl_viz.encoders.encoding import Encoding, pool_windows, window_grid
from wsl_viz.errors import WslVizError
from wsl_viz.grid import Grid
from wsl_viz.svm import LSSVM, MANTRA, SyMIL
from wsl_viz.training import latent_svm


def test_the_windows_are_those_of_table_4_1():
    assert [window_grid(share / 10).regions for share in range(3, 11)] == [64, 49, 36, 25, 16, 9, 4, 1]
    features = torch.randn(10, 10, 4, generator=torch.Generator().manual_seed(0))
    mean = features[2:5, 7:].mean(dim=(0, 1))
    torch.testing.assert_close(
        pool_windows(Encoding(features, Grid(10, 10, 1, 1)), 0.3).features[2, 7], mean / mean.norm()
    )


@pytest.mark.parametrize(("solver", "estimator"), [("mantra", MANTRA), ("lssvm", LSSVM), ("symil", SyMIL)])
def test_a_model_scores_as_its_svm_does_but_for_calibration(single, solver, estimator):
    model = train(single, solver=solver, region_scales=(50,), patches=False)
    paths = sorted((single / "JPEGImages").iterdir())
    [as_in_training] = wsl_viz.load_model(model.name).encoders
    encodings = [as_in_training.encode(path) for path in paths]
    bags = [one.regions.numpy() for one in encodings]
    fitted = estimator(C=model.config.training["svm_c"]).fit(bags[:18], np.arange(18) % 3)
    scores, expected = (
        np.array([model.predict(one).scores.numpy() for one in encodings]),
        fitted.decision_function(bags),
    )
    assert np.corrcoef((scores - scores.mean(0)).ravel(), (expected - expected.mean(0)).ravel())[0, 1] > 0.9999
    assert model.config.scores == {"accuracy": 100}


def test_the_command_fuses_region_scales_into_an_ordinary_model(single):
    scales = ["--method", "mantra", "--region-scale", "30,100", "--no-patches"]
    assert main(["train", str(single), "--name", "fused", *FLAGS, *scales]) == 0
    small, whole = (wsl_viz.explain(photo(single, 2), "fused", scale=scale) for scale in (0, 1))
    assert (small.class_maps.shape, whole.class_maps.shape, small.scores.argmax()) == ((3, 8, 8), (3, 1, 1), 2)
    [(x0, y0, x1, y1)] = small["red"].h_plus
    assert (x1 - x0, y1 - y0) == pytest.approx((48, 36))
    assert small.with_settings(alpha=0)["red"].score == pytest.approx(small["red"].top + small["red"].offset)


@pytest.mark.parametrize(
    "options", [{"solver": "symil"}, {"solver": "mantra", "loss": "ap"}, {"solver": "mantra", "crops": True}], ids=str
)
def test_several_labels_an_image_get_an_svm_for_each_class(multi, options):
    model = train(multi, region_scales=(80,), patches=False, **options)
    assert model.config.scores["map"] > 90
    assert wsl_viz.explain(photo(multi), model).ranking[0] == 0


def test_too_many_regions_are_refused(single, monkeypatch):
    monkeypatch.setattr(latent_svm, "MAX_SVM_BYTES", 1000)
    with pytest.raises(WslVizError, match="larger region scale"):
        train(single, solver="mantra")
