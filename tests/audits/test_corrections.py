from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax

import wsl_viz
from tests.audits.planted import mark_concepts, train
from tests.training.tiny import Notes
from wsl_viz import Exclude, Mute, Paint, Relabel, WslVizError
from wsl_viz.audits import job
from wsl_viz.audits.corrections import CORRECTIONS
from wsl_viz.data.reading import read_dataset
from wsl_viz.models.terms import NegativePrompts


def mutes(audit):
    return [Mute(concept=concept) for concept in mark_concepts(audit)]


def test_a_correction_updates_the_audit_and_can_be_undone(audit):
    mended = audit.corrected(*mutes(audit))
    assert audit.survey.figures["test"] <= 20 <= 90 <= mended.survey.figures["test"]
    assert not mended.survey.plus[:, mark_concepts(audit)].any()
    assert mended.undone() is audit
    assert mended.corrected(*mutes(audit)) is mended


def test_the_planted_case_holds_by_a_wide_margin(audit):
    def chances_of_the_truth(one):
        test = np.array(one.images.splits) == "test"
        return softmax(one.survey.scores, axis=1)[test][one.survey.targets[test] > 0]

    assert chances_of_the_truth(audit).max() < 0.4
    assert chances_of_the_truth(audit.corrected(*mutes(audit))).min() > 0.6


def test_the_page_a_script_and_a_job_make_the_same_model(audit, planted, tmp_path):
    made = (*mutes(audit), Exclude(file="train/cold/0.png"))
    stepwise = audit.corrected(*made[:-1]).corrected(made[-1])
    scripted = wsl_viz.correct(planted, "plain", "scripted", corrections=made)
    params = {"data": planted, "model": "plain", "split": None, "corrections": CORRECTIONS.dump_python(made)}
    job.run(params, tmp_path, Notes())
    for other in (scripted, stepwise.save_model("saved"), job.refitted_by(tmp_path, audit.model)):
        torch.testing.assert_close(other.heads[0].weight, stepwise.model.heads[0].weight)
        torch.testing.assert_close(other.heads[0].terms[-1].muted, stepwise.model.heads[0].terms[-1].muted)


def test_paint_on_one_photo_holds_on_others(audit):
    def painted(file, name, shows, colour_of):
        members = audit.concepts.members[audit.images.index(file)]
        return Paint(file=file, name=name, shows=shows, regions=np.flatnonzero(colour_of(members)).tolist())

    def is_mark(members):
        return np.isin(members, mark_concepts(audit))

    def on_mark(of, name):
        image = of.images.index("test/cold/1.png")
        return of.evidence(image).class_maps[of.model.label(name)][is_mark(of.concepts.members[image])].mean()

    mended = audit.corrected(painted("train/warm/0.png", "warm", False, is_mark))
    assert on_mark(mended, "warm") < 0.25 * on_mark(audit, "warm")
    assert (
        on_mark(audit, "cold")
        < 0
        < on_mark(audit.corrected(painted("train/warm/0.png", "cold", True, is_mark)), "cold")
    )


def test_labels_export_as_a_table_that_train_reads(audit, tmp_path):
    mended = audit.corrected(Relabel(file="train/cold/1.png", names=["warm"]), Exclude(file="val/warm/0.png"))
    assert not mended.survey.right[mended.images.index("train/cold/1.png")]
    (table := tmp_path / "labels.csv").write_text(mended.labels_table(), encoding="utf-8")
    read = read_dataset(table)
    assert {split: len(samples) for split, samples in read.splits.items()} == {"train": 24, "val": 5, "test": 10}
    changed = [one.path for one in read.splits["train"] if read.classes[one.labels[0]] != one.path.parent.name]
    assert [path.parts[-2:] for path in changed] == [("cold", "1.png")]


def test_a_multi_label_set_is_corrected_and_exported(multi, tmp_path):
    audit = wsl_viz.audit(multi, train(multi))
    mended = audit.corrected(Mute(concept=1), Relabel(file="JPEGImages/train00.jpg", names=["green", "red"]))
    assert mended.images.files[mended.suspects[0].image] == "JPEGImages/train00.jpg"
    assert "blue" in mended.suspects[0].suggested
    (table := tmp_path / "labels.csv").write_text(mended.labels_table(), encoding="utf-8")
    assert [one.labels for one in read_dataset(table).splits["train"]] == [
        one.labels for one in mended.images.samples[:18]
    ]
    assert set(mended.save_model("mended").config.scores) == {"map"}


@pytest.mark.parametrize(
    "options", [{"sizes": (64, 96)}, {"pooling": "smooth"}, {"pool_first": True}, {"solver": "mantra"}], ids=str
)
def test_every_kind_of_model_is_stored_as_it_was_audited(planted, options):
    audit = wsl_viz.audit(planted, train(planted, **options, epochs=2))
    mended = audit.corrected(Mute(concept=audit.survey.leading(audit.survey.plus[1])[0][0]))
    stored = mended.save_model("mended")
    assert all(head.terms for head in stored.heads)
    scores = wsl_viz.evaluate(planted, stored, split="val").scores
    np.testing.assert_allclose(scores, mended.survey.scores[mended.images.held], atol=1e-3)


def test_a_corrected_model_keeps_what_it_set_aside_when_it_is_corrected_again(audit, planted):
    again = wsl_viz.audit(planted, audit.corrected(*mutes(audit)).save_model("once"))
    assert not mark_concepts(again)
    elsewhere = int(again.concepts.members[again.images.index("test/cold/0.png")][2, 0])
    twice = again.corrected(Mute(concept=elsewhere)).save_model("twice")
    first, second = (wsl_viz.explain(planted / "test" / "cold" / "0.png", one).set_aside for one in ("once", twice))
    assert first.any() and second[first].all() and second.sum() > first.sum()
    assert sum("is ignored" in line for line in twice.config.corrections) == len(mutes(audit)) + 1


def test_a_model_from_other_data_keeps_or_names_the_classes_that_this_data_lacks(single, multi):
    def two_classes(data):
        dataset = read_dataset(data)
        kept = tuple(replace(one, boxes=None) for one in dataset.splits["train"] if 2 not in one.labels)
        return replace(dataset, classes=dataset.classes[:2], splits={"all": kept})

    rivals = wsl_viz.audit(two_classes(single), train(single, "rivals")).corrected(Mute(concept=1))
    assert rivals.model.classes == ("blue", "green")
    assert "no longer knows the classes that squares lacks: red" in rivals.notes[-1]
    several = wsl_viz.audit(two_classes(multi), train(multi, "several")).corrected(Mute(concept=1))
    torch.testing.assert_close(several.model.heads[0].weight[2], several.original.heads[0].weight[2])
    with pytest.raises(WslVizError, match="is single-label"):
        wsl_viz.audit(multi, "rivals").corrected(Mute(concept=1))


def test_a_corrected_model_keeps_its_not_words(multi):
    model = train(multi)
    regions = model.encoders[0].encode(multi / "JPEGImages" / "train00.jpg").regions
    direction = regions[0] - regions.mean(dim=0)
    prompts = NegativePrompts(direction[None], -(direction @ regions.mean(dim=0))[None], torch.full((3, 1), 0.5))
    audit = wsl_viz.audit(multi, replace(model, heads=(model.heads[0].with_terms(prompts),)))
    [head] = audit.corrected(Exclude(file="JPEGImages/train01.jpg")).save_model("mended").heads
    torch.testing.assert_close(head.term(NegativePrompts).weight, prompts.weight)
    assert (head.region_scores(regions) < head.without(NegativePrompts).region_scores(regions))[:, 0].all()


def test_corrections_that_make_no_sense_are_refused(audit):
    for cause, corrections in {
        "no such image": [Exclude(file="nowhere.png")],
        "no class 'hot'": [Relabel(file="train/cold/0.png", names=["hot"])],
        "has one label": [Relabel(file="train/cold/0.png", names=[])],
        "numbered 0 to 63": [Paint(file="train/cold/0.png", name="cold", shows=True, regions=[64])],
        "cannot be painted": [Paint(file="train/cold/0.png", name="hot", shows=True, regions=[0])],
        "every concept": [Mute(concept=concept) for concept in audit.concepts.ids],
        "same labels": [Exclude(file=f"train/cold/{number}.png") for number in range(12)],
    }.items():
        with pytest.raises(WslVizError, match=cause):
            audit.corrected(*corrections)
    with pytest.raises(WslVizError, match="no correction"):
        audit.save_model("same")


def test_a_detector_stops_raising_alarms_at_a_muted_mark(planted):
    audit = wsl_viz.audit(planted, train(planted, normal_class="cold"))
    stored, marked_normal = audit.corrected(*mutes(audit)).save_model("mended"), planted / "test" / "cold" / "0.png"
    assert [wsl_viz.explain(marked_normal, model).answer for model in ("plain", stored)] == ["warm", "cold"]
    assert wsl_viz.explain(planted / "test" / "warm" / "0.png", stored).answer == "warm"
    assert set(stored.config.scores) == {"auroc"}
