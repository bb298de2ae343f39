"""Files of bags: reading them, cross-validating the latent SVMs on them, and keeping a trained model."""

from wsl_viz.bags.bagset import BagSet
from wsl_viz.bags.columns import Columns
from wsl_viz.bags.model import BagModel, load_model, save_model, train_model
from wsl_viz.bags.readers import read_bags
from wsl_viz.bags.recipes import METHODS, Recipe
from wsl_viz.bags.validation import cross_validate

__all__ = [
    "METHODS",
    "BagModel",
    "BagSet",
    "Columns",
    "Recipe",
    "cross_validate",
    "load_model",
    "read_bags",
    "save_model",
    "train_model",
]
