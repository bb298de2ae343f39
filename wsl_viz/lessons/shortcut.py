"""The data of the lesson "Right for the wrong reason": the embedded example, before and after a correction."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.corrections import Mute
from wsl_viz.audits.example import ground_concepts
from wsl_viz.data.beetles import SIDE, beetle_mask
from wsl_viz.data.splits import spread
from wsl_viz.viewer import payload
from wsl_viz.viewer.audit_pictures import AuditPictures
from wsl_viz.viewer.payload import Payload

KINDS = ("shortcut", "reliance", "mending")
LEADING_GROUNDS, BEETLE_PARTS = 3, 2
PATCHES, SHOWN_A_CLASS, THUMBNAIL_SIDE = 3, 2, 128
ON_BEETLE = 0.2  # a region lies on a beetle if the beetle covers this much of it


@lru_cache(maxsize=len(KINDS))
def shortcut_material(kind: str, audit: Audit) -> Payload:
    """`audit` is the embedded example's."""
    learned = {"classes": audit.model.classes, "learned": len(audit.images.learned)}
    if kind == "shortcut":
        return learned | {split: _answers(audit, _in_split(audit, split)) for split in ("val", "test")}
    concepts = {"concepts": _concepts(audit)}
    if kind == "reliance":
        return learned | concepts | _evidence(audit, audit.images.learned)
    grounds = frozenset(row["id"] for row in _concepts(audit) if row["ground"])
    return learned | concepts | {"trials": [mended(audit, frozenset()), mended(audit, grounds)]}


@lru_cache(maxsize=2 ** (LEADING_GROUNDS + BEETLE_PARTS + 1))
def mended(audit: Audit, muted: frozenset[int]) -> Payload:
    """The results on the images with swapped backgrounds, after a refit with these rows' concepts muted."""
    concepts = [concept for row, some in enumerate(_rows(audit)) if row in muted for concept in some]
    corrected, swapped = audit.corrected(*(Mute(concept=one) for one in concepts)), _in_split(audit, "test")
    right = int(corrected.survey.right[swapped].sum())
    return {"muted": sorted(muted), "right": right, "count": len(swapped), **_evidence(corrected, swapped)}


@lru_cache(maxsize=1)
def _rows(audit: Audit) -> list[list[int]]:
    """The concepts in each row: the backgrounds that the head uses most, the beetles' parts, and then the rest."""
    leaned_on = audit.survey.plus.sum(axis=0)
    grounds = sorted(ground_concepts(audit), key=lambda concept: -leaned_on[concept])
    parts = [concept for concept in audit.concepts.ids if concept not in grounds][:BEETLE_PARTS]
    rows = [[concept] for concept in sorted(grounds[:LEADING_GROUNDS]) + parts]
    return [row for row in (*rows, grounds[LEADING_GROUNDS:]) if row]


@lru_cache(maxsize=1)
def _concepts(audit: Audit) -> list[Payload]:
    pictures, grounds = AuditPictures(audit), ground_concepts(audit)

    def patches(concepts: list[int]) -> list[str]:
        places = spread([place for concept in concepts for place in audit.concepts.typical(concept)], PATCHES)
        return [payload.jpeg_url(patch) for patch in pictures.patches(places).values()]

    return [
        {"id": row, "gathers": len(concepts), "ground": concepts[0] in grounds, "patches": patches(concepts)}
        for row, concepts in enumerate(_rows(audit))
    ]


def _in_split(audit: Audit, split: str) -> list[int]:
    return [image for image, found in enumerate(audit.images.splits) if found == split]


def _answers(audit: Audit, images: Sequence[int]) -> list[Payload]:
    return [
        {"photo": payload.jpeg_url(audit.evidence(image).photo.within(THUMBNAIL_SIDE)), **_outcome(audit, image)}
        for image in images
    ]


def _outcome(audit: Audit, image: int) -> Payload:
    return {"label": audit.images.samples[image].labels[0], "said": int(audit.survey.scores[image].argmax())}


def _evidence(audit: Audit, images: Sequence[int]) -> Payload:
    """Each row's share of each class's h+, how much of the images' h+ is on a beetle, and a few of them."""
    samples, seen = audit.images.samples, {image: audit.evidence(image) for image in images}
    inside = [
        evidence.grid.downsample(beetle_mask(samples[image].path)).ravel()[evidence.regions(evidence.ranking[0])[0]]
        for image, evidence in seen.items()
    ]
    shown = [
        image
        for label in range(len(audit.model.classes))
        for image in [image for image in images if samples[image].labels == (label,)][:SHOWN_A_CLASS]
    ]
    return {
        "shares": [[float(own[concepts].sum()) for concepts in _rows(audit.first)] for own in audit.survey.plus],
        "onBeetle": float(np.mean(np.concatenate(inside) > ON_BEETLE)),
        "pictures": [{"scene": payload.scene(seen[image], SIDE), **_outcome(audit, image)} for image in shown],
    }
