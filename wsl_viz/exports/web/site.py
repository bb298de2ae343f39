"""Putting a site together: its pages, and what they need to know about the model."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from wsl_viz.data.image_bags import of_images
from wsl_viz.data.images import WORKING_SIDE, ImageSource, content_digest
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.captions import offset_name
from wsl_viz.evidence.evidence import Evidence
from wsl_viz.examples import EXAMPLES
from wsl_viz.exports.onnx_file import exportable_module
from wsl_viz.exports.web.course import course_data
from wsl_viz.exports.web.examples import bundled_examples, chosen_examples, example_entry, example_scene
from wsl_viz.exports.web.folder import Assets, check_folder, write_site
from wsl_viz.exports.web.graph import input_sides, web_graph
from wsl_viz.exports.web.licences import licence_text
from wsl_viz.exports.web.runtime import runtime_builds, runtime_tarball
from wsl_viz.limits import MAX_SESSION_PHOTOS, MAX_VISITOR_PIXELS
from wsl_viz.masks.levels import LEVELS
from wsl_viz.models.card import knows_verb, what_it_knows
from wsl_viz.models.model import Model
from wsl_viz.models.module import ModelModule
from wsl_viz.progress import SILENT, Progress
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import LESSON_SHEETS, VIEWER_SHEETS, script
from wsl_viz.viewer.payload import Payload
from wsl_viz.viewer.standalone import offline_page
from wsl_viz.viewer.view import View

MAX_WEIGHT_BYTES = 2**30  # WebAssembly addresses 4 GB, and holds the weights more than once while it loads them
MAX_TILED_REGIONS, MAX_READ_PIXELS = 40_000, 16_000_000  # a larger image is shrunk, and the page says so
SITE_SHEETS = (*VIEWER_SHEETS, "stream/stream.css", "site/site.css")


def export_web(
    model: Model,
    folder: str | Path,
    *,
    examples: Sequence[ImageSource] = (),
    lessons: bool = False,
    runtime: str | Path | None = None,
    progress: Progress = SILENT,
) -> None:
    """Write a static web site that runs a model in the visitor's browser.

    Parameters
    ----------
    model : Model
        The model, as `load_model` gives it.
    folder : str or Path
        A new or empty folder, or one that holds an earlier site. docs/web.md tells how to publish it.
    examples : list of path, bytes, Pillow image or RGB array, optional
        The images that the site opens on, which are published with it. By default, some of the bundled photos.
    lessons : bool, default=False
        Add the course and its presenter view.
    runtime : str or Path, optional
        A local copy of onnxruntime-web's npm package. By default it is fetched once, from your npm registry.
    progress : Progress, optional
        Receives progress reports, and warnings of what to check before publishing.
    """
    folder, examples = Path(folder), [examples] if isinstance(examples, ImageSource) else examples
    check_folder(folder)
    _check_model(model)
    if len(examples) > MAX_SESSION_PHOTOS:
        raise WslVizError(f"A site holds {MAX_SESSION_PHOTOS} examples at most, not {len(examples)}.")
    model, tarball = model.encoding_with(device="cpu", fast=False), runtime_tarball(runtime, progress)
    model.backbone(progress)
    module = exportable_module(model, MAX_WEIGHT_BYTES, "a browser")
    shown, assets = chosen_examples(model, examples) or bundled_examples(model, progress), Assets()
    progress.step("Converting the model", 0, 1)
    site = {
        "title": model.name,
        "knows": f"{knows_verb(model.config).lower()} {what_it_knows(model.name, model.config)}",
        "caution": _caution(model),
        "hasLessons": lessons,
        "scene": assets.linked(example_scene(shown[0])),
        "view": View.of(shown[0], level="argmax").model_dump(mode="json"),
        "choices": payload.CHOICES | {"levels": {"argmax": LEVELS["argmax"]}},
        "examples": [example_entry(f"example-{i}", one, assets, not examples) for i, one in enumerate(shown)],
        "model": _model_data(shown[0], module, assets),
        "workers": _workers(assets),
        "runtimes": {
            provider: {
                "script": assets.add(f"onnxruntime-{provider}.js", loader),  # not every server knows .mjs
                "binary": assets.add_in_parts(f"onnxruntime-{provider}.wasm", binary),
            }
            for provider, (loader, binary) in runtime_builds(tarball).items()
        },
    }
    progress.step("Converting the model", 1, 1)
    pages = {"index.html": offline_page(model.name, "site/main.js", SITE_SHEETS, site)}
    if lessons:
        data = site | {"course": course_data(model, assets, progress)}
        pages["learn.html"] = offline_page("Learn", "site/learn.js", (*LESSON_SHEETS, "site/site.css"), data)
    credited = EXAMPLES if lessons else () if examples else [one.photo.name for one in shown]
    pages["LICENCES.txt"] = licence_text(model, {name: EXAMPLES[name].credit for name in credited}, progress)
    files = {"eager": [*pages, *sorted(set(assets.files) - assets.parts)], "parts": sorted(assets.parts)}
    files["version"] = [content_digest("".join(pages.values()).encode())]  # a browser updates when this file changes
    pages["service-worker.js"] = f"const FILES = {json.dumps(files)};\n{script('site/service-worker.js')}"
    write_site(folder, model.name, assets, pages)


def _check_model(model: Model) -> None:
    if model.encoders[0].precomputed:
        raise WslVizError(f"{model.name} learned from feature files and has no backbone, so it cannot be a web site.")
    if model.encoders[0].intensity:
        raise WslVizError(
            f"{model.name} learned from 16-bit, float or multi-band images, which a browser cannot read, so it cannot "
            "be a web site. Its ONNX file takes them through the model's intensity window."
        )


def _caution(model: Model) -> str:
    """A site reads one image at a time, even for a model whose scores were calibrated on bags."""
    if not (bag_by := model.config.bag_by):
        return ""
    whole = "bags of images" if of_images(bag_by) else "whole slides"
    return f"This model learned from {whole}, so its answer for one image is only a guide."


def _workers(assets: Assets) -> Payload:
    """Each worker's script, and the frame in which site/isolation.js runs the model's."""
    urls = {name: assets.add(f"{name}.js", script(f"site/{name}-worker.js")) for name in ("model", "image")}
    body = f'<body data-worker="../{urls["model"]}"><script type="module">{script("site/worker-frame.js")}</script>'
    return urls | {"frame": assets.add("frame.html", f'<!doctype html><meta charset="utf-8">{body}')}


def _model_data(example: Evidence, module: ModelModule, assets: Assets) -> Payload:
    """The graph, and the rules that lie outside it: how an image is decoded, and where its regions lie."""
    model, encoder, after = example.model, example.model.encoders[example.scale], example.postprocessing
    network, resizing = model.backbone().network, module.resizings[0]
    window = None if encoder.classifier else network.window(1, 1)
    most_pixels = MAX_READ_PIXELS
    if tiling := None if encoder.classifier else encoder.tiling:
        most_pixels = min(most_pixels, round(MAX_TILED_REGIONS * (tiling.stride / tiling.zoom) ** 2))
    prototypes = after.prototypes and np.rint(after.prototypes.centres.numpy() * 32767).clip(-32767, 32767)
    return {
        "graph": assets.add_in_parts("model.onnx", web_graph(model, module)),
        "sides": input_sides(model),
        "pooling": asdict(example.head.pooling),
        "offsetName": offset_name(example) or "scene size",
        "reading": {
            # A classifier is given all the pixels in Python. Twice the usual side comes close, and fits in memory.
            "workingSide": None if tiling else WORKING_SIDE * (1 + encoder.classifier),
            "mostPixels": most_pixels,
            "refusedPixels": MAX_VISITOR_PIXELS,
        },
        "tiledPixels": tiling and (encoder.whole_up_to * (encoder.tile or 0)) ** 2,
        "largePixels": None if encoder.full_size else model.large_side**2,
        "regions": {
            "share": encoder.region_scale,
            "window": window and {"side": window[0], "stride": network.stride},
            "crop": resizing.shorter and [resizing.width / resizing.shorter, resizing.height / resizing.shorter],
        },
        "screensBlanks": model.screens_blanks,
        "objects": model.config.anomaly.model_dump(include={"object_side", "object_threshold"}),
        "prototypes": after.prototypes and assets.add("prototypes.bin", prototypes.astype("<i2").tobytes()),  # type: ignore[union-attr]
    }
