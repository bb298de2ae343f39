from itertools import permutations

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, log_loss

from wsl_viz.encoders.encoding import Encoding
from wsl_viz.grid import Grid
from wsl_viz.models.head import Head
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.tasks import MultiClass, MultiLabel
from wsl_viz.training.calibration import Calibration, calibrate
from wsl_viz.training.objective import ap_ranking_loss as ap_ranking

cross_entropy, one_versus_all = MultiClass().loss, MultiLabel().loss


def randn(*shape, seed=0):
    return torch.randn(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))


def test_the_log_losses_match_scikit_learn():
    scores, targets = randn(4, 3), torch.eye(3, dtype=torch.int8)[[2, 0, 1, 2]]
    weights = torch.tensor([0.5, 1.5, 1.5, 0.5])
    assert cross_entropy(scores, targets, weights).item() == pytest.approx(
        log_loss([2, 0, 1, 2], scores.softmax(dim=1), sample_weight=weights)
    )
    assert one_versus_all(scores, targets, torch.ones(4)).item() == pytest.approx(
        3 * log_loss(targets.ravel(), scores.sigmoid().ravel())
    )


def brute_force(scores, positive):
    """Eq. 5.11 over every ranking."""
    worst = 0.0
    for ranks in map(np.array, permutations(range(len(scores)))):
        swapped = ranks[positive, None] < ranks[~positive]
        margins = scores[positive, None] - scores[~positive]
        worst = max(worst, 1 - average_precision_score(positive, ranks) - 2 * (swapped * margins).mean())
    return worst


@pytest.mark.parametrize("seed", range(3))
def test_the_ap_loss_is_the_worst_over_all_rankings(seed):
    scores, targets = 0.3 * randn(5, 1, seed=seed), torch.tensor([[1], [0], [1], [0], [seed % 2]])
    expected = brute_force(scores[:, 0].numpy(), targets[:, 0].numpy() > 0)
    assert ap_ranking(scores, targets, None).item() == pytest.approx(expected)
    assert torch.autograd.gradcheck(lambda values: ap_ranking(values, targets, None), scores.requires_grad_())


@pytest.mark.parametrize("loss", [one_versus_all, ap_ranking])
def test_a_class_that_is_left_out_gets_no_gradient(loss):
    scores = torch.tensor([[-1.0], [2], [0], [1]], requires_grad=True)  # the positive ranks last
    loss(scores, torch.tensor([[1], [-1], [0], [0]]), torch.ones(4)).backward()
    assert (scores.grad[:, 0] != 0).tolist() == [True, False, True, True]


def test_a_batch_with_nothing_to_rank_has_no_ap_loss():
    scores = randn(3, 2).requires_grad_()
    ap_ranking(scores, torch.tensor([[1, 0]] * 3), None).backward()
    assert not scores.grad.any()


@pytest.mark.parametrize("multi_label", [False, True])
def test_calibration_undoes_overconfidence(multi_label):
    logits, random = 2 * randn(3000, 3), torch.Generator().manual_seed(1)
    if multi_label:
        targets = torch.bernoulli(logits.sigmoid(), generator=random)
    else:
        targets = torch.eye(3)[torch.multinomial(logits.softmax(dim=1), 1, generator=random)[:, 0]]
    fitted = calibrate(
        4 * logits + torch.tensor([4, 0, 0]),
        targets.numpy(),
        MultiLabel() if multi_label else MultiClass(),
        offset_spread=3,
    )
    assert fitted.gain == pytest.approx(0.25, abs=0.02)
    assert fitted.offsets[0] - fitted.offsets[1] == pytest.approx(-1, abs=0.2)


@pytest.mark.parametrize("pool_first", [False, True])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_calibration_folds_into_the_weights_under_every_pooling(preset, pool_first):
    head, offsets = (
        Head(randn(3, 2, 5).float(), randn(3, 2).float(), PRESETS[preset], pool_first),
        randn(3, seed=1).float(),
    )
    encoding = Encoding(randn(7, 6, 5), Grid(7, 6, 1, 1))
    torch.testing.assert_close(
        Calibration(2.5, offsets).fold(head).scores(encoding), 2.5 * head.scores(encoding) + offsets
    )
