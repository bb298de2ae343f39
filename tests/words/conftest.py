import pytest

from tests.training.tiny import BACKBONE, multi, single  # noqa: F401
from tests.words.tiny import SIGLIP
from wsl_viz.words import typed


@pytest.fixture(autouse=True)
def tiny_networks(monkeypatch):
    monkeypatch.setenv("WSL_VIZ_WORDS", str(SIGLIP))
    monkeypatch.setattr(typed, "GUIDE", str(BACKBONE))
    monkeypatch.setattr(typed, "SIZE", 64)
