"""The published models, as settings of the one pooling."""

from wsl_viz.pooling.settings import Pooling

PRESETS = {
    "max": Pooling(1, 0, 0.0),
    "average": Pooling("100%", 0, 0.0),
    "top": Pooling("5%", 0, 0.0),
    "mantra": Pooling(1, 1, 1.0),
    "weldon": Pooling("5%", "5%", 1.0),
    "wildcat": Pooling("5%", "5%", 0.7),
    "lse": Pooling("5%", 0, 0.0, beta=1.0),
    "smooth": Pooling("5%", "5%", 0.7, beta=1.0),
}
PRESET_TITLES = {
    "max": "Max",
    "average": "Average",
    "top": "Top instances",
    "mantra": "MANTRA",
    "weldon": "WELDON",
    "wildcat": "WILDCAT",
    "lse": "Log-sum-exp",
    "smooth": "Smooth two-sided",
}
