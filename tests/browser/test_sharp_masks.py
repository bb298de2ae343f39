import json
import shutil

import numpy as np
from PIL import Image
from safetensors.torch import load_file, save

from tests.browser.assertions import expect
from tests.browser.explore_actions import download, open_explore, png, press, set_sliders, shown_score, upload
from tests.encoders.hub import NAME, WEIGHTS, mock_hub
from tests.evidence.synthetic import GREEN, RED, painted
from tests.harness import serving
from tests.sam.standing_in import tiny_sam
from tests.training.tiny import FORMATS


def test_sam_is_fetched_replaces_the_refined_mask_and_takes_clicks(page, tmp_path):
    shutil.copytree(FORMATS / "model-1", tmp_path / "models" / "colours")
    sam = tiny_sam(tmp_path)
    padded = save(load_file(sam / WEIGHTS), {"format": "pt", "padding": " " * (3 << 20)})
    level, status = page.get_by_test_id("mask-level"), page.get_by_test_id("sam-status")

    def downloaded_mask():
        mask = np.asarray(Image.open(download(page, "Mask (PNG)", tmp_path)))
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="Mask (PNG)")).to_be_hidden()
        return mask

    with mock_hub({"a" * 40: {"config.json": (sam / "config.json").read_bytes(), WEIGHTS: padded}}) as hub:
        hub.flowing.clear()
        settings = {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "HF_HUB_DOWNLOAD_TIMEOUT": "60"}
        settings |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path / "hub")}
        with serving(tmp_path, WSL_VIZ_SAM=NAME, WSL_VIZ_BACKBONES="", **settings) as server:
            open_explore(page, server, "?model=colours")
            upload(page, png("two.png", painted(160, 120, (RED, (10, 10, 60, 60)), (GREEN, (100, 50, 150, 100)))))
            expect(page.get_by_test_id("stage").get_by_alt_text("two.png").first).to_be_visible()
            press(page, "Mask")
            press(page, "SAM")
            expect(status).to_contain_text("downloaded once")
            expect(level).to_have_text("Mask · refined")
            assert not hub.asked

            press(page, "Download it")
            expect(status).to_contain_text("(MB) · 0 of 3")
            before = shown_score(page)
            set_sliders(page, alpha=0.5)
            assert shown_score(page) != before
            written = json.loads(download(page, "Evidence (JSON)", tmp_path).read_text())
            assert written["mask"]["level"] == "refined"
            hub.flowing.set()
            expect(level).to_have_text("Mask · SAM")
            expect(status).to_contain_text("Click to add")
            whole = downloaded_mask()

            frame = page.get_by_test_id("stage").locator(".frame")
            size = frame.bounding_box()
            frame.click(position={"x": size["width"] * 35.5 / 160, "y": size["height"] * 35.5 / 120})
            expect(page.get_by_role("button", name="Undo")).to_be_visible()
            expect(status).to_contain_text("Click to add")
            mended = downloaded_mask()
            assert whole[35, 35] and not mended[35, 35] and "clicks=" in page.url
            press(page, "Undo")
            expect(page.get_by_role("button", name="Undo")).to_be_hidden()
            expect(status).to_contain_text("Click to add")
            assert (downloaded_mask() == whole).all()
