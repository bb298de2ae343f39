import json
import shutil

from safetensors.torch import load_file, save

from tests.browser.assertions import expect
from tests.browser.explore_actions import open_explore
from tests.encoders.hub import NAME, WEIGHTS, mock_hub
from tests.harness import new_page, serving
from tests.training.tiny import BACKBONE, FORMATS


def test_the_first_page_shows_a_download_and_other_tabs_go_on(page, browser, tmp_path):
    for name in ("here", "remote"):
        shutil.copytree(FORMATS / "model-1", tmp_path / "models" / name)
    config = tmp_path / "models" / "remote" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"backbone": NAME}))
    padded = save(load_file(BACKBONE / WEIGHTS), {"format": "pt", "padding": " " * (3 << 20)})
    with mock_hub({"a" * 40: {"config.json": (BACKBONE / "config.json").read_bytes(), WEIGHTS: padded}}) as hub:
        hub.flowing.clear()
        endpoint, cache = f"http://127.0.0.1:{hub.server_port}", str(tmp_path / "hub")
        settings = {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "HF_HUB_DOWNLOAD_TIMEOUT": "60"}
        settings["SHARED_FEATURES"] = ""  # so that this server starts exactly as a user's does
        with serving(tmp_path, HF_ENDPOINT=endpoint, HF_HUB_CACHE=cache, WSL_VIZ_BACKBONES="", **settings) as server:
            page.goto(f"{server.url}/?model=remote")
            expect(page.get_by_text("(MB) · 0 of 3")).to_be_visible()
            other = new_page(browser)
            open_explore(other, server, "?model=here")
            expect(page.get_by_test_id("class-score")).to_have_count(0)
            hub.flowing.set()
            expect(page.get_by_test_id("class-score")).to_have_text(other.get_by_test_id("class-score").inner_text())
            expect(page.get_by_text("Downloading")).to_have_count(0)
            other.close()
