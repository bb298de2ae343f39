"""See why an image model says yes, and why it says no.

    import wsl_viz
    evidence = wsl_viz.explain("cat.jpg", k_plus="5%", alpha=0.7)
    evidence.save("out")

The names below, and those of `wsl_viz.svm`, `wsl_viz.bags` and `wsl_viz.jobs`, are the public API. They load on first
use, so importing is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wsl_viz import nn
    from wsl_viz.api.audit import Audit, Exclude, Mute, Paint, Relabel, audit, correct
    from wsl_viz.api.clip import Clip
    from wsl_viz.api.evidence import Evidence
    from wsl_viz.api.explain import explain, plot_grid
    from wsl_viz.clicks.model import Click, from_clicks
    from wsl_viz.encoders.encoder import Encoder
    from wsl_viz.errors import WslVizError
    from wsl_viz.evaluation.evaluate import evaluate
    from wsl_viz.exports.onnx_file import export_onnx
    from wsl_viz.exports.web.site import export_web
    from wsl_viz.models.importer import import_model
    from wsl_viz.models.model import Model
    from wsl_viz.models.store import load_model, save_model
    from wsl_viz.pooling.functional import pool
    from wsl_viz.pooling.presets import PRESETS
    from wsl_viz.pooling.settings import Pooling
    from wsl_viz.training.fit import fit
    from wsl_viz.training.train import train
    from wsl_viz.words.typed import from_words

__all__ = [
    "PRESETS",
    "Audit",
    "Click",
    "Clip",
    "Encoder",
    "Evidence",
    "Exclude",
    "Model",
    "Mute",
    "Paint",
    "Pooling",
    "Relabel",
    "WslVizError",
    "audit",
    "correct",
    "evaluate",
    "explain",
    "export_onnx",
    "export_web",
    "fit",
    "from_clicks",
    "from_words",
    "import_model",
    "load_model",
    "nn",
    "plot_grid",
    "pool",
    "save_model",
    "train",
]

_NAMES = {
    "api.audit": ("Audit", "Exclude", "Mute", "Paint", "Relabel", "audit", "correct"),
    "api.clip": ("Clip",),
    "api.evidence": ("Evidence",),
    "api.explain": ("explain", "plot_grid"),
    "clicks.model": ("Click", "from_clicks"),
    "encoders.encoder": ("Encoder",),
    "errors": ("WslVizError",),
    "evaluation.evaluate": ("evaluate",),
    "exports.onnx_file": ("export_onnx",),
    "exports.web.site": ("export_web",),
    "models.importer": ("import_model",),
    "models.model": ("Model",),
    "models.store": ("load_model", "save_model"),
    "pooling.functional": ("pool",),
    "pooling.presets": ("PRESETS",),
    "pooling.settings": ("Pooling",),
    "training.fit": ("fit",),
    "training.train": ("train",),
    "words.typed": ("from_words",),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module("wsl_viz.nn")
    if name not in _MODULES:
        raise AttributeError(f"module 'wsl_viz' has no attribute {name!r}")
    return getattr(import_module(f"wsl_viz.{_MODULES[name]}"), name)
