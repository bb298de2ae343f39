"""Latent SVMs on bags of instances, as scikit-learn estimators. docs/bags.md describes them."""

from wsl_viz.svm.andrews import InstanceSVM, WitnessSVM
from wsl_viz.svm.base import BagClassifier, SingleClassWarning
from wsl_viz.svm.latent import LSSVM, LSVM
from wsl_viz.svm.mantra import MANTRA
from wsl_viz.svm.scaler import BagScaler
from wsl_viz.svm.symil import SyMIL

__all__ = [
    "LSSVM",
    "LSVM",
    "MANTRA",
    "BagClassifier",
    "BagScaler",
    "InstanceSVM",
    "SingleClassWarning",
    "SyMIL",
    "WitnessSVM",
]
