import pytest

import wsl_viz
from tests.finding.synthetic import coarser_backbone
from tests.training.tiny import BACKBONE
from wsl_viz.data.reading import read_dataset


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return {"backbone": coarser_backbone(tmp_path_factory.mktemp("backbone"))}


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The embedded set of faults, and a model trained on it with nothing chosen but its normal class."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSL_VIZ_HOME", str(tmp_path_factory.mktemp("finding")))
        dataset = read_dataset("faults")
        return dataset, wsl_viz.train(dataset, "faults", backbone=str(BACKBONE), normal_class="Good")


@pytest.fixture
def faults(trained):
    return trained[0]


@pytest.fixture
def detector(trained):
    return trained[1]
