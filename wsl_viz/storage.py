"""Where things are kept, and how they are written so that a crash leaves nothing half-done."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
# The wheel carries app.py, pages/ and models/ inside the package; a checkout has them beside it.
APP_ROOT = PACKAGE / "_app" if (PACKAGE / "_app").is_dir() else PACKAGE.parent


def home() -> Path:
    """The folder that holds trained models, jobs and caches."""
    return Path(os.environ.get("WSL_VIZ_HOME") or platformdirs.user_data_dir("wsl-viz")).expanduser().absolute()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
