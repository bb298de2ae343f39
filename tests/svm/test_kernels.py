import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from tests.svm.samples import planted
from wsl_viz.svm import MANTRA, SyMIL, WitnessSVM, spaces
from wsl_viz.svm.bag_index import pack


def five_rbfs(these, those, gamma):
    return np.mean([rbf_kernel(these, those, gamma=gamma * times) for times in (1, 2, 4, 8, 16)], axis=0)


def test_multi_rbf_is_the_mean_of_five_from_half_the_usual_gamma():
    instances, layout = pack(planted()[0])
    space = spaces.make_space("multi-rbf", instances, layout, None)
    assert space.gamma == pytest.approx(0.5 / np.square(instances[:, None] - instances).sum(axis=-1).mean())
    assert space.rows(np.arange(len(instances))) == pytest.approx(
        five_rbfs(instances, instances, space.gamma), abs=1e-4
    )


def test_all_instances_as_landmarks_give_the_kernel_itself_despite_repeats(monkeypatch):
    instances, layout = pack([bag.repeat(2, axis=0) for bag in planted(10)[0]])
    monkeypatch.setattr(spaces, "LANDMARKS", len(instances))
    space = spaces.LandmarkSpace(instances, layout, 0.3, 5)
    assert space.instances @ space.instances.T == pytest.approx(five_rbfs(instances, instances, 0.3), abs=1e-4)
    coef = np.random.default_rng(0).normal(size=(2, space.dimension - 1))
    vectors, weights = space.support(coef)
    assert five_rbfs(instances, vectors, 0.3) @ weights.T == pytest.approx(space.instances @ coef.T, abs=1e-4)


@pytest.mark.parametrize("kind", [SyMIL, MANTRA, WitnessSVM])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_many_instances_are_learned_through_landmarks(kind, form, monkeypatch):
    monkeypatch.setattr(spaces, "MAX_EXACT_INSTANCES", 100)
    monkeypatch.setattr(spaces, "LANDMARKS", 40)
    bags, targets = planted(60)
    model = kind(kernel="multi-rbf").fit(list(map(form, bags)), targets)
    assert model.support_vectors_.shape == (40, 4)
    assert model.score(*planted(seed=1)) > 0.9
