"""Downloads from the Hugging Face hub. Concurrent callers share one download, and each is told its progress."""

import errno
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, errors, hf_hub_download
from tqdm import tqdm

from wsl_viz.encoders.network import CONFIG, PREPROCESSOR, WEIGHTS
from wsl_viz.errors import WslVizError
from wsl_viz.progress import Progress
from wsl_viz.storage import NO_ROOM

Check = Callable[[Path, str], None]  # refuses a folder of configs, by the name given

POLL_SECONDS = 0.2
_DISK_WORDS = re.compile(r"no space left|not enough space|disk quota", re.IGNORECASE)  # Xet gives only text

_running: dict[str, "_Download"] = {}
_joining = threading.Lock()


def download(name: str, revision: str | None, progress: Progress, check: Check, last: str = WEIGHTS) -> Path:
    """Download a backbone, and return its folder in the hub's cache.

    Xet reports progress on its own threads, from which a page cannot draw. So the caller's thread polls for it.
    """
    with _joining:
        if name not in _running or _running[name].folder.done():
            _running[name] = _Download(name, revision, check, last)
        shared = _running[name]
    finished = False
    while not finished:
        finished = bool(wait([shared.folder], POLL_SECONDS).done)
        if shared.size >> 20:
            progress.step(f"Downloading {name} (MB)", min(shared.received, shared.size) >> 20, shared.size >> 20)
    return shared.folder.result()


class _Download:
    """Runs in a daemon thread, so that it continues when a click reruns the page that started it."""

    def __init__(self, name: str, revision: str | None, check: Check, last: str) -> None:
        self.name, self.last, self.file, self.received, self.size = name, last, CONFIG, 0, 0
        self.folder: Future[Path] = Future()
        threading.Thread(target=self._run, args=(revision, check), daemon=True).start()

    def _run(self, revision: str | None, check: Check) -> None:
        try:
            folder = self._fetch(CONFIG, revision).parent  # named after its commit
            if b'"model_type"' in (folder / CONFIG).read_bytes():
                with suppress(errors.EntryNotFoundError):
                    self._fetch(PREPROCESSOR, folder.name)
            check(folder, self.name)
            self._fetch(self.last, folder.name)
            self.folder.set_result(folder)
        except BaseException as error:  # the hub client, its HTTP library, Xet and the disk each raise their own
            refusal = WslVizError(self._advice(error))
            refusal.__cause__ = error
            self.folder.set_exception(refusal)

    def _fetch(self, file: str, revision: str | None) -> Path:
        self.file, self.received, shared = file, 0, self

        class Counter(tqdm):
            """Records the bytes in place of a progress bar. Xet makes two, for bytes received and bytes written."""

            def __init__(self, **options: Any) -> None:
                self.received, shared.size = options.get("initial") or 0, options.get("total") or 0
                super().__init__(total=options.get("total"), disable=True)

            def update(self, n: float | None = 1) -> None:
                self.received += n or 0
                shared.received = max(shared.received, int(self.received))

        return Path(hf_hub_download(self.name, file, revision=revision, tqdm_class=Counter))

    def _advice(self, error: BaseException) -> str:
        name, cache = self.name, constants.HF_HUB_CACHE
        if isinstance(error, WslVizError):
            return str(error)
        if getattr(error, "errno", None) in NO_ROOM or _DISK_WORDS.search(str(error)):
            return f"{cache}: the disk has no room for the backbone {name}. Free some, or set HF_HOME to another disk."
        if getattr(error, "errno", None) in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            return f"{cache}: the backbone {name} cannot be written there. Set HF_HOME to a folder of your own."
        if isinstance(error, errors.GatedRepoError):
            return f"The backbone {name} is gated: accept its terms on the hub, then run `hf auth login`."
        if isinstance(error, errors.RepositoryNotFoundError):
            return f"There is no backbone {name!r} on the hub, and no such folder: check the spelling."
        if isinstance(error, errors.RemoteEntryNotFoundError):
            return f"{name} cannot be used: it has no {self.file} on the hub."
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        cause = f"the hub answered {response.status_code}" if response else "the hub cannot be reached"
        return (
            f"The backbone {name} is not on this machine, and {cause}. Check the name and the network, or fetch "
            f"{CONFIG} and {self.last} (and any {PREPROCESSOR}) from https://huggingface.co/{name} into a folder named "
            f"{Path(name).name}, and set WSL_VIZ_BACKBONES to the folder above it."
        )
