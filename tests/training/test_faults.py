"""The real work of each job, ended part-way. tests/jobs covers how the queue then shows it."""

import multiprocessing
import os
import shutil
import signal
import sys

import pytest
import torch

import wsl_viz
from tests.training import tiny
from tests.training.tiny import DESCENT, OPTIONS, Notes
from wsl_viz.errors import WslVizError
from wsl_viz.jobs.causes import cause_of, out_of_disk
from wsl_viz.models.catalog import list_models
from wsl_viz.training import job
from wsl_viz.training.checkpoints import restore, save_checkpoint
from wsl_viz.training.trainable import TrainableHead

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sets a limit on files")


def train(*arguments, **options):
    """By gradient descent, which is what keeps checkpoints."""
    return tiny.train(*arguments, **DESCENT | options)


class Fated(Notes):
    """Calls `fate` at the nth report of a stage."""

    def __init__(self, stage, nth, fate):
        super().__init__()
        self.stage, self.nth, self.fate = stage, nth, fate

    def step(self, stage, done, total):
        super().step(stage, done, total)
        if stage.startswith(self.stage) and self.count(self.stage) == self.nth:
            self.fate()


def forked(work):
    """The exit code of `work` in a child process, which has no imports to wait for."""
    child = multiprocessing.get_context("fork").Process(target=lambda: (torch.set_num_threads(1), work()))
    child.start()
    child.join()
    return child.exitcode


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def params(data, **options):
    return {"data": str(data), "name": "resumed", "options": OPTIONS | DESCENT | {"patches": False} | options}


def own_models():
    return [entry.name for entry in list_models() if not entry.shipped]


def assert_same_head(name, other):
    torch.testing.assert_close(*(wsl_viz.load_model(one).heads[0].weight for one in (name, other)))


def test_a_job_killed_at_every_stage_loses_nothing_and_gives_the_same_model(multi, tmp_path, monkeypatch):
    train(multi, "whole", patches=False)
    monkeypatch.setattr("wsl_viz.encoders.cache.cache_folder", lambda: tmp_path / "cold")
    stages = {
        "Checking": 1,
        "Loading": 1,
        "Extracting": 9,
        "Cross-validating": 10,
        "Training": 12,
        "Finding modalities": 2,
    }
    for stage, nth in stages.items():
        progress = Fated(stage, nth, die)
        assert forked(lambda progress=progress: job.run(params(multi), tmp_path, progress)) == -signal.SIGKILL
        assert own_models() == ["whole"]
    notes = Notes()
    assert job.run(params(multi), tmp_path, notes)["scores"] == {"map": 100}
    assert notes.count("Extracting") == notes.count("Training") == notes.count("Cross-validating") == 0
    assert_same_head("resumed", "whole")
    # Killed once more, after it stored the model and before it said so.
    assert job.run(params(multi), tmp_path, Notes())["model"] == "resumed"
    with pytest.raises(WslVizError, match="already exists"):
        job.run(params(multi), tmp_path / "another job", Notes())


def test_fine_tuning_resumes_from_its_last_epoch(single, tmp_path):
    train(single, "whole", fine_tune=True, patches=False)
    tuning, notes = params(single, fine_tune=True), Notes()
    assert forked(lambda: job.run(tuning, tmp_path, Fated("Fine-tuning", 10, die))) == -signal.SIGKILL
    job.run(tuning, tmp_path, notes)
    assert [record["epoch"] for record in notes.records] == [3, 4]
    assert_same_head("resumed", "whole")


def test_a_full_disk_is_named_at_every_stage_that_writes(multi, tmp_path, home):
    def fails_for_want_of_disk(stage):
        with pytest.raises(OSError) as failure:
            job.run(params(multi), tmp_path, Fated(stage, 2, fill_disk))
        assert cause_of(failure.value, tmp_path) == out_of_disk(failure.value.filename)

    for stage in ("Extracting", "Cross-validating", "Training", "Finding modalities"):
        assert forked(lambda stage=stage: fails_for_want_of_disk(stage)) == 0, stage
        assert not own_models() and not list(tmp_path.rglob(".*"))
    notes = Notes()
    assert job.run(params(multi), tmp_path, notes)["scores"] == {"map": 100}
    assert not notes.warnings


@pytest.mark.parametrize(
    "damage", [lambda content: content[:300], lambda content: content[:2500] + bytes(2000) + content[4500:]]
)
def test_a_damaged_checkpoint_is_named_and_its_stage_starts_again(single, tmp_path, damage):
    train(single, "whole", workdir=tmp_path, patches=False)
    [checkpoint] = (tmp_path / "checkpoints").glob("Training*")
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    train(single, "again", workdir=tmp_path, progress=(notes := Notes()), patches=False)
    assert "is damaged" in notes.warnings[0] and (len(notes.records), notes.count("Cross-validating")) == (4, 0)
    assert_same_head("again", "whole")


def test_a_checkpoint_from_a_cpu_resumes_where_gradients_are_scaled(tmp_path):
    save_checkpoint(tmp_path / "state.pt", 3, {"scaler": torch.amp.GradScaler("cpu", enabled=False)})
    assert restore(tmp_path / "state.pt", {"scaler": torch.amp.GradScaler("cpu", enabled=True)}, Notes()) == 3


def test_fine_tuning_out_of_memory_is_a_sentence(single, monkeypatch):
    def as_on_mps(*_):
        raise RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)")

    monkeypatch.setattr(TrainableHead, "forward", as_on_mps)
    with pytest.raises(WslVizError, match="out of memory with batches of 4: use a smaller batch size"):
        train(single, fine_tune=True)


def test_fine_tuning_skips_an_image_that_fails_on_the_way(single, tmp_path):
    data = shutil.copytree(single, tmp_path / "squares")
    notes = Fated("Fine-tuning", 1, lambda: [(data / f"JPEGImages/train0{n}.jpg").unlink() for n in (0, 1, 2)])
    assert train(data, fine_tune=True, patches=False, progress=notes).config.scores == {"accuracy": 100}
    assert all(f"train0{number}.jpg" in " ".join(notes.warnings) for number in (0, 1, 2))
