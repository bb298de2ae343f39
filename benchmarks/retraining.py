"""How long a training job takes to give a first model, to end, and to retrain: python -m benchmarks.retraining SET...

Each SET is a labelled set. Times are processor seconds in a worker that has its libraries and backbone loaded, as the
app's has. The first run starts from an empty cache.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.common import print_table
from wsl_viz.progress import SILENT
from wsl_viz.training import job


def timed(data: Path, name: str, scratch: Path, **options: Any) -> tuple[float, float]:
    """The seconds until the Train page has a model to show, and until the job ends."""
    start, drafts = time.process_time(), list[float]()
    (folder := scratch / name).mkdir()
    with patch.object(job, "_write_draft", lambda *_: drafts.append(time.process_time() - start)):
        job.run({"data": str(data), "name": name, "options": options}, folder, SILENT)
    total = time.process_time() - start
    return min(drafts, default=total), total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    job.preload()
    rows: list[list[object]] = []
    for data in parser.parse_args().sets:
        with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, WSL_VIZ_HOME=scratch):
            first, total = timed(data, "first", Path(scratch))
            rows.append([data.name, first, total, f"{first / total:.0%}", *timed(data, "second", Path(scratch))])
    print_table(["Set", "First model", "Whole run", "Share", "Retrain's first model", "Whole retrain"], rows)


if __name__ == "__main__":
    main()
