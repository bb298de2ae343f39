import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import wsl_viz
from tests.audits.planted import mark_concepts, train
from tests.training.tiny import FORMATS
from wsl_viz import Exclude, Mute, Paint, Relabel, WslVizError
from wsl_viz.audits.corrections import Edit
from wsl_viz.audits.store import CorrectionStore

OF_IMAGES = (
    Paint(file="train/warm/0.png", name="warm", shows=False, regions=(0, 1)),
    Relabel(file="train/cold/1.png", names=("warm",)),
    Exclude(file="val/warm/0.png"),
)


def test_each_model_and_data_set_has_its_own_and_any_one_can_be_taken_back(audit, planted, tmp_path):
    made = (Mute(concept=2), *OF_IMAGES)
    CorrectionStore(audit).apply([Edit(add=made)])
    assert CorrectionStore(wsl_viz.audit(planted, "plain")).read() == (made, 0)
    assert CorrectionStore(wsl_viz.audit(planted, train(planted, "other", alpha=0))).read() == ((), 0)
    assert CorrectionStore(wsl_viz.audit(shutil.copytree(planted, tmp_path / "marks"), "plain")).read() == ((), 0)
    cold = Relabel(file="train/cold/1.png", names=("cold",))
    CorrectionStore(audit).apply([Edit(remove=made[1:2]), Edit(add=(cold,))])
    assert CorrectionStore(audit).read() == ((made[0], made[3], cold), 0)


def test_edits_at_the_same_time_are_all_kept(audit):
    made = [Exclude(file=file) for file in audit.images.files]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: CorrectionStore(audit).apply([Edit(add=(one,))]), made))
    assert set(CorrectionStore(audit).read()[0]) == set(made)


def test_a_mute_follows_its_concept_to_another_number(audit):
    clusters = audit.concepts.clusters
    CorrectionStore(audit).apply([Edit(add=(Mute(concept=1),))])
    reversed_ids = replace(clusters, owners=len(clusters.ids) + 1 - clusters.owners)
    renumbered = replace(audit, concepts=replace(audit.concepts, clusters=reversed_ids))
    assert CorrectionStore(renumbered).read() == ((Mute(concept=clusters.ids[-1]),), 0)


def test_the_correction_of_a_replaced_image_waits_for_it_to_come_back(planted, tmp_path):
    data = shutil.copytree(planted, tmp_path / "marks")
    first = wsl_viz.audit(data, train(data))
    CorrectionStore(first).apply([Edit(add=(Mute(concept=mark_concepts(first)[0]), *OF_IMAGES))])
    shutil.copy(data / "test/cold/0.png", data / "train/cold/1.png")
    changed = wsl_viz.audit(data, "plain")
    store = CorrectionStore(changed)
    store.apply([Edit(remove=OF_IMAGES[:1])])
    assert store.read() == ((Mute(concept=mark_concepts(changed)[0]), OF_IMAGES[2]), 1)
    assert OF_IMAGES[1] in CorrectionStore(first).read()[0]


def test_the_first_format_opens_and_a_damaged_or_newer_file_is_left_alone(audit):
    store, saved = CorrectionStore(audit), (FORMATS / "corrections-1.json").read_text()
    store.path.parent.mkdir()
    store.path.write_text(saved)
    assert store.read() == ((*(Mute(concept=one) for one in mark_concepts(audit)), *OF_IMAGES), 0)
    for cause, text in {"damaged": saved[:-20], "newer": saved.replace('"format":1', '"format":2')}.items():
        store.path.write_text(text)
        with pytest.raises(WslVizError, match=cause):
            store.apply([Edit(add=OF_IMAGES)])
        assert store.path.read_text() == text
