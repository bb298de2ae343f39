"""Feature scaling for bags, as a step of a scikit-learn Pipeline."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from wsl_viz.errors import WslVizError
from wsl_viz.svm.bag_index import Bags, Matrix, pack
from wsl_viz.svm.spaces import centre_and_radius


class BagScaler(TransformerMixin, BaseEstimator):
    """Puts instances, as float32, at a root mean squared distance of 1 from their mean, so one range of C suits all.

    Dense features become asinh((x - mean_) / scale_) / radius_. A max or a min would otherwise select a bag's outliers;
    asinh draws them in and keeps their order.

    Sparse features become x / scale_, the same for all, which keeps their zeros and their weighting, such as tf-idf.
    `radius_` is then None.

    Parameters
    ----------
    by : {"instance", "bag", None}, default="instance"
        What counts equally when dense features are measured. By "bag", a few large bags do not set the scale. None
        leaves all features as they are.
    """

    radius_: float | None

    def __init__(self, by: str | None = "instance") -> None:
        self.by = by

    def fit(self, X: Bags, y: Any = None) -> Self:
        """Measure the features.

        Parameters
        ----------
        X : list of arrays or sparse matrices
            The N bags, each [instances, D].
        y : None, optional
            Ignored; a Pipeline passes it.

        Returns
        -------
        self
            The fitted scaler.
        """
        if self.by not in ("instance", "bag", None):
            raise WslVizError(f"by must be instance, bag or None, not {self.by!r}.")
        instances, layout = pack(X)
        self.n_features_in_ = instances.shape[1]
        if self.by is None or sparse.issparse(instances):
            self.mean_, self.radius_ = np.zeros(self.n_features_in_), None
            self.scale_ = np.full(self.n_features_in_, centre_and_radius(instances)[1] if self.by else 1.0)
        else:
            weights = layout.uniform if self.by == "bag" else None
            standard = StandardScaler()
            standardised = standard.fit_transform(instances, sample_weight=weights)
            self.mean_, self.scale_ = standard.mean_, standard.scale_
            # The floor keeps the rounding errors of constant features from being magnified.
            self.radius_ = max(0.1, _radius(np.arcsinh(standardised, out=standardised), weights))
        return self

    def transform(self, X: Bags) -> list[Matrix]:
        """Scale bags as `fit` measured.

        Parameters
        ----------
        X : list of arrays or sparse matrices
            The N bags, each [instances, D].

        Returns
        -------
        list of arrays or sparse matrices
            Of the same shapes, in float32.
        """
        check_is_fitted(self)
        instances, layout = pack(X, self.n_features_in_)
        if sparse.issparse(instances) and self.radius_ is None:
            return layout.split((instances @ sparse.diags_array(1 / self.scale_)).astype(np.float32))
        return [self._dense(bag).astype(np.float32) for bag in layout.split(instances)]

    def _dense(self, bag: Matrix) -> np.ndarray:
        standardised = (bag - self.mean_) / self.scale_
        return np.arcsinh(standardised) / self.radius_ if self.radius_ else standardised


def _radius(instances: np.ndarray, weights: np.ndarray | None) -> float:
    if weights is None:
        return centre_and_radius(instances)[1]
    return float(np.sqrt(StandardScaler().fit(instances, sample_weight=weights).var_.sum()))
