import pytest

import wsl_viz
from tests.audits.planted import planted, train
from tests.training.tiny import multi, single

__all__ = ["multi", "planted", "single"]


@pytest.fixture
def audit(planted):
    return wsl_viz.audit(planted, train(planted))
