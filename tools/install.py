"""Makes .venv and installs the locked versions in it: python tools/install.py [--dev] [OPTIONS FOR PIP]

Any Python 3 can start this, so that an old one gets a sentence and leaves nothing behind.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
OLDEST = (3, 11)
LOCK = "requirements.lock"
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"
NVIDIA_DRIVER = Path("/proc/driver/nvidia")


def main(arguments: "list[str]") -> None:
    dev, options = "--dev" in arguments, [one for one in arguments if one != "--dev"]
    venv = ROOT / ".venv"
    python = str(venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    if not succeeds(python, "-c", f"import sys, pip; sys.exit(sys.version_info < {OLDEST})"):
        if sys.version_info < OLDEST:
            sys.exit(
                f"wsl-viz needs Python {OLDEST[0]}.{OLDEST[1]} or later, and {sys.executable} is "
                f"{sys.version_info[0]}.{sys.version_info[1]}. Name a newer one: make run PYTHON=python3.12"
            )
        run(sys.executable, "-m", "venv", "--clear", str(venv))
    stamps = [venv / "installed", venv / "installed-dev"][: 1 + dev]
    changed = max((ROOT / file).stat().st_mtime for file in ("pyproject.toml", LOCK))
    if stamps[-1].exists() and stamps[-1].stat().st_mtime >= changed:
        return
    locked = [] if os.environ.get("VERSIONS") == "latest" else ["--constraint", LOCK]
    pip = [python, "-m", "pip", "install", "--disable-pip-version-check", *locked, *options]
    if wants_cpu_torch() and not list(venv.glob("lib/*/site-packages/torch")):
        print("No NVIDIA card: fetching PyTorch's CPU build, which is gigabytes smaller.", flush=True)
        if not succeeds(*pip, "--index-url", CPU_WHEELS, "--no-deps", "--retries=0", "--timeout=10", *torch_packages()):
            print("It cannot be had from here, so the default build is installed.", flush=True)
    advice = f"If a version in {LOCK} does not exist for this machine, try: make run VERSIONS=latest"
    run(*pip, "-e", ".[onnx,slides,geo,dev]" if dev else ".[onnx,slides,geo]", advice=advice if locked else "")
    if dev and not (os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")):
        run(python, "-m", "playwright", "install", "chromium")
    for stamp in stamps:
        stamp.touch()


def wants_cpu_torch() -> bool:
    """Only Linux's default build carries CUDA. TORCH=default asks for that one all the same."""
    has_card = shutil.which("nvidia-smi") or NVIDIA_DRIVER.exists()
    return sys.platform == "linux" and not has_card and os.environ.get("TORCH") != "default"


def torch_packages() -> "list[str]":
    return re.findall(r'"(torch(?:vision)?[<>=][^"]*)"', (ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def succeeds(*command: str) -> bool:
    try:
        return subprocess.call(command, cwd=ROOT, stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def run(*command: str, advice: str = "") -> None:
    status = subprocess.call(command, cwd=ROOT)
    if status:
        sys.exit(advice or status)


if __name__ == "__main__":
    main(sys.argv[1:])
