import shutil
import sys

import pytest

import wsl_viz
from tests.training.tiny import FORMATS
from wsl_viz.jobs import Job
from wsl_viz.models import catalog
from wsl_viz.models.importer import import_model

SAVERS = {
    "save": lambda name, _: wsl_viz.save_model(wsl_viz.load_model("old"), name, overwrite=True),
    "rename": lambda name, _: catalog.rename_model("old", name),
    "import": lambda name, folder: import_model(shutil.make_archive(folder / "m", "zip", FORMATS / "model-1"), name),
}


@pytest.fixture(autouse=True)
def queued(home, monkeypatch):
    shutil.copytree(FORMATS / "model-1", home / "models" / "old")
    jobs = [
        Job(id="", kind="train", title="", params={"name": name}, ticket=ticket, token=f"token-{ticket}")
        for ticket, name in enumerate(["Pets", "parts", "parts"])
    ]
    monkeypatch.setattr(catalog, "list_jobs", lambda kinds: jobs)


@pytest.mark.parametrize("way", SAVERS)
def test_no_way_of_saving_takes_the_name_of_a_queued_training(way, tmp_path):
    with pytest.raises(wsl_viz.WslVizError, match="already being trained"):
        SAVERS[way]("pets", tmp_path)
    SAVERS[way](catalog.free_name("pets"), tmp_path)
    assert "pets-2" in [entry.name for entry in catalog.list_models()]


def test_the_job_itself_gets_its_name(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["worker", "token-1"])
    assert catalog.check_new_name("parts").name == "parts"
