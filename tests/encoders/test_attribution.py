"""Any module's evidence, against its own forward pass and against autograd."""

import threading

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image
from torch import nn
from torchvision import transforms

import wsl_viz
from tests.encoders.networks import VISION, stirred
from wsl_viz.encoders.classifiers.attribution import Decomposition
from wsl_viz.encoders.classifiers.layouts import crop_of
from wsl_viz.errors import WslVizError
from wsl_viz.examples import example_photo
from wsl_viz.exports.explanation import evidence_json
from wsl_viz.viewer.payload import scene

IMAGE = example_photo("coffee").pixels.resize((300, 200))
TENSOR = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.4, 0.3)])
SQUARE = transforms.Compose([transforms.Resize((64, 64)), TENSOR])
CROP = transforms.Compose([transforms.Resize(80), transforms.CenterCrop(64), TENSOR])
STAGES = {"depths": [1, 1], "hidden_sizes": [8, 16], "num_labels": 3}


class Tutorial(nn.Module):
    """One pooling used twice, activations as functions, and a deeper head."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.pool = nn.Conv2d(3, 4, 5), nn.Conv2d(4, 6, 5), nn.MaxPool2d(2)
        self.hidden, self.dropout, self.last = nn.Linear(6 * 13 * 13, 12), nn.Dropout(), nn.Linear(12, 3)

    def maps(self, pixels):
        return self.pool(self.second(self.pool(self.first(pixels).relu())).relu())

    def head(self, maps):
        return self.last(self.dropout(self.hidden(maps.view(-1, 6 * 13 * 13)).relu()))

    def forward(self, pixels):
        return self.head(self.maps(pixels))


def plain(*ending, outputs=3):
    pooling = nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(nn.Conv2d(3, 8, 8, 8), nn.ReLU(), *pooling, nn.Linear(8, outputs), *ending)


def hub_vit(**options):
    return transformers.ViTForImageClassification(transformers.ViTConfig(**VISION | {"image_size": 64}, **options))


# How to build it, its grid's side, and whether its maps are exact.
NETWORKS = {
    "timm resnet": (lambda: timm.create_model("test_resnet", num_classes=3), 2, True),
    "hub resnet": (lambda: transformers.ResNetForImageClassification(transformers.ResNetConfig(**STAGES)), 8, True),
    "densenet": (lambda: torchvision.models.DenseNet(4, (1, 1), 8, num_classes=3), 8, True),
    "no linear layer": (lambda: nn.Sequential(nn.Conv2d(3, 3, 8, 8), nn.AdaptiveAvgPool2d(1)), 8, True),
    "flattened": (lambda: nn.Sequential(nn.Conv2d(3, 3, 8, 8), nn.Flatten(), nn.Linear(192, 3)), 8, True),
    "swin": (lambda: timm.models.SwinTransformer(64, 4, 3, 3, "avg", 8, (1, 1), (2, 2), window_size=4), 8, True),
    "convnext": (lambda: timm.create_model("test_convnext", num_classes=3), 2, False),
    "deeper head": (Tutorial, 13, False),
    "timm vit": (lambda: timm.create_model("test_vit", num_classes=3, img_size=64, reg_tokens=2), 4, False),
    "attention pooling": (lambda: timm.create_model("test_vit3", num_classes=3, img_size=64), 4, False),
    "torchvision vit": (lambda: torchvision.models.VisionTransformer(64, 16, 3, 2, 16, 32, num_classes=3), 4, False),
    "hub vit": (hub_vit, 8, False),
    "eager vit": (lambda: hub_vit(attn_implementation="eager"), 8, False),
    "rotary vit": (
        lambda: timm.models.Eva(64, 16, 3, 3, "token", 32, 2, 2, use_rot_pos_emb=True), 4, False,
    ),
}  # fmt: skip


def logits(module, preprocess=SQUARE):
    output = module(preprocess(IMAGE)[None])
    return getattr(output, "logits", output).flatten()


@pytest.mark.parametrize("kind", NETWORKS)
def test_the_maps_add_up_to_the_modules_own_logits(kind):
    build, side, exact = NETWORKS[kind]
    module = stirred(build)
    evidence, expected = wsl_viz.explain(IMAGE, module, preprocess=SQUARE), logits(module)
    np.testing.assert_allclose(evidence.scores, expected, atol=1e-3, rtol=1e-4)
    np.testing.assert_allclose(evidence.probabilities, expected.softmax(dim=0), atol=1e-4)
    assert evidence.class_maps.shape[1:] == (side, side) and evidence.class_maps.std(axis=(1, 2)).min() > 1e-4
    labels = evidence.approximate, b"approximate" in evidence_json(evidence), "approx" in scene(evidence)["mapNote"]
    assert labels == (not exact,) * 3


@pytest.mark.parametrize("kind", ["timm vit", "torchvision vit", "hub vit", "eager vit"])
def test_the_usual_vits_need_no_derivative_through_all_their_tokens(kind, monkeypatch):
    monkeypatch.delattr(Decomposition, "_through_layer")
    assert wsl_viz.explain(IMAGE, stirred(NETWORKS[kind][0]), preprocess=SQUARE).class_maps.std() > 0


def test_an_average_and_a_linear_layer_give_the_class_activation_map():
    module = stirred(plain)
    expected = module[-1](module[:2](SQUARE(IMAGE)).permute(1, 2, 0)).permute(2, 0, 1)
    for layer in (None, "1", module[0]):  # before the ReLU, its gradient does the same
        evidence = wsl_viz.explain(IMAGE, module, preprocess=SQUARE, layer=layer, classes=["a", "b", "a"])
        np.testing.assert_allclose(evidence.class_maps, expected, atol=1e-3)
        assert evidence.model.classes == ("a", "b", "a (2)") and not evidence.approximate


def assert_is_split(maps, parts):
    np.testing.assert_allclose((maps - maps.mean()).ravel() / maps.size, (parts - parts.mean()).ravel(), atol=1e-4)
    assert parts.std() > 1e-3


def test_a_deeper_head_is_split_by_gradient_times_activation():
    module = stirred(Tutorial)
    maps = module.maps(SQUARE(IMAGE)[None]).requires_grad_()
    [gradient] = torch.autograd.grad(module.head(maps)[0, 1], maps)
    found = wsl_viz.explain(IMAGE, module, preprocess=SQUARE).class_maps[1]
    assert_is_split(found, (gradient * maps.detach()).sum(dim=1))


@pytest.mark.parametrize(("layer", "first"), [(None, 2), ("blocks.5.norm1", 5), ("blocks.0", 1)])
def test_a_class_token_is_split_by_what_it_takes_from_each_patch(layer, first):
    module = stirred(lambda: timm.create_model("test_vit", num_classes=3, img_size=64))
    scales = torch.ones(16, requires_grad=True)
    tokens = module._pos_embed(module.patch_embed(SQUARE(IMAGE)[None]))
    token = tokens[0, 0]
    for number, block in enumerate(module.blocks):
        query, key, value = block.attn.qkv(block.norm1(tokens))[0].view(17, 3, 2, -1).permute(1, 2, 0, 3)
        shares = (query[:, :1] @ key.mT * block.attn.scale).softmax(dim=-1)
        patches = shares[..., 1:]
        soft = patches.sqrt() * patches.sum(-1, keepdim=True) / patches.sqrt().sum(-1, keepdim=True)
        shares = torch.cat([shares[..., :1], patches + soft * (scales - 1) * (number >= first)], dim=-1)
        token = token + block.ls1(block.attn.proj((shares @ value).flatten()))
        token, tokens = token + block.ls2(block.mlp(block.norm2(token))), block(tokens)
    normed = (token - token.mean()) / token.std(correction=0).detach() * module.norm.weight
    [gradient] = torch.autograd.grad(module.head(normed)[2], scales)
    assert_is_split(wsl_viz.explain(IMAGE, module, preprocess=SQUARE, layer=layer).class_maps[2], gradient)


@pytest.mark.parametrize(
    ("ending", "outputs", "chances"),
    [
        ([nn.Softmax(1)], 3, lambda z: z),
        ([nn.LogSoftmax(1)], 3, torch.exp),
        ([nn.Sigmoid()], 3, lambda z: z),
        ([], 1, torch.sigmoid),
    ],
)
def test_probabilities_follow_how_the_module_ends(ending, outputs, chances):
    module = stirred(lambda: plain(*ending, outputs=outputs))
    found = wsl_viz.explain(IMAGE, module, preprocess=SQUARE).probabilities
    np.testing.assert_allclose(found, chances(logits(module)), atol=1e-4)


def test_a_crop_is_found_and_nothing_lies_outside_it():
    module = stirred(plain)
    evidence = wsl_viz.explain(IMAGE, module, preprocess=CROP)
    np.testing.assert_allclose(evidence.scores, logits(module, CROP), atol=1e-4)
    boxes = np.array(evidence[0].h_plus)
    assert [*boxes.min(axis=0)[:2], *boxes.max(axis=0)[2:]] == pytest.approx([70, 20, 230, 180], abs=1)
    mask, heat = evidence.segment().mask, evidence.grid.upsample(evidence.class_maps[0], 300, 200)
    assert mask.any() and not mask[:, :69].any() and not heat[:19].any() and heat[21:179, 71:229].all()


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([transforms.Grayscale(), transforms.Resize(50)], (0, 0, 1, 1)),
        ([lambda image: image.crop((30, 0, 150, 100))], (0.1, 0, 0.5, 0.5)),
        ([transforms.Pad((0, 50)), transforms.Resize(64)], (0, -0.25, 1, 1.25)),
    ],
)
def test_other_preprocessing_is_placed_too(steps, expected):
    found = crop_of(lambda image: transforms.Compose([*steps, TENSOR])(image)[None], 300, 200)
    assert found == pytest.approx(expected, abs=0.005)


def test_tensors_lists_and_a_librarys_own_preprocessing():
    module, batch = stirred(plain), torch.stack([SQUARE(IMAGE), SQUARE(IMAGE.rotate(40))])
    np.testing.assert_allclose([one.scores for one in wsl_viz.explain(batch, module)], module(batch), atol=1e-4)
    for one in wsl_viz.explain(
        [IMAGE, transforms.ToTensor()(IMAGE), transforms.PILToTensor()(IMAGE)], module, preprocess=CROP
    ):
        np.testing.assert_allclose(one.scores, logits(module, CROP), atol=1e-4)
    with pytest.warns(UserWarning, match="No preprocess was given"):
        wsl_viz.explain(IMAGE, module)
    module = stirred(lambda: timm.create_model("test_resnet"))
    evidence, own = (
        wsl_viz.explain(IMAGE, module),
        timm.data.create_transform(**timm.data.resolve_data_config(model=module)),
    )
    np.testing.assert_allclose(evidence.scores, logits(module, own), atol=1e-3)
    assert evidence.model.classes[1] == "goldfish"
    module = stirred(lambda: hub_vit(id2label={0: "no", 1: "yes"}))
    processor = transformers.ViTImageProcessor(size={"height": 64, "width": 64})
    evidence = wsl_viz.explain(IMAGE, module, preprocess=processor)
    assert evidence["yes"].score == pytest.approx(
        module(**processor(IMAGE, return_tensors="pt")).logits[0, 1].item(), abs=1e-3
    )


def test_a_large_photo_reaches_the_module_with_all_its_pixels(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (1500, 1600, 3), np.uint8)).save(tmp_path / "large.jpg")
    module, nearest = stirred(plain), lambda image: TENSOR(image.resize((64, 64), Image.Resampling.NEAREST))
    expected = module(nearest(Image.open(tmp_path / "large.jpg"))[None])[0]
    np.testing.assert_allclose(
        wsl_viz.explain(tmp_path / "large.jpg", module, preprocess=nearest).scores, expected, atol=1e-4
    )


def test_a_module_in_training_is_left_as_it_was_and_never_answered_from_a_cache():
    module = stirred(Tutorial).requires_grad_()
    expected = logits(module).detach()
    module.train().pool.eval()
    first = wsl_viz.explain(IMAGE, module, preprocess=SQUARE)
    np.testing.assert_allclose(first.scores, expected, atol=1e-3)
    np.testing.assert_allclose(wsl_viz.explain(IMAGE, first.model).scores, expected, atol=1e-3)
    assert (
        module.dropout.training and not module.pool.training and not any(one._forward_hooks for one in module.modules())
    )
    assert all(one.grad is None and one.requires_grad for one in module.parameters())
    module.first.bias.data += 1
    later = wsl_viz.explain(IMAGE, wsl_viz.explain(IMAGE, module, preprocess=SQUARE).model)
    assert not np.allclose(later.scores, expected, atol=1e-2)
    with pytest.raises(WslVizError, match="save its weights, and import them"):
        wsl_viz.save_model(first.model, "mine")


def test_another_threads_pass_is_not_disturbed():
    module, results = stirred(Tutorial), []
    expected = logits(module)

    def meanwhile(*_):
        if threading.current_thread() is threading.main_thread():
            other = threading.Thread(target=lambda: results.append(logits(module)))
            other.start()
            other.join()

    module.first.register_forward_hook(meanwhile)
    np.testing.assert_allclose(wsl_viz.explain(IMAGE, module, preprocess=SQUARE).scores, expected, atol=1e-3)
    assert len(results) > 1 and all(torch.allclose(one, expected, atol=1e-5) for one in results)


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        (plain(), {"layer": "nine"}, "no layer 'nine'; its parts are 0, 1"),
        (plain(), {"layer": "4"}, "That layer does not give a map"),
        (plain(), {"classes": ["a"]}, "3 outputs, and 1 class names"),
        (plain(), {"preprocess": np.asarray}, "must give a tensor"),
        (plain(), {"preprocess": lambda _: torch.rand(3, 64, 64)}, "another result each time"),
        (plain(), {"preprocess": lambda image: SQUARE(image).flip(2)}, "mirrors the image"),
        (Tutorial(), {"preprocess": TENSOR}, r"fails on an input of \[1, 3, 200, 300\]"),
        (nn.Conv2d(3, 2, 8, 8), {}, "it is not a classifier"),
        ("voc", {}, "are for an nn.Module"),
    ],
)
def test_what_cannot_be_explained_is_refused_by_its_cause(module, options, cause):
    with pytest.raises(WslVizError, match=cause):
        wsl_viz.explain(IMAGE, module, **{"preprocess": SQUARE} | options)
