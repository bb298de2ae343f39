import io

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from tests.svm.samples import planted_csv
from wsl_viz.bags import Columns, Recipe, load_model, read_bags, save_model, train_model

NOISE = np.random.default_rng(0).normal(size=(20, 4, 2)).round(3)
BAG, PLACE = np.indices((20, 4))
WITNESS = (BAG >= 10) & (PLACE == BAG % 4)
EXTRAS = {
    "an instance's label": ("q", WITNESS),
    "a signed one": ("q", 2 * WITNESS - 1),
    "a titled one that agrees with nothing": ("patchLabel", (BAG + PLACE) % 2),
    "the bag's label": ("q", BAG >= 10),
    "what the label was cut from": ("q", BAG + 0.5),
    "a second number for the bag": ("q", BAG * 7 % 20),
    "a row's number": ("q", 1000 + 4 * BAG + PLACE),
    "a shuffled one": ("q", np.random.default_rng(0).permutation(80).reshape(20, 4)),
    "a number within the bag": ("q", PLACE),
    "a share that is 0 throughout one class": ("q", (BAG >= 10) * abs(NOISE[..., 0])),
    "a time": ("timestamp", 4.5 * BAG + PLACE),
    "a fold": ("fold", BAG % 5),
    "a titled identifier": ("scanner_id", BAG % 5),
}


def bags_with(extra):
    return np.dstack([NOISE[..., 0], extra, NOISE[..., 1]])


def table(title, extra, labelled=True):
    rows = [[f"s{at}", *[int(at >= 10)] * labelled, *row] for at, bag in enumerate(bags_with(extra)) for row in bag]
    header = [["bag", *["label"] * labelled, "f1", title, "f2"]] if title else []
    return "\n".join(",".join(map(str, row)) for row in header + rows).encode()


def matlab(**variables):
    savemat(file := io.BytesIO(), variables)
    return file.getvalue()


def cells(extra):
    data = np.empty((20, 2), object)
    for at, bag in enumerate(bags_with(extra)):
        data[at] = [bag, int(at >= 10)]
    return matlab(data=data)


@pytest.mark.parametrize(("title", "extra"), EXTRAS.values(), ids=EXTRAS)
def test_it_is_left_out_named_and_can_be_put_back(title, extra):
    files = [("t.csv", table(title, extra), title)] + [("t.mat", cells(extra), "2")] * (title == "q")
    for name, file, column in files:
        data = read_bags(file, name)
        [warning] = data.warnings
        assert np.array_equal(data.bags, NOISE) and warning.startswith("Left out") and column in warning
        for keep in (column, "all"):
            assert np.array_equal(read_bags(file, name, Columns(keep=[keep])).bags, bags_with(extra))


def test_sparse_features_are_screened_and_can_be_ignored():
    rows = sparse.csc_array(bags_with(WITNESS).reshape(80, 3))
    file = matlab(features=rows, bag_ids=BAG.ravel(), labels=BAG.ravel() // 10)
    assert np.array_equal(
        [bag.toarray() for bag in read_bags(file, "t.mat", Columns(ignore=["1"])).bags], NOISE[..., 1:]
    )


def test_a_strong_measurement_stays_with_a_warning():
    data = read_bags(planted_csv(), "t.csv")
    assert data.n_features == 4 and "Used column 3 (f1), column 4 (f2): each separates" in data.warnings[0]
    counts = read_bags(table("atoms", np.random.default_rng(0).poisson(1, (20, 4))), "t.csv")
    assert (counts.n_features, counts.warnings) == (3, ())


@pytest.mark.parametrize(("title", "keep"), [("q", []), ("", []), ("q", ["q"]), ("instance_label", ["instance_label"])])
def test_a_model_leaves_out_what_its_training_did(title, keep, tmp_path):
    data = read_bags(table(title, WITNESS), "t.csv", Columns(keep=keep))
    save_model(train_model(data, Recipe(C=100, lam=1)), tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.n_features == 2 + len(keep)
    for labelled in (True, False):
        new = model.read(table(title, WITNESS, labelled), "new.csv")
        assert [one.score for one in model.predict(new)] == [one.score for one in model.predict(data)]


@pytest.mark.parametrize(("name", "count"), [("musk1", 166), ("musk2", 166), ("elephant", 230), ("fox", 230)])
def test_the_public_sets_keep_every_feature(shared_data, name, count):
    data = read_bags(shared_data / "mil" / f"{name}.csv")
    assert (data.n_features, data.warnings) == (count, ())
