"""The files that explain a slide or a feature file. docs/slides.md describes them."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from wsl_viz.data.slides import is_slide_or_features
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import Outcome, Result
from wsl_viz.evidence.slide import SlideEvidence, SlideObject, explain_slide
from wsl_viz.exports.bag_results import bag_row
from wsl_viz.exports.explanation import best_labels, evidence_json
from wsl_viz.exports.geojson import GEOJSON, slide_geojson
from wsl_viz.exports.results import Batch


def each_slide(
    batch: Batch, names: Mapping[Path, Path], finish: Callable[[SlideEvidence, list[SlideObject]], Result]
) -> Iterator[Outcome[Result]]:
    """Explain the slides one at a time, since one slide's patches keep every thread busy."""
    for done, (path, name) in enumerate(names.items(), 1):
        try:
            evidence = explain_slide(
                path, batch.model, mpp=batch.mpp, slides=batch.slides, scale=batch.scale, progress=batch.progress
            ).adjusted(batch.adjustment)
            value = finish(evidence, evidence.objects(batch.threshold))
        except WslVizError as error:
            yield Outcome(path, name, error=str(error))
            continue
        for warning in evidence.photo.warnings:
            batch.progress.warn(f"{path}: {warning}")
        row = bag_row(name.as_posix(), [name.as_posix()], evidence.prediction)
        yield Outcome(path, name, evidence.photo.digest, value, bag=row if batch.model.config.bag_by else None)
        batch.progress.step("Slides", done, len(names))


def split_slides(batch: Batch, names: Mapping[Path, Path]) -> tuple[dict[Path, Path], dict[Path, Path]]:
    """The slides and feature files, and the rest. A model without a backbone refuses each image by name."""
    slides = {
        path: name for path, name in names.items() if batch.model.encoders[0].precomputed or is_slide_or_features(path)
    }
    return slides, {path: name for path, name in names.items() if path not in slides}


def maps_npz(evidence: SlideEvidence, top: int = 20) -> bytes:
    content, places = io.BytesIO(), {"boxes": evidence.boxes} if evidence.placed else {}
    np.savez(content, allow_pickle=False, class_maps=evidence.class_maps[best_labels(evidence.ranking, top)], **places)
    return content.getvalue()


def slide_files(evidence: SlideEvidence, objects: Sequence[SlideObject], top: int, figure: bool) -> dict[str, bytes]:
    files = {"evidence.json": evidence_json(evidence, top), "maps.npz": maps_npz(evidence, top)}
    if evidence.placed:
        files[GEOJSON] = slide_geojson(evidence, objects, top)
    if evidence.placed and figure:
        from wsl_viz.figures.slide import slide_figure

        files["figure.png"] = slide_figure(evidence, evidence.ranking[0])
    return files
