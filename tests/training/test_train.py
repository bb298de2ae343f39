import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import wsl_viz
from tests.training.tiny import BACKBONE, COLOURS, DESCENT, FLAGS, Notes, photo, train
from wsl_viz.cli.main import main
from wsl_viz.data.images import read_photo
from wsl_viz.encoders.backbone import Backbone
from wsl_viz.errors import WslVizError
from wsl_viz.models.catalog import list_models
from wsl_viz.models.terms import MutedConcepts, NegativePrompts
from wsl_viz.pooling.presets import PRESETS
from wsl_viz.training.fine_tuning import augment
from wsl_viz.training.previews import read_shown
from wsl_viz.training.prototypes import PATCH_SIDE, PATCHES
from wsl_viz.viewer import payload

QUICK = {"patches": False}


def own_models():
    return [entry.name for entry in list_models() if not entry.shipped]


def test_labels_alone_teach_where_a_class_is_and_what_its_parts_look_like(multi, tmp_path):
    notes = Notes()
    model = train(multi, progress=notes, workdir=tmp_path / "work")
    evidence = wsl_viz.explain(photo(multi, 1), "tiny")
    assert sorted(model.classes[label] for label in evidence.present) == ["green", "red"]
    for name in ("green", "red"):
        x, y = evidence[name].point
        assert np.argmax(evidence.photo.pixels.getpixel((int(x), int(y)))) == np.argmax(COLOURS[name])

    assert model.config.scores == {"map": 100} and notes.records[-1]["loss"] < notes.records[0]["loss"]
    assert len(list((tmp_path / "work" / "previews").glob("*.webp"))) == len(notes.records) == 5
    assert [name for _, name in read_shown(tmp_path / "work" / "previews")][:2] == ["blue", "green"]

    sheet = np.asarray(Image.open(model.folder / "patches" / "0-2.jpg"))
    assert sheet.shape == (136 * PATCH_SIDE, PATCHES * PATCH_SIDE, 3)
    red, green, _ = sheet[:PATCH_SIDE].mean(axis=(0, 1))
    assert red > green + 50
    assert payload.modalities(evidence, 2)["patches"].startswith("data:image/jpeg")


@pytest.mark.parametrize(
    "options", [*({"pooling": name} for name in PRESETS), {"loss": "ap"}, {"loss": "one-vs-all"}], ids=str
)
def test_every_pooling_and_loss_learns(single, options):
    descends = options.get("loss") == "ap" or PRESETS[options.get("pooling", "wildcat")].beta
    model = train(single, **options | QUICK | (DESCENT if descends else {}))
    assert model.config.scores == {"accuracy": 100}
    assert model.config.scales[0].pooling.counts(64) == PRESETS[options.get("pooling", "wildcat")].counts(64)
    assert model.config.training["loss"] == options.get("loss", "cross-entropy")
    assert not (model.folder / "patches").exists()


def test_with_no_setting_of_gradient_descent_a_head_is_fitted_in_rounds(multi):
    model = wsl_viz.train(multi, "tiny", backbone=str(BACKBONE), sizes=(64,), progress=(notes := Notes()), **QUICK)
    assert model.config.scores == {"map": 100} and model.config.training["learning_rate"] is None
    assert len(notes.records) == model.config.training["epochs"] and model.config.layer_maps == 4


def test_without_validation_every_training_image_is_learnt_from_and_no_score_is_claimed(single, tmp_path):
    data = shutil.copytree(single, tmp_path / "squares")
    (data / "ImageSets/Main/val.txt").rename(data / "ImageSets/Main/test.txt")
    usual = train(data, "usual", **QUICK)
    assert usual.config.data == "squares, 18 images" and len(wsl_viz.evaluate(data, usual, split="held-out").paths) == 6
    model = train(data, validation=False, progress=(notes := Notes()), **QUICK)
    assert (model.config.data, model.config.scores, notes.warnings) == ("squares, 18 images", {}, [])
    with pytest.raises(WslVizError, match="No images of squares were held out"):
        wsl_viz.evaluate(data, model, split="held-out")


def test_architecture_b_pools_the_features_before_the_classifier(multi):
    model = train(multi, pool_first=True, pooling="mantra", maps=2, **QUICK | DESCENT)
    evidence, [head] = wsl_viz.explain(photo(multi), model), model.heads
    features = evidence.features.flatten(0, 1)
    expected = (head.weight @ (features.amax(dim=0) + features.amin(dim=0)) + head.bias).mean(dim=1)
    np.testing.assert_allclose(evidence.scores, expected, atol=1e-4, rtol=1e-4)
    assert (evidence.scores > 0).tolist() == [True, False, False]


def test_several_sizes_get_a_head_each_and_a_fusion(multi):
    model = train(multi, sizes=(96, 64), **QUICK)
    small, large = (wsl_viz.explain(photo(multi), model, scale=scale) for scale in (0, 1))
    assert (small.grid.shape, large.grid.shape, model.config.scores) == ((8, 10), (10, 13), {"map": 100})
    weight, bias, own = model.fusion.weight.numpy(), model.fusion.bias.numpy(), []
    for evidence in (small, large):
        own += [evidence[label].score - evidence[label].offset for label in range(3)]
    np.testing.assert_allclose([small.scores, large.scores], [weight @ own + bias] * 2, atol=1e-4)
    assert (small.scores > 0).tolist() == [True, False, False]


def test_a_second_run_with_other_settings_does_not_run_the_backbone(single, monkeypatch):
    first = train(single, "first", **QUICK)
    monkeypatch.delattr(Backbone, "features")
    assert train(single, "second", k_plus=2, alpha=0.2, maps=8, **QUICK).heads[0].weight.shape[1] == 8
    assert torch.equal(train(single, "again", **QUICK).heads[0].weight, first.heads[0].weight)


def test_fine_tuning_changes_the_backbone_and_needs_no_cache(single, monkeypatch, home):
    monkeypatch.setenv("WSL_VIZ_CACHE_GB", "0")
    model = train(single, fine_tune=True, **QUICK | DESCENT)
    before, after = (load_file(folder / "model.safetensors") for folder in (BACKBONE, model.folder / "backbone"))
    assert not any(torch.equal(before[key], after[key]) for key in before.keys() - {"embeddings.mask_token"})
    assert [wsl_viz.explain(photo(single, label), model).ranking[0] for label in range(3)] == [0, 1, 2]
    assert not list(home.glob("cache/*/*"))


def test_augmentation_follows_its_seed(single):
    first, again, other = (
        augment(Image.open(photo(single)), (64, 48), np.random.default_rng(seed)) for seed in (0, 0, 1)
    )
    assert torch.equal(first, again) and not torch.equal(first, other)


def test_the_command_warns_of_bad_files_and_never_overwrites_silently(single, tmp_path, capsys):
    for index in range(6):
        (folder := tmp_path / "set" / list(COLOURS)[index % 3]).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo(single, index), folder)
    (tmp_path / "set" / "red" / "cut.jpg").write_bytes(photo(single).read_bytes()[:900])
    (tmp_path / "set" / "empty").mkdir()
    (tmp_path / "set" / "lone").mkdir()
    read_photo(photo(single)).pixels.convert("L").save(tmp_path / "set" / "lone" / "1.png")
    command = ["train", str(tmp_path / "set"), "--name", "mine", *FLAGS, "--no-patches"]
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert "Saved mine" in out and "nan" not in out.rpartition("mine")[2].lower()
    assert all(line.startswith("warning: ") for line in err.splitlines())
    assert all(words in err for words in ("cut.jpg", "no image: empty", "cannot be scored: blue, green, lone"))

    assert main([*command, "--maps", "2"]) == 1
    assert capsys.readouterr().err == "wsl-viz: A model called 'mine' already exists: choose another name.\n"
    assert main([*command, "--maps", "2", "--overwrite"]) == 0
    assert wsl_viz.load_model("mine").config.layer_maps == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epochs": 0}, "epochs"),
        ({"k_plus": "many"}, "k\\+ must be a count"),
        ({"pooling": "median"}, "no pooling called"),
        ({"sizes": (5000,)}, "sizes"),
        ({"epoch": 3}, "epoch"),
        ({"split": "test"}, "has no split"),
        ({"loss": "cross-entropy"}, "one label per image"),
        ({"fine_tune": True, "sizes": (64, 96)}, "one size"),
        ({"fine_tune": True, "solver": "symil"}, "frozen backbone"),
        ({"backbone": str(BACKBONE.parents[1])}, "has no config.json"),
        ({"name": "../out"}, "cannot be a model's name"),
    ],
    ids=str,
)
def test_a_bad_setting_gets_one_sentence(multi, options, cause):
    with pytest.raises(WslVizError, match=cause) as refusal:
        train(multi, **options)
    assert "\n" not in str(refusal.value) and not own_models()


def test_training_from_a_model_keeps_its_muted_concepts_and_not_words(single):
    first = train(single, "first", k_plus=2, **QUICK)
    width = first.heads[0].weight.shape[-1]
    prompts = NegativePrompts(torch.zeros(1, width), torch.zeros(1), torch.tensor([[1.0], [0], [0]]))
    muted = MutedConcepts(
        torch.zeros(1, 2, width), torch.tensor([[1.0, 0]]), torch.tensor([[0.0, 1]]), torch.zeros(width)
    )
    wsl_viz.save_model(replace(first, heads=(first.heads[0].with_terms(prompts, muted),)), "corrected")
    model = wsl_viz.train(single, "next", start="corrected", **QUICK)
    assert (model.heads[0].term(NegativePrompts).cost[:, 0] > 0).tolist() == [True, False, False]
    assert model.heads[0].term(MutedConcepts).muted.tolist() == [[0, 1]]
    assert "had learned from 18 of these images" in model.config.cautions[-1]
