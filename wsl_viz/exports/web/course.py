"""The course for a site: every screen's material, computed ahead for every bundled photo."""

from dataclasses import asdict
from itertools import combinations

from wsl_viz.audits.audit import Audit
from wsl_viz.audits.example import example_audit
from wsl_viz.errors import WslVizError
from wsl_viz.evidence.explain import explain_photos
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.exports.web.folder import Assets
from wsl_viz.lessons import burst, shortcut
from wsl_viz.lessons.course import LESSONS, SCREENS
from wsl_viz.lessons.material import material
from wsl_viz.models.model import Model
from wsl_viz.models.store import load_model
from wsl_viz.progress import Progress
from wsl_viz.viewer import payload
from wsl_viz.viewer.payload import Payload


def course_data(model: Model, assets: Assets, progress: Progress) -> Payload:
    """What site/course.js needs. A screen takes a visitor's photo if the site's model is the only one that it uses."""
    models = {name: load_model(name) for name in dict.fromkeys(name for screen in SCREENS for name in screen.models)}
    materials: dict[str, str] = {}
    for done, (photo, example) in enumerate(EXAMPLES.items()):
        progress.step("Preparing the lessons", done, len(EXAMPLES))
        seen = {name: explain_photos(one, [example_photo(photo)])[0] for name, one in models.items()}
        for index, screen in enumerate(SCREENS):
            if screen.example:
                sent = material(screen, [seen[name] for name in screen.models], example)
                materials[f"{index} {photo}"] = assets.add_payload("lesson", sent)
    progress.step("Preparing the lessons", len(EXAMPLES), len(EXAMPLES))
    trials: dict[str, str] = {}
    for index, screen in enumerate(SCREENS):
        if screen.kind in shortcut.KINDS:
            sent = shortcut.shortcut_material(screen.kind, audit := example_audit(progress))
            trials = trials or _refits(audit, assets, progress)
        elif screen.kind == burst.KIND:
            sent = burst.burst_material(lambda photo: explain_photos(models[burst.MODEL], [photo])[0])
        elif screen.example:
            continue
        else:
            sent = material(screen, [], None)
        materials[f"{index} null"] = assets.add_payload("lesson", sent)
    own = tuple(name for name, one in models.items() if one.config == model.config)
    return {
        "lessons": LESSONS,
        "screens": [asdict(one) | {"takesPhotos": bool(one.example) and one.models == own} for one in SCREENS],
        "gallery": assets.linked([payload.photo_card(name, example_photo(name)) for name in EXAMPLES]),
        "credits": {name: example.credit for name, example in EXAMPLES.items()},
        "presets": payload.CHOICES["presets"],
        "materials": materials,
        "trials": trials,
    }


def _refits(audit: Audit, assets: Assets, progress: Progress) -> dict[str, str]:
    """The last screen's refit for each choice of concepts."""
    rows = [row["id"] for row in shortcut.shortcut_material("mending", audit)["concepts"]]
    choices, refits = [muted for count in range(len(rows) + 1) for muted in combinations(rows, count)], {}
    for done, muted in enumerate(choices, 1):
        try:
            trial = shortcut.mended(audit, frozenset(muted))
        except WslVizError as error:
            trial = {"muted": muted, "errorText": str(error)}
        refits[",".join(map(str, muted))] = assets.add_payload("refit", trial)
        progress.step("Refitting for the last lesson", done, len(choices))
    return refits
