"""Work that many tests repeat is done once in a run of the suite: a real backbone's pass, and a plain training."""

import os
import runpy
import shutil
from functools import wraps
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from xxhash import xxh3_128_hexdigest

import wsl_viz
from wsl_viz.encoders.backbone import WEIGHTS, Backbone
from wsl_viz.models.catalog import model_draft
from wsl_viz.storage import replacing_folder, write_file

_WATCHED = {"progress", "workdir", "start", "on_draft", "device"}
TINY_BYTES = 10 << 20  # a network with less than this is quicker to run than to look up


def shared(features):
    """`Backbone.features`, through the folder that SHARED_FEATURES names."""

    def one(backbone, image, layers):
        key = f"{backbone.fingerprint} {layers} {image.shape}".encode() + image.numpy().tobytes()
        entry = Path(os.environ["SHARED_FEATURES"], xxh3_128_hexdigest(key))
        if not entry.exists():
            write_file(entry, save({"features": features(backbone, [image], layers)}))
        return load_file(entry)["features"]

    @wraps(features)
    def looked_up(backbone, inputs, layers=()):
        if (backbone.folder / WEIGHTS).stat().st_size < TINY_BYTES:
            return features(backbone, inputs, layers)
        return torch.cat([one(backbone, image, layers) for image in inputs])

    return looked_up


def trained_once(data, name, **options):
    """`wsl_viz.train`, or a copy of the model that the same files and options gave in an earlier test.

    A test that patches something or watches the run always trains.
    """
    folder = os.environ.get("SHARED_MODELS")
    if not (folder and isinstance(data, Path) and data.is_dir()) or _WATCHED & set(options):
        return wsl_viz.train(data, name, **options)
    files = sorted((str(path), path.stat().st_mtime_ns) for path in data.rglob("*"))
    entry = Path(folder, xxh3_128_hexdigest(repr((files, sorted(options.items()))).encode()))
    if not entry.exists():
        model = wsl_viz.train(data, name, **options)
        with replacing_folder(entry, sync=False, keep=True) as draft:
            shutil.copytree(model.folder, draft, dirs_exist_ok=True)
        return model
    with model_draft(name, options.get("overwrite", False)) as draft:
        shutil.copytree(entry, draft, dirs_exist_ok=True)
    return wsl_viz.load_model(name)


def run_streamlit():
    Backbone.features = shared(Backbone.features)
    runpy.run_module("streamlit", run_name="__main__")
