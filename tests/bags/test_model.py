import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from tests.svm.samples import planted_csv
from wsl_viz.bags import Recipe, load_model, read_bags, save_model, train_model
from wsl_viz.errors import WslVizError

EXAMPLE = Path(__file__).with_name("format-1.safetensors")


@pytest.mark.parametrize("names", [("no", "yes"), ("a", "b", "c")])
@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(),
        Recipe(kernel="linear", C=100, lam=1),
        Recipe("mantra", "rbf", 100),
        Recipe("MI-SVM", C=300),
    ],
    ids=str,
)
def test_a_saved_model_predicts_as_before(recipe, names, tmp_path):
    model, new = train_model(read_bags(planted_csv(names), "t.csv"), recipe), read_bags(planted_csv(names, seed=1), "u")
    save_model(model, tmp_path / "model")
    before, after = model.predict(new), load_model(tmp_path / "model").predict(new)
    assert [one.score for one in after] == pytest.approx([one.score for one in before])
    assert [one.label for one in after] == [new.classes[target] for target in new.targets]
    planted = [(bag[:, target].argmax(), target) for bag, target in zip(new.bags, new.targets, strict=True)]
    assert np.mean([one.h_plus == at for one, (at, target) in zip(after, planted, strict=True) if target]) > 0.9


@pytest.mark.parametrize("recipe", [Recipe(kernel="multi-rbf"), Recipe("symil-thesis", lam=1)], ids=str)
def test_a_saved_model_keeps_its_kernel_and_scaling(recipe, bags_file, tmp_path):
    data = read_bags(bags_file)
    model = train_model(data, recipe)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.title == recipe.title
    assert [one.score for one in loaded.predict(data)] == [one.score for one in model.predict(data)]


def test_format_1_still_loads():
    # Instance scores are 2 (f1 - 1) / 4 - f2 + 0.5.
    first, second = load_model(EXAMPLE).predict(read_bags(b"bag,F2,f1\na,0,5\na,1,1\nb,3,1", "t.csv", n_features=2))
    assert (first.label, first.score, first.h_plus, first.h_minus) == ("yes", 2, 0, 1)
    assert (second.label, second.instance_scores.tolist()) == ("no", [-2.5])


def test_format_2_still_loads():
    # An instance scores 3 k(x, (0, 0)) - 2 k(x, (1, 2)) + 0.25, with multi-RBF's gamma of 0.1 and no scaling.
    def k(squared_distance):
        return np.mean(np.exp(-squared_distance * np.array([0.1, 0.2, 0.4, 0.8, 1.6])))

    model = load_model(EXAMPLE.with_name("format-2.safetensors"))
    [one] = model.predict(read_bags(b"bag,f1,f2\na,0,1\na,1,2", "t.csv", n_features=2))
    assert one.instance_scores == pytest.approx([3 * k(1) - 2 * k(2) + 0.25, 3 * k(5) - 2 + 0.25])


def test_a_models_radius_means_asinh_scaling():
    [one] = load_model(altered(radius=2)).predict(read_bags(b"bag,f1,f2\na,9,3", "t.csv", n_features=2))
    assert one.instance_scores == pytest.approx([np.arcsinh(2) - np.arcsinh(3) / 2 + 0.5])


def test_other_features_are_refused(bags_file):
    data = read_bags(bags_file)
    with pytest.raises(WslVizError, match="4 features, where the model takes 2"):
        load_model(EXAMPLE).predict(data)
    with pytest.raises(WslVizError, match="titled 'f2'"):
        load_model(EXAMPLE).predict(replace(data, bags=[np.ones((1, 2))], features=("f1", "age")))


def altered(arrays=None, **fields):
    description = load_model(EXAMPLE).description.model_dump() | fields
    tensors = safetensors.numpy.load_file(EXAMPLE) | (arrays or {})
    return safetensors.numpy.save(tensors, {"wsl_viz_bags": json.dumps(description)})


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (b"", "not a bag model"),
        (EXAMPLE.read_bytes()[:-4], "not a bag model"),
        (safetensors.numpy.save({"weight": np.ones(1)}), "not a bag model"),
        (altered(format=3), "in format 3"),
        (altered(method="os.system"), "not known"),
        (altered(kernel="rbf"), "support_vectors is missing"),
        (altered({"support_vectors": np.ones((1, 2)), "dual_coef": np.ones((1, 1))}, kernel="rbf"), "gamma is missing"),
        (altered(classes=["a", "b", "c"]), "intercept is missing or damaged"),
        (altered({"coef": np.full((1, 2), np.nan)}), "coef is missing or damaged"),
        (altered({"scale": np.zeros(2)}), "scale is missing or damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_model_is_refused(file, message):
    with pytest.raises(WslVizError, match=f"^m.safetensors: .*{message}"):
        load_model(file, "m.safetensors")


@pytest.mark.parametrize("labelled", [True, False])
def test_a_column_too_many_or_too_few_is_named(labelled):
    def table(*titles, label=True):
        random = np.random.default_rng(0)
        rows = [[f"b{row // 3}", *[row // 3 % 2] * label, *random.random(len(titles))] for row in range(60)]
        return "\n".join(",".join(map(str, row)) for row in [["bag", *["label"] * label, *titles], *rows]).encode()

    model = train_model(read_bags(table("x", "y"), "t.csv"), Recipe(kernel="linear", C=1, lam=1))
    with pytest.raises(WslVizError, match="not trained on 'Weight'"):
        model.predict(model.read(table("x", "Weight", "y", label=labelled), "u.csv"))
    with pytest.raises(WslVizError, match="the table lacks 'y'"):
        model.predict(model.read(table("x", label=labelled), "u.csv"))
