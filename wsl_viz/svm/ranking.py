"""Exact loss-augmented inference for average precision (Proposition 4.2; Yue et al. 2007)."""

import numpy as np


def most_violated_ranking(scores: np.ndarray, positive: np.ndarray) -> tuple[float, np.ndarray]:
    """Find the ranking y that maximises 1 - AP(y) + Θ(y), where (Eq. 4.16)

        Θ(y) = 1 / (|P| |N|) Σ_p Σ_n y_pn (scores[p] - scores[n]),   y_pn = +1 if p is ranked above n, else -1.

    `scores` and the boolean `positive` have shape [N]. Returns `delta` = 1 - AP(y) and `coefficients` [N], such that
    the structured hinge loss `delta + Θ(y) - Θ(y*)` is `delta + coefficients @ scores`. Both are zero if either class
    is absent.
    """
    scores, positive = np.asarray(scores, dtype=float), np.asarray(positive, dtype=bool)
    order = np.argsort(-scores, kind="stable")
    positives, negatives = order[positive[order]], order[~positive[order]]
    coefficients = np.zeros(len(scores))
    if not len(positives) or not len(negatives):
        return 0.0, coefficients

    # Each class keeps its own order, and the j-th negative chooses alone how many of the lowest positives to pass.
    # Passing the i-th positive lowers its precision from i / (i + j - 1) to i / (i + j).
    pair_weight = 2 / (len(positives) * len(negatives))
    i = np.arange(len(positives), 0, -1, dtype=float)
    rank = i + np.arange(1, len(negatives) + 1)[:, None]
    gains = np.zeros((len(negatives), len(positives) + 1))
    step = (i / len(positives)) / (rank * (rank - 1))
    step -= pair_weight * scores[positives[::-1]]
    step += pair_weight * scores[negatives, None]
    np.cumsum(step, axis=1, out=gains[:, 1:])
    passed = gains.argmax(axis=1)

    negatives_above = np.bincount(passed, minlength=len(positives) + 1)[:0:-1].cumsum()
    coefficients[positives] = -pair_weight * negatives_above
    coefficients[negatives] = pair_weight * passed
    return float(1 - np.mean(i[::-1] / (i[::-1] + negatives_above))), coefficients
