"""onnxruntime-web: one pinned release, from the user's npm registry or a local copy."""

import base64
import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
import urllib.request
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

from wsl_viz.errors import WslVizError
from wsl_viz.progress import SILENT, Progress
from wsl_viz.storage import home, write_file

PACKAGE, VERSION = "onnxruntime-web", "1.31.1"
INTEGRITY = "5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="  # SHA-512
TARBALL = f"{PACKAGE}-{VERSION}.tgz"
MAX_TARBALL_BYTES = 100 * 2**20
TIMEOUT_SECONDS = 60
# Each execution provider's script and binary. The second is twice as large, so only a browser with WebGPU gets it.
BUILDS = {
    "wasm": ("ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm"),
    "webgpu": ("ort.webgpu.bundle.min.mjs", "ort-wasm-simd-threaded.asyncify.wasm"),
}
_ADVICE = (
    f"Run `npm pack {PACKAGE}@{VERSION}` on any machine with a network, and put that file's path in "
    "WSL_VIZ_WEB_RUNTIME or pass it to the export (--runtime)."
)


def runtime_builds(tarball: bytes) -> dict[str, tuple[bytes, bytes]]:
    """Each execution provider's script and binary."""
    wanted = {f"package/dist/{name}": name for names in BUILDS.values() for name in names}
    with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
        files = {wanted[one.name]: archive.extractfile(one).read() for one in archive if one.name in wanted}  # type: ignore[union-attr]
    return {provider: (files[script], files[binary]) for provider, (script, binary) in BUILDS.items()}


def runtime_tarball(local: str | Path | None = None, progress: Progress = SILENT) -> bytes:
    """The verified npm package: a `local` copy, or the cached one, which is fetched if it is missing or damaged."""
    cached = home() / "runtime" / TARBALL
    if local := local or os.environ.get("WSL_VIZ_WEB_RUNTIME"):
        if not Path(local).is_file() or not _is_pinned(content := _read(Path(local))):
            raise WslVizError(f"{local}: this is not the file {TARBALL}, or it is damaged. {_ADVICE}")
        return content
    with suppress(FileNotFoundError):
        if _is_pinned(content := _read(cached)):
            return content
    progress.step(f"Downloading {PACKAGE}", 0, 1)
    if not _is_pinned(content := _fetch()):
        raise WslVizError(f"The {TARBALL} from your npm registry has the wrong checksum, so it is not used. {_ADVICE}")
    write_file(cached, content)
    progress.step(f"Downloading {PACKAGE}", 1, 1)
    return content


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_TARBALL_BYTES)


def _is_pinned(content: bytes) -> bool:
    return base64.b64encode(hashlib.sha512(content).digest()).decode() == INTEGRITY


def _fetch() -> bytes:
    """npm knows the user's registry, proxy and login. Without it, only npm's own variable can name a registry."""
    if npm := shutil.which("npm"):
        return _npm_pack(npm)
    if not (registry := os.environ.get("NPM_CONFIG_REGISTRY") or os.environ.get("npm_config_registry")):  # noqa: SIM112
        raise WslVizError(
            f"A web site needs {PACKAGE} from an npm registry, and this machine has neither npm (install Node.js) nor "
            f"a registry in NPM_CONFIG_REGISTRY. {_ADVICE}"
        )
    try:
        with urllib.request.urlopen(f"{registry.rstrip('/')}/{PACKAGE}/-/{TARBALL}", timeout=TIMEOUT_SECONDS) as reply:
            return reply.read(MAX_TARBALL_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        raise WslVizError(f"The registry in NPM_CONFIG_REGISTRY did not give {TARBALL} ({error}). {_ADVICE}") from error


def _npm_pack(npm: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        # By default npm retries a registry that is not there for over a minute.
        options = "--ignore-scripts", "--fetch-retries=1", "--fetch-retry-mintimeout=1000", "--loglevel=error"
        command = [npm, "pack", f"{PACKAGE}@{VERSION}", f"--pack-destination={folder}", *options]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode or not Path(folder, TARBALL).is_file():
            cause = done.stderr.strip().partition("\n")[0]
            raise WslVizError(f"npm could not fetch {TARBALL} from your registry ({cause}). {_ADVICE}")
        return _read(Path(folder, TARBALL))
