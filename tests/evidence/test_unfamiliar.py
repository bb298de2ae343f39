import json
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

import wsl_viz
from tests.evidence.synthetic import painted
from tests.training.tiny import BACKBONE, FORMATS, photo, squares, train
from wsl_viz.bag import Bag
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.models.config import AnomalyConfig
from wsl_viz.models.head import Head
from wsl_viz.models.out_of_distribution import is_blank_or_noise
from wsl_viz.models.postprocessing import Postprocessing
from wsl_viz.models.terms import MemoryBank
from wsl_viz.training.class_centres import centres_of, fit_class_centres

WHITE = Image.new("RGB", (300, 200), "white")
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (900, 1200, 3), dtype=np.uint8))


def test_a_new_model_knows_its_own_photos_from_others_and_a_multi_label_one_need_not(tmp_path):
    data = squares(tmp_path / "squares")
    model = train(data)
    assert (
        wsl_viz.load_model(model.folder).postprocessing[0].class_centres.reach
        == model.postprocessing[0].class_centres.reach
    )
    assert not any(wsl_viz.explain(photo(data, index), model).unfamiliar for index in range(6))
    for strange in (WHITE, painted(160, 120, ((250, 240, 0), (0, 0, 160, 100)))):
        assert wsl_viz.explain(strange, model).unfamiliar
    wsl_viz.explain(WHITE, model).save(tmp_path / "out")
    assert json.loads((tmp_path / "out" / "evidence.json").read_text())["answer"]["unfamiliar"] is True
    assert not wsl_viz.explain(WHITE, train(squares(tmp_path / "both", multi_label=True), "both")).unfamiliar


@pytest.mark.parametrize("count", [5, 100])
def test_few_new_images_of_the_classes_fall_out_of_reach(count):
    random = torch.Generator().manual_seed(0)
    means = torch.randn(4, 1, 64, generator=random)
    spreads = 0.4 + 0.4 * torch.rand(4, count + 500, 1, generator=random)
    embeddings = functional.normalize(means + spreads * torch.randn(4, count + 500, 64, generator=random), dim=-1)
    familiar = centres_of(list(embeddings[:, :count]))
    distances = 1 - (embeddings[:, count:] @ familiar.centres.T).amax(dim=-1)
    assert (distances > familiar.reach).float().mean() < 0.03 and familiar.reach < 1.3 * distances.max()


def test_a_few_stray_training_photos_do_not_make_everything_familiar():
    random = torch.Generator().manual_seed(0)
    embeddings = torch.randn(4, 1, 64, generator=random) + 0.5 * torch.randn(4, 40, 64, generator=random)
    clean = centres_of(list(functional.normalize(embeddings, dim=-1)))
    embeddings[:, :2] = torch.randn(4, 2, 64, generator=random)
    assert centres_of(list(functional.normalize(embeddings, dim=-1))).reach < 1.2 * clean.reach


def test_a_model_stored_without_centres_disowns_blanks_and_noise_but_no_photo_passes_for_those(tmp_path):
    stored = shutil.copytree(FORMATS / "model-2-corrected", tmp_path / "stored")
    shutil.copytree(BACKBONE, stored / "backbone")
    assert all(wsl_viz.explain(image, stored).unfamiliar for image in (WHITE, NOISE))
    assert not any(is_blank_or_noise(example_photo(name).pixels) for name in EXAMPLES)


def test_neighbouring_frames_do_not_vouch_for_each_other():
    random = torch.Generator().manual_seed(0)
    days = torch.randn(1, 1, 64, generator=random) + 0.6 * torch.randn(24, 1, 64, generator=random)
    frames = functional.normalize(days + 0.02 * torch.randn(24, 20, 64, generator=random), dim=-1)
    centres = centres_of([frames[:4].flatten(0, 1)])
    assert (1 - frames[4:] @ centres.centres[0] > centres.reach).float().mean() < 0.2


def frame(shift, brightness=1.0):
    """What a camera sees of the coffee cup as it is nudged, or the light changes."""
    image = example_photo("coffee").pixels.resize((300, 200))
    return image.crop((shift, 0, shift + 270, 200)).point(lambda value: brightness * value)


@cache
def camera_model(kind):
    encoder = wsl_viz.Encoder(size=224, layers=(8, 12))
    encodings, head = (
        [encoder.encode(frame(shift)) for shift in (0, 1)],
        Head(torch.zeros(1, 1, 768), torch.zeros(1, 1)),
    )
    if kind == "normal":
        bank = MemoryBank(functional.normalize(Bag.stack(encodings).regions), torch.tensor([0.01, 0.01]))
        head = replace(head, pooling=wsl_viz.Pooling(3, 3, 0.0)).with_terms(bank)
        return wsl_viz.Model.of(encoder, head, ["anomaly"], finding=AnomalyConfig(one_class=True, novelty_threshold=3))
    after = Postprocessing(class_centres=fit_class_centres(encodings, np.ones((2, 1))))
    return replace(wsl_viz.Model.of(encoder, head, ["cup"]), postprocessing=(after,))


@pytest.mark.parametrize(("kind", "size"), [("classes", 224), ("classes", 112), ("normal", 224)])
def test_near_duplicate_training_frames_admit_new_frames_at_any_size_but_no_foreign_photo(kind, size):
    model = camera_model(kind).encoding_with(size=size)
    assert not any(wsl_viz.explain(image, model).unfamiliar for image in (frame(9), frame(20, 0.7)))
    assert all(wsl_viz.explain(example_photo(name).pixels, model).unfamiliar for name in ("cat", "mountain"))


def test_the_shipped_models_disown_what_is_not_theirs():
    assert not wsl_viz.explain(example_photo("mountain").pixels, "scenes").unfamiliar
    assert wsl_viz.explain(example_photo("cat").pixels, "scenes").unfamiliar
    assert not wsl_viz.explain(example_photo("cat").pixels, "imagenet").unfamiliar
    assert wsl_viz.explain(Image.linear_gradient("L"), "imagenet").unfamiliar
