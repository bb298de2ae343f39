"""A model's folder: config.json, weights.safetensors, a model card, and what else docs/formats.md lists."""

import shutil
from functools import lru_cache
from pathlib import Path

from wsl_viz.data import mark_set
from wsl_viz.encoders.encoder import Encoder
from wsl_viz.errors import WslVizError
from wsl_viz.models import seen
from wsl_viz.models.card import model_card
from wsl_viz.models.catalog import DEFAULT_MODEL, model_draft, model_folder
from wsl_viz.models.config import BUNDLED, FORMAT, IN_MEMORY, read_config
from wsl_viz.models.model import ENCODER_FIELDS, Model, patch_name
from wsl_viz.models.weights import WEIGHTS, read_weights, weights_bytes, weights_digest
from wsl_viz.storage import home

TILING_FIELDS = "tile", "zoom", "whole_up_to"


def load_model(model: str | Path = DEFAULT_MODEL, *, device: str | None = None, fast: bool = False) -> Model:
    """Load a model, once per process. Its backbone is loaded when it gets its first image.

    Parameters
    ----------
    model : str or Path, default="voc"
        A name that `wsl-viz models` lists, or a model's folder.
    device : str, optional
        Where the backbone runs: "cpu", "cuda", "cuda:1" or "mps". By default, a GPU if there is one.
    fast : bool, default=False
        Let the backbone compute in 16 bits where the processor can.

    Returns
    -------
    Model
        Immutable, and shared with every other caller.
    """
    folder = model_folder(model)
    written = tuple(path.stat().st_mtime_ns for path in (folder / "config.json", folder / WEIGHTS) if path.exists())
    return _shared(folder, written, device, fast)


def as_model(model: str | Path | Model) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def save_model(model: Model, name: str, *, overwrite: bool = False) -> Model:
    """Store a model under WSL_VIZ_HOME, atomically, so that every page and command can use it.

    Parameters
    ----------
    model : Model
        Such as one from `Model.of`, `from_clicks` or `from_words`.
    name : str
        What it is to be called: a plain file name.
    overwrite : bool, default=False
        Replace your own model of that name, which is otherwise refused.

    Returns
    -------
    Model
        The stored model.
    """
    with model_draft(name, overwrite) as folder:
        write_model(folder, model)
    return load_model(name, device=model.device)


def write_model(folder: Path, model: Model) -> None:
    """Fill a folder that nobody reads yet. A bundled backbone is copied in, unless it is there already."""
    if model.config.backbone == IN_MEMORY:
        raise WslVizError("A module in memory cannot be stored: save its weights, and import them.")
    if Path(model.config.backbone).is_relative_to((home() / "models").resolve()):
        # It is another model's, which may be renamed, deleted or replaced.
        model = model.with_facts(backbone=BUNDLED)
    if model.config.backbone == BUNDLED and not (folder / "backbone").exists():
        shutil.copytree(model.encoders[0].backbone, folder / "backbone")
    for scale in range(len(model.heads)):
        for label in range(len(model.classes)):
            if sheet := model.patch_sheet(scale, label):
                (folder / patch_name(scale, label)).parent.mkdir(exist_ok=True)
                (folder / patch_name(scale, label)).write_bytes(sheet)
    if model.seen is not None:
        (folder / seen.FILE).write_bytes(model.seen.to_bytes())
    if model.marks:
        (folder / mark_set.FILE).write_bytes(model.marks.to_bytes())
    (folder / WEIGHTS).write_bytes(weights_bytes(model))
    scales = list(model.config.scales)
    for scale, encoder in enumerate(model.encoders):  # `Model.tiled` changes only the encoders
        scales[scale] = scales[scale].model_copy(update={name: getattr(encoder, name) for name in TILING_FIELDS})
    facts = {"format": FORMAT, "weights_sha256": weights_digest(folder), "scales": tuple(scales)}
    config = model.config.model_copy(update=facts)
    (folder / "config.json").write_text(config.model_dump_json(indent=1) + "\n", encoding="utf-8")
    (folder / "README.md").write_text(model_card(config), encoding="utf-8")


@lru_cache(maxsize=16)
def _shared(folder: Path, written: tuple[int, ...], device: str | None, fast: bool) -> Model:
    config = read_config(folder)
    backbone = str(folder / "backbone") if config.backbone == BUNDLED else config.backbone
    encoders = tuple(
        Encoder(
            backbone,
            **{name: getattr(scale, name) for name in ENCODER_FIELDS},
            weights_digest=config.backbone_sha256,
            device=device,
            fast=fast,
        )
        for scale in config.scales
    )
    weights, marks = read_weights(folder, config), mark_set.read_mark_set(folder / mark_set.FILE)
    return Model(config, encoders, **weights, seen=seen.read_seen(folder), folder=folder, marks=marks)
