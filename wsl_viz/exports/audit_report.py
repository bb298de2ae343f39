"""An audit's files: report.html, images.csv and audit.json. docs/audit.md describes them."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from wsl_viz.auditing.answers import Answers
from wsl_viz.auditing.audit import Audit
from wsl_viz.auditing.corrections import CORRECTIONS
from wsl_viz.data.tables import csv_text
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import write_file
from wsl_viz.viewer.audit_payload import AUDIT_SHEETS, album, findings
from wsl_viz.viewer.audit_pictures import Pictures
from wsl_viz.viewer.standalone import offline_page

FORMAT = 1
_JOINED = "; "


def write_audit(audit: Audit, folder: Path, other: Answers | None = None, progress: Progress = SILENT) -> None:
    files = {
        "audit.json": json.dumps(audit_facts(audit), indent=1),
        "images.csv": images_csv(audit, other),
        "report.html": report_html(audit, other, Pictures(audit.first, progress)),
    }
    for name, text in files.items():
        write_file(folder / name, text.encode(), sync=False)


def report_html(audit: Audit, other: Answers | None = None, pictures: Pictures | None = None) -> str:
    """The Audit page without its corrections' controls. It needs no network."""
    pictures, images = pictures or Pictures(audit.first), audit.images
    title = f"Audit of {audit.name}{', corrected,' * bool(audit.corrections)} on {images.dataset.name} ({images.split})"
    data = {"name": audit.name, "album": album(audit, pictures), "findings": findings(audit, pictures, other)}
    return offline_page(title, "audit/report.js", AUDIT_SHEETS, data)


def images_csv(audit: Audit, other: Answers | None = None) -> str:
    """A row for each image of the examined split."""
    images, suspects = audit.images, {suspect.image: suspect for suspect in audit.suspects}
    copies: dict[int, list[str]] = {image: [] for image in range(len(images))}
    for pair in audit.duplicates:
        copies[pair.first].append(images.files[pair.second])
        copies[pair.second].append(images.files[pair.first])

    def answered(answers: Answers, image: int, prefix: str = "") -> dict[str, object]:
        return {
            f"{prefix}answer": _JOINED.join(_or_normal(audit, answers.names(image))),
            f"{prefix}probability": round(answers.probability(image), 4),
            f"{prefix}right": int(answers.right[image]) if answers.judged[image] else "",
        }

    rows = [
        {
            "file": images.files[image],
            "split": images.splits[image],
            "label": _JOINED.join(_or_normal(audit, images.names(image))),
            **answered(audit.survey, image),
            "suggested": _JOINED.join(_or_normal(audit, list(suspects[image].suggested))),
            "doubt": round(suspects[image].doubt, 4),
            "duplicates": _JOINED.join(copies[image]),
            **(answered(other, image, "other_") if other else {}),
        }
        for image in images.examined
    ]
    return csv_text([list(rows[0]), *(row.values() for row in rows)])


def audit_facts(audit: Audit) -> dict[str, Any]:
    images, survey, concepts = audit.images, audit.survey, audit.concepts

    def label(names: list[str]) -> str | list[str]:
        """A list only where the data allows several classes an image."""
        names = _or_normal(audit, names)
        return names[0] if len(names) == 1 and (audit.model.config.normal_class or not multi_label) else names

    def shares(of: np.ndarray, concept: int) -> dict[str, float]:
        return {audit.model.classes[label]: round(float(of[label, concept]), 4) for label in survey.shown_classes}

    def region(image: int, number: int) -> dict[str, object]:
        return {"file": images.files[image], "box": survey.looks[image].grid.boxes(np.array(number)).round(2).tolist()}

    multi_label = images.dataset.multi_label
    return {
        "format": FORMAT,
        "model": audit.name,
        "data": images.dataset.name,
        "split": images.split,
        "figure": survey.figure,
        "figures": survey.figures,
        "corrections": CORRECTIONS.dump_python(audit.corrections, mode="json"),
        "concepts": [
            {
                "id": concept,
                "name": (audit.names or {}).get(concept),
                "area": round(float(concepts.areas[images.examined, concept].mean()), 4),
                "h_plus": shares(survey.plus, concept),
                "h_minus": shares(survey.minus, concept),
                "figure_without": survey.without[concept],
                "regions": [region(*place) for place in typical],
            }
            for concept in concepts.ids
            if (typical := concepts.typical(concept))
        ],
        "suspects": [
            {
                "file": images.files[suspect.image],
                "label": label(images.names(suspect.image)),
                "suggested": label(list(suspect.suggested)),
                "doubt": round(suspect.doubt, 4),
            }
            for suspect in audit.suspects
        ],
        "duplicates": [
            {
                "files": [images.files[pair.first], images.files[pair.second]],
                "splits": [images.splits[pair.first], images.splits[pair.second]],
                "likeness": round(pair.likeness, 3),
            }
            for pair in audit.duplicates
        ],
    }


def _or_normal(audit: Audit, names: list[str]) -> list[str]:
    normal = audit.model.config.normal_class
    return names or ([normal] if normal else [])
