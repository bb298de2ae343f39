"""Store what Evaluate and Models show before any network has run: python -m tools.build_examples

That is the reports of the beetles' model with its maps, and a picture of each shipped model's evidence.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wsl_viz.audits.example import example_inputs
from wsl_viz.data.beetles import BEETLES, beetles_folder
from wsl_viz.evaluation.evaluate import evaluate
from wsl_viz.evaluation.report import Report
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import CARD_PICTURES, REPORT_MAPS, REPORTS, example_photo
from wsl_viz.figures.strip import evidence_strip
from wsl_viz.models.store import load_model

PHOTOS = {
    "voc": ("cow", "dogs"),
    "voc-resnet50": ("wine", "astronaut"),
    "voc-max": ("cat", "photographer"),
    "voc-max-min": ("cat", "photographer"),
    "imagenet": ("coffee", "cat"),
    "scenes": ("mountain",),
}


def beetles_report(split: str) -> tuple[Report, np.ndarray]:
    """With paths that are relative to the set, and the maps [images, classes, rows, columns]."""
    model = example_inputs().model
    report = evaluate(BEETLES, model, split=split)
    maps = [explain_photos(model, [model.read(Path(path))])[0].class_maps for path in report.paths]
    paths = [Path(path).relative_to(beetles_folder()).as_posix() for path in report.paths]
    return replace(report, paths=paths), np.stack(maps).astype(np.float16)


def main() -> None:
    for split in ("val", "test"):
        report, maps = beetles_report(split)
        report.save(REPORTS / split)
        np.save(REPORTS / split / REPORT_MAPS, maps)
    CARD_PICTURES.mkdir(exist_ok=True)
    for name, photos in PHOTOS.items():
        seen = explain_photos(load_model(name), [example_photo(photo) for photo in photos])
        evidence_strip(seen).save(CARD_PICTURES / f"{name}.jpg", quality=82, optimize=True)


if __name__ == "__main__":
    main()
