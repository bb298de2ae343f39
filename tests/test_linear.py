import numpy as np
import torch
from sklearn.linear_model import Ridge

from wsl_viz.linear import Standardiser, ridge_solve

RANDOM = torch.Generator().manual_seed(0)


def test_ridge_regression_is_scikit_learns():
    inputs, outputs = torch.randn(40, 6, generator=RANDOM), torch.randn(40, 2, generator=RANDOM)
    expected = Ridge(3.0, fit_intercept=False).fit(inputs, outputs).coef_
    np.testing.assert_allclose(ridge_solve(inputs.T @ inputs, inputs.T @ outputs, 3.0).T, expected, atol=1e-5)


def test_a_layer_gives_the_same_scores_on_raw_features():
    features, weight, bias = (torch.randn(shape, generator=RANDOM) + 2 for shape in [(30, 5), (3, 5), (3,)])
    standard = Standardiser.of(features)
    raw = standard.to_raw(weight, bias)
    torch.testing.assert_close(standard(features).square().sum(dim=1).mean(), torch.tensor(1.0))
    torch.testing.assert_close(features @ raw[0].T + raw[1], standard(features) @ weight.T + bias)
    torch.testing.assert_close(standard.from_raw(*raw), (weight, bias))
