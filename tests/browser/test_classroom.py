import shutil

from PIL import Image

from tests.browser.assertions import expect
from tests.browser.click_actions import ON_A_DOG, chances, click_at, start_class
from tests.browser.explore_actions import open_explore, png, press, upload
from tests.harness import serving
from tests.training.tiny import FORMATS
from tests.words.tiny import NOT_DOWNLOADED


def test_visitors_explore_but_cannot_read_paths_start_jobs_or_change_models(page, tmp_path):
    shutil.copytree(FORMATS / "model-1", tmp_path / "models" / "teachers")
    shutil.copytree(FORMATS / "model-1", tmp_path / "models" / "broken")
    (tmp_path / "models" / "broken" / "backbone" / "model.safetensors").unlink()
    with serving(tmp_path, WSL_VIZ_CLASSROOM="1", WSL_VIZ_WORDS=NOT_DOWNLOADED) as server:
        for path in ("apply", "train", "evaluate", "bags", "models"):
            page.goto(f"{server.url}/{path}")
            expect(page.get_by_text("classroom mode")).to_be_visible()
            assert page.locator("input[type=file], input[type=text]").count() == page.get_by_role("tab").count() == 0
        expect(page.locator(".st-key-open-teachers")).to_be_visible()
        assert tmp_path.name not in page.locator("body").inner_text()
        assert page.get_by_role("button", name="More").count() == 0

        page.goto(f"{server.url}/audit?model=teachers&data={tmp_path}")
        test = page.locator("[data-split=test] b")
        assert float(test.inner_text().strip("%")) < 35
        page.locator("[data-name=spotted] .plus .mute").first.click()
        expect(page.get_by_test_id("corrections")).to_have_text("1 correction")
        assert float(test.inner_text().strip("%")) >= 85
        assert page.get_by_test_id("stPopoverButton").count() == 0
        page.reload()
        expect(page.get_by_test_id("corrections")).to_have_text("1 correction")
        assert not (tmp_path / "corrections").exists()

        open_explore(page, server, f"?model={FORMATS / 'model-1-no-prototypes'}")
        expect(page.get_by_role("alert")).to_contain_text("model")
        expect(page.get_by_test_id("class-name")).to_have_text("cow")
        press(page, "dogs")
        expect(page.get_by_test_id("class-name")).to_have_text("dog")
        page.get_by_label("Search the classes").fill("coffee cup")
        expect(page.get_by_test_id("offers")).to_contain_text("coffee mug")
        expect(page.get_by_test_id("offers")).not_to_contain_text("Make")
        start_class(page, "spaniel")
        click_at(page, ON_A_DOG)
        assert chances(page)["dogs"] > 50
        expect(page.get_by_text("cannot be saved")).to_be_visible()
        expect(page.get_by_role("button", name="Save as a model")).to_have_count(0)

        page.goto(f"{server.url}/?model=broken")
        expect(page.get_by_role("alert")).to_contain_text("model.safetensors")
        assert tmp_path.name not in page.locator("body").inner_text()
        upload(page, png("huge.png", Image.new("1", (9000, 8000))))
        expect(page.get_by_text("past the limit of 65 megapixels")).to_be_visible()


def test_a_forwarded_request_is_a_visitors_with_no_option_set(page, server):
    page.goto(f"{server.url}/train")
    expect(page.get_by_label("Name of class 1")).to_be_visible()
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.1"})
    page.reload()
    expect(page.get_by_text("classroom mode")).to_be_visible()
    expect(page.get_by_label("Name of class 1")).to_have_count(0)
