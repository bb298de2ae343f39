"""What the JavaScript takes for granted, and no type checker can see."""

import re
from collections import Counter

import pytest

from tests.browser.detectors import spot_detector
from tests.evidence.synthetic import RED, colour_evidence, painted
from wsl_viz import explain
from wsl_viz.viewer import payload
from wsl_viz.viewer.assets import WEB, script
from wsl_viz.viewer.view import View

DECLARED = re.compile(r"^(?:export )?(?:async )?(?:function\*?|class|const|let) (\w+)", re.MULTILINE)


ENTRIES = [*WEB.glob("*/main.js"), *WEB.glob("site/*-worker.js"), WEB / "site/learn.js"]


@pytest.mark.parametrize("entry", sorted(path.relative_to(WEB).as_posix() for path in ENTRIES))
def test_no_name_is_declared_twice(entry):
    """The modules are joined into one scope, where that would stop a whole page."""
    names = Counter(DECLARED.findall(script(entry)))
    assert names and [name for name, count in names.items() if count > 1] == []
    assert not re.search(r"^import ", script(entry), re.MULTILINE), "a component cannot load another file"


def declared(interface):
    """The fields of an interface in payload.d.ts, with those that it extends."""
    source = (WEB / "payload.d.ts").read_text(encoding="utf-8")
    base, body = re.search(rf"^interface {interface} (?:extends (\w+) )?{{(.*?)^}}", source, re.M | re.S).groups()
    return set(re.findall(r"^  (\w+)\??:", body, re.M)) | (declared(base) if base else set())


def test_python_writes_the_fields_that_payload_d_ts_declares():
    picture = painted(160, 160, (RED, (80, 0, 160, 80)))
    evidence, spots = colour_evidence(picture), explain(picture, spot_detector())
    view = View.of(evidence)
    mask = payload.mask(evidence, view)
    written = {
        "ScenePayload": payload.scene(spots),
        "GridLayout": payload.layout(evidence.grid),
        "ModalitiesPayload": payload.modalities(evidence, 0),
        "MaskPayload": mask,
        "FoundObject": mask["objects"][0],
        "ObjectsPayload": payload.found(spots, View.of(spots)),
        "View": view.model_dump(),
    }
    for interface, fields in written.items():
        assert set(fields) == declared(interface) - {"scope", "numbers", "maskInDoubt"}, interface
