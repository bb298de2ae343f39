import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty WSL_VIZ_HOME for each test."""
    monkeypatch.setenv("WSL_VIZ_HOME", str(tmp_path / "home"))
    if cache := sys.modules.get("wsl_viz.encoders.cache"):
        cache.forget_recent()
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
