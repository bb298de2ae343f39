"""A plain file server for an exported site, and what a visitor does there."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import ExifTags, Image

from tests.browser.assertions import expect
from wsl_viz.data.images import image_bytes
from wsl_viz.exports.web.runtime import TARBALL, runtime_tarball

# Each of these exports a model or starts the runtime, which together takes minutes.
on_request = pytest.mark.skipif(not os.environ.get("ALL_SITE_TESTS"), reason="ALL_SITE_TESTS is not set")
SCORES = """() => [...document.querySelectorAll(".class-row")].reverse().map((row) => {
    row.click();
    const text = (id) => document.querySelector(`[data-testid="${id}"]`).textContent;
    return [text("class-name"), Number(text("class-score"))];
})"""


class _Handler(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        self.server.requests.append((self.command, self.path))

    def log_message(self, *_):
        pass

    def copyfile(self, source, output):
        is_cut = self.server.cut and self.server.cut in self.path
        output.write(source.read(100 if is_cut else -1))


@contextmanager
def file_server(root):
    """Python's own, on loopback. It lists its `requests`, and breaks off any file whose path holds `cut`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=root)) as server:
        server.url, server.requests, server.cut = f"http://127.0.0.1:{server.server_port}", [], ""
        server.handle_error = lambda *_: None  # a tab that closes leaves its downloads
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def cached_runtime(pytestconfig):
    """The runtime's package, which is fetched once and then kept in pytest's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSL_VIZ_HOME", str(home := pytestconfig.cache.mkdir("web")))
        content = runtime_tarball()
    (file := home / TARBALL).write_bytes(content)
    return file


def wait_for_model(page, state="ready"):
    expect(page.get_by_test_id("status")).to_have_attribute("data-state", state)


def give(page, file):
    """Choose a photo, and wait for the model's own answer."""
    page.get_by_test_id("photo").set_input_files(file)
    wait_for_photo(page, file["name"] if isinstance(file, dict) else file.name)


def wait_for_photo(page, name):
    shown = "(name) => document.querySelector('[data-testid=stage] img').alt.startsWith(name)"
    page.wait_for_function(shown, arg=name)
    wait_for_model(page)


def shown_scores(page):
    """Each listed class's score, which leaves the best one chosen."""
    return dict(page.evaluate(SCORES))


def phone_photo(image, size=(3024, 4032)):
    """A JPEG that is stored on its side, as a phone saves an upright picture."""
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    return image_bytes(image.resize(size).transpose(Image.Transpose.ROTATE_90), "JPEG", quality=90, exif=exif)
