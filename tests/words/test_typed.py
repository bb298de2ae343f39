import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional

import wsl_viz
from tests.training.tiny import BACKBONE, FORMATS, photo
from tests.words.tiny import ENCODER, SAVED, SIGLIP
from wsl_viz import WslVizError, from_words
from wsl_viz.bag import Bag
from wsl_viz.encoders import guided, text
from wsl_viz.encoders.hub import PINS
from wsl_viz.models.head import Head
from wsl_viz.words import typed


def test_a_map_is_the_log_odds_that_transformers_own_modules_give():
    siglip = transformers.SiglipModel.from_pretrained(SIGLIP).eval().requires_grad_(False)
    tokenizer, side = Tokenizer.from_file(str(SIGLIP / "tokenizer.json")), siglip.config.vision_config.image_size
    tokenizer.enable_padding(length=siglip.config.text_config.max_position_embeddings)
    ids = [tokenizer.encode(f"a photo of a {name}.").ids for name in ("coffee cup", *text.BACKGROUND_PROMPTS)]
    names = functional.normalize(siglip.text_model(input_ids=torch.tensor(ids)).pooler_output, dim=1)

    pixels = np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)
    tokens = siglip.vision_model((torch.tensor(pixels) / 127.5 - 1).permute(2, 0, 1)[None]).last_hidden_state[0]
    alone = functional.normalize(siglip.vision_model.head(tokens[:, None]))  # a sequence of one has all the attention
    encoder = replace(ENCODER, size=side, rounded=False)
    looks = wsl_viz.Encoder(str(BACKBONE), side, keep_aspect=False, rounded=False).encode(pixels)
    square = alone.T.unflatten(1, (round(len(alone) ** 0.5), -1))
    spread = functional.interpolate(square[None], looks.grid.shape, mode="bilinear")[0].flatten(1).T
    likeness = torch.cosine_similarity(looks.regions[:, None], looks.regions[None], dim=2)
    logits = (
        guided.LOGIT_SCALE * functional.normalize((guided.ATTENTION_SCALE * likeness).softmax(1) @ spread) @ names.T
    )
    expected = typed.GAIN * (logits[:, 0] - logits[:, 1:].logsumexp(1)) + typed.OFFSET

    found = wsl_viz.explain(pixels, from_words("Coffee_cup", encoder)).class_maps[0].ravel()
    assert expected.std() > 0.05
    np.testing.assert_allclose(found, expected, atol=5e-3)


def test_a_class_is_the_same_alone_and_among_others_and_reads_the_photo_once(multi, monkeypatch):
    alone = wsl_viz.explain(photo(multi), classes=["spoon"])
    monkeypatch.delattr(guided.GuidedNetwork, "forward")
    among = wsl_viz.explain(photo(multi), classes="coffee cup, spoon", k_plus=3, k_minus=2, alpha=0.5)
    assert among.model.classes == ("coffee cup", "spoon") and among.model.config.multi_label
    np.testing.assert_allclose(among.class_maps[1], alone.class_maps[0], atol=1e-3)
    ordered = np.sort(among.class_maps[1].ravel())
    assert among["spoon"].score == pytest.approx(ordered[-3:].mean() + 0.5 * ordered[:2].mean(), abs=1e-4)


def test_a_not_word_counts_against_its_class_where_it_is_seen_and_nowhere_for_it(multi, monkeypatch):
    monkeypatch.setattr(typed, "OFFSET", typed.OFFSET - wsl_viz.explain(photo(multi), classes="snow").class_maps.mean())
    monkeypatch.setattr(typed, "COMPETITION", None)
    plain = wsl_viz.explain(photo(multi), classes="wolf, snow, dog")
    against = wsl_viz.explain(photo(multi), classes="wolf, not snow, dog")
    assert against.model.classes == ("wolf", "dog")
    lost, snow = plain.class_maps[0] - against.class_maps[0], torch.from_numpy(plain.class_maps[1])
    lead = typed.CONTRAST * (snow - torch.from_numpy(plain.class_maps[0]))
    np.testing.assert_allclose(lost, typed.NEGATIVE_COST * snow.sigmoid() * lead.sigmoid(), atol=5e-2)
    np.testing.assert_allclose(against.class_maps[1], plain.class_maps[2], atol=1e-3)
    assert against["wolf"].low < plain["wolf"].low - 1
    np.testing.assert_allclose(against.head.only([1, 0]).maps(against.encoding), against.class_maps[::-1], atol=1e-3)


def competing(*maps):
    """Each class's score, where a region's features are the classes' own maps."""
    head = Head(torch.eye(len(maps))[:, None], torch.zeros(len(maps), 1), typed.POOLING)
    return head.with_terms(typed.COMPETITION).scores(Bag.of(torch.stack(maps, dim=1))), head.scores(
        Bag.of(torch.stack(maps, dim=1))
    )


def blobs(*peaks):
    return (
        torch.stack([height - (torch.arange(200) - place).abs() / 2 for place, height in peaks]).amax(0).clamp(min=-8)
    )


def test_of_names_on_the_same_regions_only_the_best_is_present():
    found, alone = competing(blobs((50, 6)), blobs((50, 7)), blobs((51, 5)))
    assert (
        (alone > 0).all()
        and (found > 0).tolist() == [False, True, False]
        and float(found[1]) == pytest.approx(float(alone[1]), abs=1e-3)
    )


@pytest.mark.parametrize(
    "maps",
    [
        (blobs((50, 7)), blobs((66, 4))),
        (blobs((50, 7), (150, 4)), blobs((50, 4), (150, 6))),
        (blobs((50, 5)),) * 3,
    ],
    ids=["a horse and its rider", "a husky beside a wolf", "a tie"],
)
def test_names_that_each_win_somewhere_keep_their_scores(maps):
    torch.testing.assert_close(*competing(*maps), atol=1e-3, rtol=0)


@pytest.mark.parametrize("words", ["dog, not dog", "Dog, not a dog", "dogs, not dog", "hot dog, not hotdog"])
def test_a_class_is_not_held_against_itself(words):
    model = from_words(words)
    assert model.classes == (words.split(",")[0],) and not model.heads[0].terms


def test_a_stored_model_gives_the_same_maps_without_its_text_side(multi, monkeypatch):
    model = from_words("wolf, not snow, dog")
    made, stored = wsl_viz.explain(photo(multi), model), wsl_viz.save_model(model, "wolves")
    assert list(map(type, stored.heads[0].terms)) == [typed.NegativePrompts, typed.Competition]
    monkeypatch.delattr(text.TextEncoder, "embed")
    assert (wsl_viz.explain(photo(multi), "wolves").class_maps == made.class_maps).all()
    assert list(map(str, typed.phrases_of(stored))) == ["wolf, not snow", "dog"]
    pixels = np.array(made.photo.pixels.resize((64, 64)))
    np.testing.assert_allclose(stored.to_module()(pixels).scores, wsl_viz.explain(pixels, stored).scores, atol=1e-2)


def test_the_saved_example_keeps_its_scores(multi, monkeypatch):
    monkeypatch.chdir(FORMATS)  # its guide is named from there
    scores = wsl_viz.explain(photo(multi), SAVED).scores
    np.testing.assert_allclose(scores, np.loadtxt(SAVED / "scores.txt"), atol=0.05)


def test_the_usual_backbone_has_each_background_prompt_shipped():
    (digest, shipped), *others = load_file(text.SHIPPED).items()
    assert (digest, others, len(shipped)) == (PINS[typed.READER].digest, [], len(set(text.BACKGROUND_PROMPTS)))
    assert torch.equal(text.background_embeddings("no such backbone", digest), shipped.float())


def test_what_cannot_be_used_is_named(multi, tmp_path, monkeypatch):
    with pytest.raises(WslVizError, match="a model has its own"):
        wsl_viz.explain(photo(multi), "voc", classes=["cat"])
    with pytest.raises(WslVizError, match="longer than the model can read"):
        from_words("q " * 40)
    with pytest.raises(WslVizError, match="SigLIP backbone and a guide"):
        from_words("cat", replace(ENCODER, guide=None))
    with pytest.raises(WslVizError, match="not a SigLIP model"):
        from_words("cat", replace(ENCODER, backbone=str(BACKBONE)))
    shutil.copytree(SIGLIP, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer.json"))
    monkeypatch.setenv("WSL_VIZ_WORDS", str(tmp_path / "bare"))
    assert typed.is_ready(ENCODER) and not typed.is_ready(typed.words_encoder())
    with pytest.raises(WslVizError, match=r"need the model's tokenizer\.json"):
        from_words("cat")
