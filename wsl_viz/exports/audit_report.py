"""An audit's files: report.html, images.csv and audit.json. docs/audit.md describes them."""

import html
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.corrections import CORRECTIONS
from wsl_viz.audits.predictions import Predictions
from wsl_viz.audits.residuals import Residuals
from wsl_viz.data.files import storable
from wsl_viz.data.image_bags import name_within
from wsl_viz.data.tables import csv_text
from wsl_viz.encoders.feature_store import decode
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.batch import BagRow
from wsl_viz.exports.bag_results import BAGS, bag_row, bag_table
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import saving_files, write_file
from wsl_viz.viewer.audit_payload import AUDIT_SHEETS, findings, image_set
from wsl_viz.viewer.audit_pictures import AuditPictures
from wsl_viz.viewer.payload import THUMBNAIL_SIDE, jpeg_url
from wsl_viz.viewer.standalone import offline_page

FORMAT = 1
SHOWN = 24  # suspect labels on the page of a model of numbers
SUMMARISED = 10  # lines of findings that a summary prints
_JOINED = "; "


def write_audit(audit: Audit, folder: Path, other: Predictions | None = None, progress: Progress = SILENT) -> None:
    files = {
        "audit.json": json.dumps(audit_facts(audit), indent=1),
        "images.csv": images_csv(audit, other),
        "report.html": report_html(audit, other, AuditPictures(audit.first, progress)),
    }
    if audit.images.dataset.bag_by:
        files[BAGS] = csv_text(bag_table([_bag_row(audit, bag) for bag in audit.images.examined]))
    for name, text in files.items():
        write_file(folder / name, text.encode(), sync=False)


def report_html(audit: Audit, other: Predictions | None = None, pictures: AuditPictures | None = None) -> str:
    """The Audit page without its corrections' controls. It needs no network."""
    pictures, images = pictures or AuditPictures(audit.first), audit.images
    title = f"Audit of {audit.name}{', corrected,' * bool(audit.corrections)} on {images.dataset.name} ({images.split})"
    data = {"name": audit.name, "imageSet": image_set(audit, pictures), "findings": findings(audit, pictures, other)}
    return offline_page(title, "audit/report.js", AUDIT_SHEETS, data)


def images_csv(audit: Audit, other: Predictions | None = None) -> str:
    """A row for each image of the examined split."""
    images, suspects = audit.images, {suspect.image: suspect for suspect in audit.suspects}
    copies: dict[int, list[str]] = {image: [] for image in range(len(images))}
    for pair in audit.duplicates:
        copies[pair.first].append(images.files[pair.second])
        copies[pair.second].append(images.files[pair.first])

    def answered(answers: Predictions, image: int, prefix: str = "") -> dict[str, object]:
        return {
            f"{prefix}answer": _JOINED.join(_or_normal(audit, answers.names(image))),
            f"{prefix}probability": round(answers.predictions[image].probability, 4),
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
        return names[0] if len(names) == 1 and (audit.model.config.normal_class or images.one_label) else names

    def shares(of: np.ndarray, concept: int) -> dict[str, float]:
        return {audit.model.classes[label]: round(float(of[label, concept]), 4) for label in survey.shown_classes}

    def region(image: int, number: int) -> dict[str, object]:
        member, layout, own = survey.predictions[image].layout.locate(number)
        return {"file": _image_files(audit, image)[member], "box": layout.boxes(np.array(own)).round(2).tolist()}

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


def _image_files(audit: Audit, image: int) -> list[str]:
    """The names of a bag's images, or of the one image. A frame is named below its video."""
    root, name = audit.images.dataset.root or Path(), audit.images.files[image]
    paths = [member.path for member in audit.images.samples[image].members]
    return [name_within(one, root) if one.is_relative_to(root) else f"{name}/{one.name}" for one in paths] or [name]


def _bag_row(audit: Audit, bag: int) -> BagRow:
    return bag_row(audit.images.files[bag], _image_files(audit, bag), audit.model.predict(audit.inputs.encodings[bag]))


def _or_normal(audit: Audit, names: list[str]) -> list[str]:
    normal = audit.model.config.normal_class
    return names or ([normal] if normal else [])


@dataclass(frozen=True, eq=False, repr=False)
class ResidualAudit(Residuals):
    """What `audit` gives for a model of numbers. `suspects` lists every label, the largest held-out residual first."""

    @property
    def summary(self) -> str:
        lines = [
            f"{self.file(one)}: {one.target} is labelled {one.label:g}, and estimated at {one.estimate}"
            for one in self.suspects[:SUMMARISED]
        ]
        return "\n".join([*lines, f"These are the largest of {len(self.suspects):,} held-out errors."])

    def to_csv(self) -> bytes:
        rows = [
            [storable(self.file(one)), one.target, one.label, *one.estimate[:3], one.residual] for one in self.suspects
        ]
        return csv_text([["file", "target", "label", "value", "low", "high", "residual"], *rows]).encode("utf-8-sig")

    def to_html(self) -> str:
        rows = []
        for one in self.suspects[:SHOWN]:
            picture = ""
            with suppress(WslVizError):  # the file has gone since
                picture = f'<img alt="" src="{jpeg_url(decode(one.sample).within(THUMBNAIL_SIDE))}">'
            texts = storable(self.file(one)), one.target, f"{one.label:g}", str(one.estimate)
            rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in (picture, *map(html.escape, texts))) + "</tr>")
        title = html.escape(storable(f"Suspect labels of {self.dataset.name} ({self.split})"))
        header = "".join(f"<th>{one}</th>" for one in ("Image", "File", "Target", "Label", "Held-out estimate (90%)"))
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><h1>{title}</h1>'
            "<p>The labels that are furthest from their cross-validated estimates.</p>"
            f'<table cellpadding="8"><tr>{header}</tr>{"".join(rows)}</table></html>'
        )

    def save(self, folder: str | Path, *, against: object = None, progress: Progress = SILENT) -> None:
        """Write images.csv and report.html. The options are those of `Audit.save`, but a comparison is refused."""
        if against is not None:
            self.model.refuse_numbers("a comparison")
        with saving_files(Path(folder)) as draft:
            (draft / "images.csv").write_bytes(self.to_csv())
            (draft / "report.html").write_text(self.to_html(), encoding="utf-8")
