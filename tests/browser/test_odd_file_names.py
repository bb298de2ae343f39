import shutil
import sys

import pytest

from tests.browser.assertions import expect
from tests.browser.forms import button, enter, run_job, visit
from tests.evidence.synthetic import BLUE, RED, painted
from tests.training.tiny import FORMATS


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_names_that_are_not_utf8_reach_the_preview_the_gallery_and_explore(page, owner, tmp_path):
    shutil.copytree(FORMATS / "model-1", owner.home / "models" / "for-odd-names")
    for name, colour in {"blue": BLUE, "red": RED}.items():
        (tmp_path / "set" / name).mkdir(parents=True)
        for index in range(2):
            painted(80, 60, (colour, (index, 9, 50, 50))).save(tmp_path / "set" / name / f"caf\udce9{index}.png")
    page.goto(f"{owner.url}/train")
    page.get_by_text("On this computer").click()
    enter(page.get_by_role("textbox", name="Path of a folder"), tmp_path / "set")
    expect(page.get_by_text("These names are not UTF-8")).to_be_visible()
    expect(page.get_by_test_id("stImageCaption").filter(has_text="red")).to_have_count(2)
    visit(page, "Evaluate")
    enter(page.get_by_role("combobox", name="Model"), "for-odd-names")
    expect(page.get_by_text("for-odd-names knows")).to_be_visible()
    run_job(page, "Evaluate")
    expect(page.get_by_text("caf\\xe9").first).to_be_visible()  # an earlier job's gallery has gone
    button(page, "Open in Explore").first.click()
    expect(page.get_by_test_id("class-name")).to_be_visible()
    expect(page.get_by_text("caf\\xe9").first).to_be_attached()
