"""On a job's PYTHONPATH, this makes the "bags" kind run scripted work, so that a test can choose what goes wrong."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil


def run(params, folder, progress):
    checkpoint = folder / "epoch"
    start = int(checkpoint.read_text()) if checkpoint.exists() else 0
    progress.warn("An image was skipped.")
    if "journal" in params:
        with Path(params["journal"]).open("a") as journal:
            journal.write(params["name"])
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid if "child" in params else None
    for epoch in range(start + 1, 4):
        progress.step("Training", epoch, 3)
        for size in (224, 448):
            progress.record(epoch=epoch, size=size, loss=start + 0.5)
        if epoch == 2 and not start:  # a first run meets its fate between a record and its checkpoint
            (folder / "waiting").write_text(str(child))
            deadline = time.monotonic() + 120
            while "gate" in params and not Path(params["gate"]).exists() and time.monotonic() < deadline:
                time.sleep(0.02)
            FAULTS[params.get("fault")]()
        checkpoint.write_text(str(epoch))
    return {"started_at": start, "niceness": psutil.Process().nice(), "directory": Path.cwd()}


def refuse():
    from wsl_viz.errors import WslVizError

    raise WslVizError("labels.csv: the table is empty.")


def forbid_writing():
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


FAULTS = {
    None: lambda: None,
    "refusal": refuse,
    "bug": lambda: 1 / 0,
    "memory": lambda: bytearray(2**60),
    "disk": forbid_writing,
    "crash": os.abort,
}
sys.modules["wsl_viz.bags.job"] = sys.modules[__name__]
