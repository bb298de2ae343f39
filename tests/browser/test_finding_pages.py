"""Train, Evaluate and Models for small faults on parts that are mostly good."""

import json
import re

from tests.browser.assertions import expect
from tests.browser.forms import button, choose, enter, give_path, job_params, metric, run_job, use_tiny_backbone, visit
from tests.data.synthetic import image_bytes, write
from wsl_viz.evaluation.report import load_report


def test_the_embedded_faults_are_found_at_a_false_alarm_rate(page, owner):
    page.goto(f"{owner.url}/train")
    page.get_by_role("radio", name="Faults").click()
    expect(page.get_by_role("combobox", name="Class for empty images")).to_have_value("good")
    use_tiny_backbone(page)
    expect(page.get_by_text("at an automatic size · automatic k")).to_be_visible()
    enter(page.get_by_role("spinbutton", name="False alarms"), 10)
    run_job(page, "Train")
    options = job_params(owner)["faults"]["options"]
    assert (options["normal_class"], options["false_alarms"], "sizes" in options) == ("good", 10, False)
    expect(metric(page, "AUROC")).to_be_visible()
    page.get_by_text("What training chose, and why").click()
    for words in ("Images of about 448 px are read", "at most 10% false alarms"):
        expect(page.get_by_text(words)).to_be_visible()

    visit(page, "Models")
    expect(page.get_by_alt_text("The evidence of voc-max-min")).to_be_attached()  # the last page's parts are gone
    expect(button(page, "Delete")).to_have_count(0)
    page.get_by_text("What training chose, and why").first.click()
    expect(page.get_by_text("at most 10% false alarms")).to_be_visible()

    visit(page, "Evaluate")
    expect(page.get_by_text("faults knows 4 of the data's 4 classes")).to_be_visible()
    page.get_by_text("Read large images in tiles").click()
    run_job(page, "Evaluate")
    assert job_params(owner)["faults on faults, test"]["tile"] == "off"
    report = load_report(max(owner.home.glob("jobs/*/work/report.json")).parent)
    for title, name in {"AUROC": "auroc", "Caught": "caught", "Mask IoU": "mask_iou", "Object F1": "object_f1"}.items():
        expect(metric(page, title)).to_contain_text(f"{report.figures[name]:.1f}%")
    says_yes, faulty = report.scores.max(axis=1) > report.threshold, report.targets.any(axis=1)
    kinds = {"Missed": faulty & ~says_yes, "False alarms": says_yes & ~faulty, "Caught": faulty & says_yes}
    page.get_by_role("tab", name="Caught and missed").click()
    for kind, images in kinds.items():
        page.get_by_role("radio", name=f"{kind}: {images.sum()}").click()
        expect(button(page, "Open in Explore")).to_have_count(min(12, int(images.sum())))
    point = page.locator(".st-key-chart-roc .js-plotly-plot").evaluate("({data}) => data.map(one => one.name)")
    assert point == ["Every threshold", "The model's own"]
    expect(page.get_by_text(f"That catches {kinds['Caught'].sum()} of 18")).to_be_visible()
    page.get_by_role("tab", name="Confusion").click()
    assert "good" in page.locator(".st-key-chart-confusion .js-plotly-plot").evaluate("({data}) => data[0].x")
    good = page.get_by_role("row").filter(has_text="good").get_by_role("cell")
    expect(good.nth(0)).to_have_text(str((~faulty).sum()))
    expect(good.nth(1)).to_have_text(str(kinds["False alarms"].sum()))

    config = owner.home / "models" / "faults" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"threshold": 0.25}))
    page.get_by_role("tab", name="Caught and missed").click()
    expect(page.get_by_text("was retrained after this evaluation")).to_be_visible()
    button(page, "Open in Explore").first.click()
    expect(page.get_by_test_id("class-name")).to_have_text(re.compile("pit|rust|scratch"))
    expect(page).to_have_url(re.compile("tile=False"))
    expect(page.get_by_role("alert")).to_contain_text("was retrained after this evaluation")


def test_good_images_alone_are_announced_and_a_suggestion_can_be_refused(page, owner, tmp_path):
    images = {f"train/OK/{number}.png": image_bytes(None, "PNG") + bytes(number) for number in range(4)}
    page.goto(f"{owner.url}/train")
    give_path(page, write(tmp_path / "parts", "test/OK/1.jpg", "test/bent/2.jpg", files=images))
    expect(page.get_by_text("Only normal images, so it marks whatever is unlike them")).to_be_visible()
    choose(page, "Class for empty images", "bent")
    expect(page.get_by_text("needs at least 2 training images that show nothing")).to_be_visible()
    button(page, "Train").click()
    page.get_by_text("Advanced", exact=True).click()
    expect(page.get_by_role("spinbutton", name="False alarms")).to_be_visible()
    choose(page, "Class for empty images", "none")
    expect(page.get_by_role("spinbutton", name="False alarms")).to_have_count(0)
    assert "parts" not in job_params(owner)
