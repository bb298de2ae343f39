import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps
from sklearn.linear_model import Ridge

import wsl_viz
from tests.audits.planted import mark_concepts, train
from wsl_viz import Mute
from wsl_viz.audits import suspects
from wsl_viz.audits.concepts import ConceptClusters
from wsl_viz.examples import EXAMPLES, example_photo


def test_the_mark_leads_the_evidence_and_the_score_falls_without_it(audit):
    survey, marks, warm = audit.survey, mark_concepts(audit), audit.model.label("warm")
    assert survey.plus[warm, marks].sum() > 0.8
    assert survey.minus[1 - warm, marks].sum() > 0.8
    assert survey.probability_without(warm)[marks].min() < survey.probability_without(warm)[0] - 0.2


def test_concepts_keep_their_numbers_when_features_are_rounded_otherwise_and_under_another_head(audit):
    random, encodings = torch.Generator().manual_seed(0), list(audit.inputs.encodings)
    regions = torch.cat([one.regions for one in encodings])
    head = replace(audit.inputs.head, weight=torch.randn(audit.inputs.head.weight.shape, generator=random))

    def perturbed(features):
        return (features.float() * (1 + 1e-4 * torch.randn(features.shape, generator=random))).half()

    for _ in range(3):
        others = [replace(one, features=perturbed(one.features)) for one in encodings]
        found = ConceptClusters.of(head, others, audit.survey.targets, audit.images.examined)
        assert (found.assign(regions)[0] == audit.concepts.clusters.assign(regions)[0]).float().mean() > 0.99


def test_shares_are_those_of_each_images_own_evidence(audit):
    totals = np.zeros_like(audit.survey.plus)
    for image in audit.images.examined:
        [label], evidence = audit.images.samples[image].labels, audit.evidence(image)
        for region in evidence.regions(label)[0]:
            totals[label, audit.concepts.members[image].flat[region]] += max(evidence.class_maps[label].flat[region], 0)
    np.testing.assert_allclose(audit.survey.plus, totals / totals.sum(axis=1, keepdims=True), atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"sizes": (64, 96)}, {"k_minus": 0}, {"pooling": "smooth", "epochs": 2}])
def test_a_score_without_a_concept_is_that_of_the_model_with_it_muted(planted, options):
    audit = wsl_viz.audit(planted, train(planted, **options))
    model, clusters = audit.model, audit.concepts.clusters
    for concept in (1, *mark_concepts(audit)):
        muted = wsl_viz.Model(
            model.config, (), tuple(clusters.muting(head, [concept]) for head in model.heads), model.fusion
        )
        for image in (0, 20):
            expected = muted.predict([encodings[image] for encodings in audit.inputs.scales]).scores
            np.testing.assert_allclose(audit.survey.scores_without[image, concept], expected, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"sizes": (64, 96)}, {"normal_class": "cold"}], ids=str)
def test_scores_and_answers_are_those_of_explain(planted, options):
    audit = wsl_viz.audit(planted, train(planted, **options))
    assert_as_explained(audit)
    assert_as_explained(audit.corrected(Mute(concept=mark_concepts(audit)[0])))


def test_a_multi_label_model_on_class_folders_answers_as_in_explain(single, multi):
    model = train(multi)
    head = replace(model.heads[0], bias=model.heads[0].bias - 50)
    audit = wsl_viz.audit(single, replace(model, heads=(head,)))
    assert_as_explained(audit)
    assert audit.survey.names(0) == [] and not audit.survey.right.any()


def assert_as_explained(audit):
    for image in range(0, len(audit.images), 5):
        found = audit.model.predict(audit.images.samples[image].path)
        np.testing.assert_allclose(audit.survey.scores[image], found.scores, atol=1e-5)
        assert [*audit.survey.names(image), audit.model.no_class][0] == found.answer
        assert audit.survey.predictions[image].probability == pytest.approx(found.answer_probability, abs=1e-5)


def test_leaving_one_out_in_closed_form_equals_refitting():
    random = np.random.default_rng(0)
    points, wanted, weights = random.normal(size=(12, 5)), random.normal(size=(12, 2)), random.uniform(0, 2, 12)
    found = suspects.leave_one_out(*map(torch.from_numpy, (points, wanted, weights)))
    for row in range(12):
        others = np.arange(12) != row
        ridge = Ridge(suspects.RIDGE, fit_intercept=False).fit(points[others], wanted[others], weights[others])
        np.testing.assert_allclose(found[row], ridge.predict(points[[row]])[0], atol=1e-8)


def test_swapped_labels_come_first(planted, tmp_path):
    data = shutil.copytree(planted / "train", tmp_path / "swapped")
    (data / "cold" / "3.png").rename(data / "warm" / "was cold.png")
    (data / "warm" / "7.png").rename(data / "cold" / "was warm.png")
    audit = wsl_viz.audit(data, train(data))
    doubted = {audit.images.files[one.image]: one.suggested for one in audit.suspects[:2] if one.doubt > 0.5}
    assert doubted == {"warm/was cold.png": ("cold",), "cold/was warm.png": ("warm",)}
    assert audit.suspects[2].doubt < 0.5


def test_near_duplicates_are_found_and_those_across_splits_come_first(planted, tmp_path):
    data, photos = (
        shutil.copytree(planted, tmp_path / "doubled"),
        [example_photo(name).within(320) for name in EXAMPLES],
    )
    edits = {
        "val": lambda photo: photo.reduce(2),
        "test": lambda photo: ImageOps.crop(photo, 16),
        "train": lambda photo: ImageEnhance.Brightness(photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT)).enhance(1.05),
    }
    for (split, edit), photo in zip(edits.items(), photos, strict=False):
        photo.save(data / "train" / "cold" / f"for {split}.png")
        edit(photo).save(data / split / "cold" / "copy.jpg", quality=60)
    audit = wsl_viz.audit(data, train(data))
    pairs = [{audit.images.files[one.first], audit.images.files[one.second]} for one in audit.duplicates]
    expected = [{f"train/cold/for {split}.png", f"{split}/cold/copy.jpg"} for split in edits]
    assert pairs in (expected, [expected[1], expected[0], expected[2]])
