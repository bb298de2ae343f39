"""An audit's data for the browser: the images once, and the findings after each correction."""

import numpy as np

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.concepts import ASIDE
from wsl_viz.audits.corrections import CORRECTIONS, Mute
from wsl_viz.audits.predictions import Predictions
from wsl_viz.audits.survey import EXAMPLES, MINUS, PLUS, Survey
from wsl_viz.colours import DIVERGING
from wsl_viz.data.splits import spread
from wsl_viz.models.card import SCORE_TITLES
from wsl_viz.models.terms import MutedConcepts
from wsl_viz.viewer.audit_pictures import LARGE, AuditPictures
from wsl_viz.viewer.payload import Payload, jpeg_url, layout, packed

AUDIT_SHEETS = ("widgets/cursor.css", "audit/auditor.css", "audit/reliance.css", "audit/cards.css")
# Past these, a row shows the concept's typical patches and not those of its own class.
ILLUSTRATED_CLASSES, ILLUSTRATED_ROWS = 40, 3
BORDER_SHARE = 0.75  # of a concept's share of all regions, above which it is taken for a background
MUTED_LEVEL = -128  # in a map of int8


def image_set(audit: Audit, pictures: AuditPictures) -> Payload:
    """The images, and all else that no correction changes."""
    images, dataset = audit.images, audit.images.dataset
    return {
        "split": images.split,
        "classes": dataset.classes,
        "multiLabel": not images.one_label,
        "nothing": audit.original.config.normal_class or "no class",
        "colours": {"diverging": DIVERGING},
        "kind": dataset.kind,
        "count": len(images),
        "fullSize": pictures.side == LARGE,
        "images": [
            {
                "index": image,
                "file": images.files[image],
                "split": images.splits[image],
                "photo": jpeg_url(thumbnail),
                "width": pictures.grids[image].width,
                "height": pictures.grids[image].height,
                "grid": layout(pictures.grids[image]),
                "members": packed(audit.survey.predictions[image].picture.show(audit.concepts.members[image]), "u1"),
            }
            for image, thumbnail in pictures.thumbnails.items()
        ],
        "duplicates": [vars(pair) for pair in audit.duplicates],
    }


def findings(audit: Audit, pictures: AuditPictures, other: Predictions | None = None) -> Payload:
    """`other` is a second model's answers. After a correction, it is by default the original's."""
    survey, concepts, images = audit.survey, audit.concepts, audit.images
    muted = {one.concept for one in audit.corrections if isinstance(one, Mute)}
    shown = [_class_rows(survey, label, rank < ILLUSTRATED_CLASSES) for rank, label in enumerate(survey.shown_classes)]
    typical = {concept: spread(concepts.typical(concept), EXAMPLES) for concept in concepts.ids}
    rows = [row for one in shown for side in ("plus", "minus") for row in one[side]]
    places = {place for some in (*typical.values(), *(row["patches"] for row in rows)) for place in some}
    suggested = {suspect.image: suspect.suggested for suspect in audit.suspects}
    before = Predictions(audit.original, images, audit.first.survey.predictions) if audit.corrections else None
    other, background = other or before, _backgrounds(audit.first)
    return {
        "figure": SCORE_TITLES[survey.figure],
        "overall": survey.figure_on(images.examined),
        "before": before and before.figures,
        "labels": [images.names(image) for image in range(len(images))],
        "excluded": [image for image, item in enumerate(images.items) if item.excluded],
        "now": _predictions(survey, pictures, suggested),
        "other": other and _predictions(Predictions(other.model, images, other.predictions), pictures, {}),
        "otherName": None if other is None or other is before else other.model.name,
        "concepts": [
            {
                "id": concept,
                "name": (audit.names or {}).get(concept),
                "area": float(concepts.areas[images.examined, concept].mean()),
                "background": bool(background[concept]),
                "without": survey.without[concept],
                "muted": concept in muted,
                "patches": typical[concept],
            }
            for concept in concepts.ids
            if typical[concept]
        ],
        "hasMuted": any(head.term(MutedConcepts) for head in audit.model.heads),
        "reliance": shown,
        "patches": {f"{image},{region}": jpeg_url(one) for (image, region), one in pictures.patches(places).items()},
        "suspects": [vars(suspect) for suspect in audit.suspects],
        "corrections": CORRECTIONS.dump_python(audit.corrections, mode="json"),
        "sentences": list(map(str, audit.corrections)),
        "notes": audit.notes,
    }


def _backgrounds(audit: Audit) -> np.ndarray:
    """bool [1 + K]: the concepts that are about as common along the images' borders as anywhere. A subject is rarer."""
    concepts, border = audit.concepts, np.zeros(len(audit.concepts.ids) + 1)
    for image in audit.images.examined:
        if (ids := concepts.members[image]).ndim == 2:  # a bag of images has no one border
            ring = np.concatenate([ids[0], ids[-1], ids[1:-1, 0], ids[1:-1, -1]])
            border += np.bincount(ring, minlength=len(border)) / len(ring)
    return border > BORDER_SHARE * concepts.areas[audit.images.examined].sum(axis=0)


def _class_rows(survey: Survey, label: int, illustrated: bool) -> Payload:
    def rows(side: int, shares: np.ndarray) -> list[Payload]:
        without, pictured = survey.probability_without(label, side).tolist(), ILLUSTRATED_ROWS * illustrated
        return [
            {
                "id": concept,
                "share": share,
                "probability": without[ASIDE],
                "without": without[concept],
                "patches": survey.examples.get((label, side, concept), []) if rank < pictured else [],
            }
            for rank, (concept, share) in enumerate(survey.leading(shares))
        ]

    plus, minus = rows(PLUS, survey.plus[label]), rows(MINUS, survey.minus[label])
    return {"name": survey.data_names[label], "plus": plus, "minus": minus}


def _predictions(answers: Predictions, pictures: AuditPictures, suggested: dict[int, tuple[str, ...]]) -> Payload:
    """Each pictured image's answer, with the maps of its labels and answers, all on one scale of colour."""
    names = answers.data_names
    peaks = [np.abs(one).max() for prediction in spread(answers.predictions, 200) for one in prediction.maps.values()]
    limit = max(float(np.percentile(np.array(peaks, np.float32), 80)), 1e-6)

    def outcome(image: int) -> Payload:
        prediction, best = answers.predictions[image], int(answers.scores[image].argmax())
        wanted = {names[best], *answers.names(image), *answers.images.names(image), *suggested.get(image, ())}
        levels = {
            names[label]: (one * np.float32(127 / limit)).clip(-127, 127) for label, one in prediction.maps.items()
        }
        return {
            "answer": answers.names(image),
            "best": names[best],
            "probability": round(prediction.probability, 5),
            "right": bool(answers.right[image]) if answers.judged[image] else None,
            "grid": layout(prediction.grid),
            "maps": {
                name: packed(prediction.picture.show(np.where(prediction.aside, MUTED_LEVEL, one.round())), "i1")
                for name, one in levels.items()
                if name in wanted
            },
        }

    return {
        "figures": answers.figures,
        "limit": limit,
        "images": {image: outcome(image) for image in pictures.thumbnails},
    }
