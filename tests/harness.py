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
UNDER_TEST = "-c", "import gc; gc.set_threshold(100_000, 20, 100); import tests.features as f; f.run_streamlit()"
# A style sheet. Whatever moves would be drawn 60 times a second, on the processor that the test is waiting for.
STILL = """
*, ::before, ::after { animation: none !important; transition: none !important; caret-animation: manual }
[data-testid="stStatusWidgetRunningIcon"] { display: none !important }
"""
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
    env = os.environ | {"WSL_VIZ_HOME": str(home), "WSL_VIZ_SAM": NO_SAM} | environment
    streamlit = UNDER_TEST if env.get("SHARED_FEATURES") else ("-m", "streamlit")
    command = [sys.executable, *streamlit, "run", "app.py", f"--server.port={port}", "--server.headless=true"]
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
