"""Feature scaling for bags, as a step of a scikit-learn Pipeline."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from wsl_viz.svm.packing import Bags, Matrix, pack
from wsl_viz.svm.spaces import centre_and_radius


class BagScaler(TransformerMixin, BaseEstimator):
    """(x - mean_) / scale_, such that instances lie at a root mean squared distance of 1 from their mean.

    One range of C then suits every data set. Dense features are first standardised one by one. Sparse ones are
    divided by a single number, which keeps their zeros and their weighting, such as tf-idf. The result is float32.
    """

    def fit(self, X: Bags, y: Any = None) -> Self:
        instances, _ = pack(X)
        self.n_features_in_ = instances.shape[1]
        if sparse.issparse(instances):
            self.mean_ = np.zeros(self.n_features_in_)
            self.scale_ = np.full(self.n_features_in_, centre_and_radius(instances)[1])
        else:
            standard = StandardScaler().fit(instances)
            varying = np.sum(standard.var_ / standard.scale_**2)
            self.mean_, self.scale_ = standard.mean_, standard.scale_ * np.sqrt(max(1, varying))
        return self

    def transform(self, X: Bags) -> list[Matrix]:
        check_is_fitted(self)
        instances, layout = pack(X, self.n_features_in_)
        if sparse.issparse(instances) and not self.mean_.any():
            return layout.split((instances @ sparse.diags_array(1 / self.scale_)).astype(np.float32))
        return [((bag - self.mean_) / self.scale_).astype(np.float32) for bag in layout.split(instances)]
