import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

import wsl_viz
from tests.evidence.making import painted
from tests.training.tiny import BACKBONE, FORMATS, photo, squares, train
from wsl_viz.evidence.strangeness import is_featureless
from wsl_viz.examples import EXAMPLES, example_photo
from wsl_viz.training.familiar import familiar_from

WHITE = Image.new("RGB", (300, 200), "white")
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (900, 1200, 3), dtype=np.uint8))


def test_a_new_model_knows_its_own_photos_from_others_and_a_multi_label_one_need_not(tmp_path):
    data = squares(tmp_path / "squares")
    model = train(data)
    assert wsl_viz.load_model(model.folder).heads[0].familiar.reach == model.heads[0].familiar.reach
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
    gists = functional.normalize(means + spreads * torch.randn(4, count + 500, 64, generator=random), dim=-1)
    familiar = familiar_from(list(gists[:, :count]))
    distances = 1 - (gists[:, count:] @ familiar.centres.T).amax(dim=-1)
    assert (distances > familiar.reach).float().mean() < 0.03 and familiar.reach < 1.3 * distances.max()


def test_a_few_stray_training_photos_do_not_make_everything_familiar():
    random = torch.Generator().manual_seed(0)
    gists = torch.randn(4, 1, 64, generator=random) + 0.5 * torch.randn(4, 40, 64, generator=random)
    clean = familiar_from(list(functional.normalize(gists, dim=-1)))
    gists[:, :2] = torch.randn(4, 2, 64, generator=random)
    assert familiar_from(list(functional.normalize(gists, dim=-1))).reach < 1.2 * clean.reach


def test_an_old_model_disowns_blanks_and_noise_but_no_photo_passes_for_those(tmp_path):
    stored = shutil.copytree(FORMATS / "model-2-corrected", tmp_path / "stored")
    shutil.copytree(BACKBONE, stored / "backbone")
    assert all(wsl_viz.explain(image, stored).unfamiliar for image in (WHITE, NOISE))
    assert not any(is_featureless(example_photo(name).pixels) for name in EXAMPLES)


def test_the_shipped_models_disown_what_is_not_theirs():
    assert not wsl_viz.explain(example_photo("mountain").pixels, "scenes").unfamiliar
    assert wsl_viz.explain(example_photo("cat").pixels, "scenes").unfamiliar
    assert not wsl_viz.explain(example_photo("cat").pixels, "imagenet").unfamiliar
    assert wsl_viz.explain(Image.linear_gradient("L"), "imagenet").unfamiliar
