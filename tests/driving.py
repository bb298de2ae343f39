"""Starts the app and a browser on loopback, for the browser tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
PATIENCE_MS = int(os.environ.get("PATIENCE_MS", 180_000))
NO_SAM = "nobody/sam"  # a machine that happens to have it would open the Mask tab on it
expect.set_options(timeout=PATIENCE_MS)


@dataclass(frozen=True)
class Server:
    url: str
    home: Path
    pid: int


@contextmanager
def serving(home, **environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "streamlit", "run", "app.py", f"--server.port={port}", "--server.headless=true"]
    env = os.environ | {"WSL_VIZ_HOME": str(home), "WSL_VIZ_SAM": NO_SAM} | environment
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.02)
            yield Server(f"http://127.0.0.1:{port}", Path(home), process.pid)
        finally:
            process.kill()


@contextmanager
def chromium(*arguments):
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=arguments)


def new_page(browser, width=1280, height=720, **options):
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.set_default_timeout(PATIENCE_MS)
    return page
