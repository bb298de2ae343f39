"""What the browser is sent of an audit: its album once, and its findings after each correction."""

import numpy as np

from wsl_viz.auditing.answers import Answers
from wsl_viz.auditing.audit import Audit
from wsl_viz.auditing.concepts import ASIDE
from wsl_viz.auditing.corrections import CORRECTIONS, Mute
from wsl_viz.auditing.survey import EXAMPLES, MINUS, PLUS, Survey
from wsl_viz.colours import DIVERGING
from wsl_viz.data.splits import spread
from wsl_viz.models.card import SCORE_TITLES
from wsl_viz.viewer.audit_pictures import LARGE, Pictures
from wsl_viz.viewer.payload import Payload, jpeg_url, layout, packed

AUDIT_SHEETS = ("widgets/aim.css", "audit/auditor.css", "audit/reliance.css", "audit/cards.css")
# Past these, a row shows the concept's typical patches and not those of its own class.
ILLUSTRATED_CLASSES, ILLUSTRATED_ROWS = 40, 3
ASIDE_LEVEL = -128  # in a map of int8


def album(audit: Audit, pictures: Pictures) -> Payload:
    """All that no correction changes."""
    images, dataset = audit.images, audit.images.dataset
    return {
        "split": images.split,
        "classes": dataset.classes,
        "multiLabel": dataset.multi_label,
        "nothing": audit.original.config.normal_class or "no class",
        "colours": {"diverging": DIVERGING},
        "count": len(images),
        "sharp": pictures.side == LARGE,
        "images": [
            {
                "index": image,
                "file": images.files[image],
                "split": images.splits[image],
                "photo": jpeg_url(thumbnail),
                "width": pictures.grids[image].width,
                "height": pictures.grids[image].height,
                "grid": layout(pictures.grids[image]),
                "members": packed(audit.concepts.members[image], "u1"),
            }
            for image, thumbnail in pictures.thumbnails.items()
        ],
        "duplicates": [vars(pair) for pair in audit.duplicates],
    }


def findings(audit: Audit, pictures: Pictures, other: Answers | None = None) -> Payload:
    """`other` is a second model's answers. After a correction, it is by default the original's."""
    survey, concepts, images = audit.survey, audit.concepts, audit.images
    muted = {one.concept for one in audit.corrections if isinstance(one, Mute)}
    shown = [_class_rows(survey, label, rank < ILLUSTRATED_CLASSES) for rank, label in enumerate(survey.shown_classes)]
    typical = {concept: spread(concepts.typical(concept), EXAMPLES) for concept in concepts.ids}
    rows = [row for one in shown for side in ("plus", "minus") for row in one[side]]
    places = {place for some in (*typical.values(), *(row["patches"] for row in rows)) for place in some}
    suggested = {suspect.image: suspect.suggested for suspect in audit.suspects}
    before = Answers(audit.original, images, audit.first.survey.looks) if audit.corrections else None
    other = other or before
    return {
        "figure": SCORE_TITLES[survey.figure],
        "overall": survey.figure_on(images.examined),
        "before": before and before.figures,
        "labels": [images.names(image) for image in range(len(images))],
        "excluded": [image for image, item in enumerate(images.items) if item.excluded],
        "now": _verdicts(survey, pictures, suggested),
        "other": other and _verdicts(Answers(other.model, images, other.looks), pictures, {}),
        "otherName": None if other is None or other is before else other.model.name,
        "concepts": [
            {
                "id": concept,
                "name": (audit.names or {}).get(concept),
                "area": float(concepts.areas[images.examined, concept].mean()),
                "without": survey.without[concept],
                "muted": concept in muted,
                "patches": typical[concept],
            }
            for concept in concepts.ids
            if typical[concept]
        ],
        "setsAside": any(head.muting for head in audit.model.heads),
        "reliance": shown,
        "patches": {f"{image},{region}": jpeg_url(one) for (image, region), one in pictures.patches(places).items()},
        "suspects": [vars(suspect) for suspect in audit.suspects],
        "corrections": CORRECTIONS.dump_python(audit.corrections, mode="json"),
        "sentences": list(map(str, audit.corrections)),
        "notes": audit.notes,
    }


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


def _verdicts(answers: Answers, pictures: Pictures, suggested: dict[int, tuple[str, ...]]) -> Payload:
    """Each pictured image's answer, with the maps of its labels and answers, all on one scale of colour."""
    names = answers.data_names
    peaks = [np.abs(one).max() for look in spread(answers.looks, 200) for one in look.maps.values()]
    limit = max(float(np.percentile(np.array(peaks, np.float32), 80)), 1e-6)

    def verdict(image: int) -> Payload:
        look, best = answers.looks[image], int(answers.ranked[image].argmax())
        wanted = {names[best], *answers.names(image), *answers.images.names(image), *suggested.get(image, ())}
        levels = {names[label]: (one * np.float32(127 / limit)).clip(-127, 127) for label, one in look.maps.items()}
        return {
            "answer": answers.names(image),
            "best": names[best],
            "probability": round(answers.probability(image), 5),
            "right": bool(answers.right[image]) if answers.judged[image] else None,
            "grid": layout(look.grid),
            "maps": {
                name: packed(np.where(look.aside, ASIDE_LEVEL, one.round()), "i1")
                for name, one in levels.items()
                if name in wanted
            },
        }

    return {
        "figures": answers.figures,
        "limit": limit,
        "images": {image: verdict(image) for image in pictures.thumbnails},
    }
