import os
from pathlib import Path

import pytest

from tests.browser.camera import with_camera
from tests.harness import PATIENCE_MS, STILL, serving
from tests.video.synthetic import story
from tests.words.tiny import NOT_DOWNLOADED, SIGLIP

V8_FLAGS = (
    "--no-opt",  # a tab is closed before the last tier of optimisation could pay
    "--no-flush-bytecode --no-script-streaming",  # a script that one tab compiled serves the next
    "--single-threaded-gc --min-semi-space-size=64",
)
CHROMIUM_FLAGS = f"--js-flags={' '.join(V8_FLAGS)}", "--renderer-process-limit=1"
ADD_STILL = f"""const sheet = new CSSStyleSheet();
sheet.replaceSync(`{STILL}`);
document.adoptedStyleSheets.push(sheet);"""


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served-home"), WSL_VIZ_WORDS=str(SIGLIP)) as running:
        yield running


@pytest.fixture(scope="package")
def owner(tmp_path_factory):
    """For tests that add jobs and models. Its first request is for a sub-page, which Streamlit treats differently."""
    with serving(tmp_path_factory.mktemp("own-home"), WSL_VIZ_WORDS=NOT_DOWNLOADED) as running:
        yield running


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    frames = [image for image in story() for _ in range(3)]
    with with_camera(frames, tmp_path_factory.mktemp("camera"), *CHROMIUM_FLAGS) as launched:
        yield launched


@pytest.fixture(scope="package")
def context(browser):
    """The tests share a cache and a renderer process, since compiling Streamlit's scripts is half of a page's load."""
    with browser.new_context() as shared:
        shared.new_page()  # which keeps the process alive
        if jitter := int(os.environ.get("JITTER_MS", 0)):
            shared.add_init_script(f"window.JITTER_MS = {jitter};")
            shared.add_init_script(path=Path(__file__).with_name("jitter.js"))
        yield shared


@pytest.fixture
def page(context):
    """A 1280 x 720 tab with no cookies, which must end with no script error and no Python traceback."""
    tab, errors = context.new_page(), []
    context.clear_cookies()
    context.set_offline(False)
    tab.set_default_timeout(PATIENCE_MS)
    tab.add_init_script(ADD_STILL)
    tab.on("pageerror", lambda error: errors.append(str(error)))
    yield tab
    errors += tab.get_by_test_id("stException").all_inner_texts()
    tab.close()
    assert errors == []
