"""Train, Evaluate and Models, as one practitioner would go through them."""

import json
import re
import shutil
import zipfile
from collections import Counter

import onnxruntime
import pytest
import timm

from tests.browser.assertions import expect
from tests.browser.explore_actions import press
from tests.browser.forms import button, card_action, enter, file_from, job_params, metric, use_tiny_backbone, visit
from tests.encoders.networks import stirred
from tests.harness import serving
from tests.training.tiny import FORMATS, squares

MARKUP = "<b>blue</b> **$x$**"


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    """Not the shared server: this practitioner starts with no model of their own."""
    with serving(tmp_path_factory.mktemp("practitioner")) as running:
        yield running


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return squares(tmp_path_factory.mktemp("own") / "squares", multi_label=True, names=(MARKUP, "green", "red"))


def test_a_zip_is_trained_on_evaluated_and_opened_in_explore(page, owner, data, tmp_path):
    page.goto(f"{owner.url}/train")
    page.get_by_role("radio", name="Shapes").click()
    expect(page.get_by_text("4 classes, multi-label")).to_be_visible()
    page.get_by_text("Upload a zip").click()
    page.get_by_role("region", name="Zip").locator("input").set_input_files(
        shutil.make_archive(tmp_path / "set", "zip", data)
    )
    expect(page.get_by_text("3 classes, multi-label · 18 train, 6 val")).to_be_visible()
    expect(page.get_by_test_id("stImageCaption").filter(has_text=MARKUP).first).to_be_visible()
    use_tiny_backbone(page)
    page.get_by_text("128", exact=True).click()
    expect(page.get_by_text("backbone at 128 px")).to_be_visible()
    enter(page.get_by_label("Model name"), "voc")
    button(page, "Train").click()
    expect(page.get_by_text("choose another name")).to_be_visible()
    enter(page.get_by_label("Model name"), "colours")
    expect(page.get_by_text("choose another name")).to_have_count(0)

    visit(page, "Evaluate")
    expect(button(page, "Train and evaluate")).to_be_enabled()
    visit(page, "Train")
    expect(page.get_by_label("Model name")).to_have_value("colours")
    expect(page.get_by_text("Some settings under Advanced are not the defaults")).to_be_visible()
    page.get_by_text("Advanced", exact=True).click()
    expect(page.get_by_text("backbone at 128 px")).to_be_visible()
    enter(page.get_by_label("Model name"), "")
    button(page, "Train").dblclick()
    expect(page.get_by_label("Model name")).to_have_attribute("placeholder", "set-2")
    button(page, "Train").click()  # a slow double click
    expect(button(page, "Cancel")).to_be_visible()

    page.reload()  # a new session: the job belongs to no tab
    expect(page.get_by_text(re.compile(r"95% interval: .*on \d+ images.*cross-validated", re.S))).to_be_visible()
    expect(page.get_by_text("Held-out mAP (%)")).to_be_visible()
    assert "set" in job_params(owner) and "set-2" not in job_params(owner)
    button(page, "Open in Explore").click()
    expect(page.get_by_test_id("class-name")).to_have_text(MARKUP)

    page.goto(f"{owner.url}/evaluate")  # another session, which opens on the new model and its data
    expect(page.get_by_text("set knows 3 of the data's 3 classes")).to_be_visible()
    button(page, "Evaluate").click()
    expect(metric(page, "Images right")).to_contain_text("of 6")
    expect(page.get_by_alt_text("val0").first).to_be_in_viewport(ratio=0.99)
    for tab, words in {
        "Confusion": "counts against each true one",
        "Points and boxes": "boxes reach 0.5 IoU",
        "Effect of h−": "Negative evidence",
        "Other k and α": "The same weights, pooled another way",
        "Masks": f"True: {MARKUP}",
    }.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_text(words).first).to_be_visible()
    page.get_by_role("radiogroup", name="Mask level").get_by_role("radio").first.click()
    expect(page.get_by_role("radiogroup", name="Mask level").get_by_role("radio").first).to_be_checked()
    button(page, "Open in Explore").nth(2).click()
    expect(page.get_by_test_id("class-name")).to_have_text("red")
    own_alpha = page.get_by_test_id("alpha").input_value()
    page.get_by_test_id("alpha").fill("0.03")
    expect(page).to_have_url(re.compile(r"alpha=0\.03"))
    page.get_by_role("link", name="Back to Evaluate").click()
    button(page, "Open in Explore").nth(2).click()
    expect(page.get_by_test_id("alpha")).to_have_value(own_alpha)
    page.go_back()
    expect(page.get_by_role("tab", name="Masks")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_role("radiogroup", name="Mask level").get_by_role("radio").first).to_be_checked()
    expect(button(page, "Open in Explore").nth(2)).to_be_in_viewport()

    button(page, "Download").click()
    for title, start in {"CSV": '"file",', "HTML report": "<!doctype html>"}.items():
        received = file_from(button(page, title))
        text = received.path().read_text(encoding="utf-8-sig")
        assert text.startswith(start) and "val05.jpg" in text
    page.keyboard.press("Escape")
    visit(page, "Train")
    button(page, "Audit what it learned").click()
    expect(page).to_have_url(re.compile(r"/audit\?.*model=set"))


def test_a_classifiers_folder_is_imported_exported_and_opens_on_its_crop(page, owner, tmp_path):
    network = stirred(lambda: timm.create_model("test_convnext", num_classes=3))
    timm.models.save_for_hf(network, tmp_path / "theirs", model_config={"label_names": ["one", "two", "three"]})
    page.goto(f"{owner.url}/models")
    page.get_by_role("tab", name="Import").click()
    enter(page.get_by_label("Or a classifier's hub name or folder"), tmp_path / "theirs")
    button(page, "Import the model").click()
    page.get_by_role("tab", name="All models").click()  # while it is being imported
    expect(page.get_by_text("Imported theirs: test_convnext classifier")).to_be_visible()
    expect(page.get_by_alt_text("The evidence of theirs")).to_be_visible()
    card_action(page, "theirs", "Export to ONNX")
    received = file_from(button(page, "Download the file .*"))
    metadata = onnxruntime.InferenceSession(received.path()).get_modelmeta().custom_metadata_map
    assert json.loads(metadata["classes"]) == ["one", "two", "three"]
    page.goto(f"{owner.url}/?example=coffee&model=theirs")
    expect(page.locator(".frame.cropped").first).to_be_visible()
    expect(page.get_by_test_id("legend").first).to_contain_text("cropped off", use_inner_text=True)
    expect(page.get_by_test_id("map-note")).to_contain_text("The maps are approximate")
    shutil.rmtree(owner.home / "models" / "theirs")


def test_a_model_is_imported_put_to_work_renamed_and_deleted(page, owner, data, tmp_path):
    archive = shutil.make_archive(tmp_path / "brought", "zip", FORMATS / "model-1")
    page.goto(f"{owner.url}/models")
    page.get_by_role("tab", name="Import").click()
    page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(archive)
    button(page, "Import the model").click()
    expect(page.get_by_text("Imported brought: WILDCAT, 3 classes")).to_be_visible()

    page.get_by_role("tab", name="All models").click()
    page.locator(".st-key-apply-brought button:visible").click()
    expect(page.get_by_role("combobox", name="Model")).to_have_value(re.compile("^brought"))
    enter(page.get_by_label("A folder of images on this computer"), data / "JPEGImages")
    page.get_by_text("Advanced", exact=True).click()
    for switch in ("Read large images in tiles", "Put the images in the zip"):
        page.get_by_text(switch).click()
        expect(page.get_by_role("switch", name=switch)).to_be_checked()
    button(page, "Label the images").click()
    labels = file_from(button(page, "Download the labels"))
    with zipfile.ZipFile(labels.path()) as packed:
        folders = Counter(name.split("/")[0] for name in packed.namelist() if not name.endswith("/"))
        assert (folders["SegmentationClass"], folders["labels"], folders["images"]) == (24, 24, 24)
        assert json.loads(packed.read("instances.json"))["info"]["tile"]
    for table, count in {"results.csv": "Images", "objects.csv": "Objects"}.items():
        received = file_from(button(page, table))
        rows = received.path().read_text(encoding="utf-8-sig").splitlines()[1:]
        expect(metric(page, count).get_by_test_id("stMetricValue")).to_have_text(str(len(rows)))
    expect(button(page, "Open in Explore")).to_have_count(4)

    visit(page, "Models")
    card_action(page, "brought", "Rename")
    enter(page.get_by_label("New name"), "../up")
    expect(page.get_by_role("dialog")).to_contain_text("cannot be a model's name")
    enter(page.get_by_label("New name"), "kept")
    page.locator(".st-key-downloads-kept button").click()
    model = file_from(button(page, "The model alone"))
    page.keyboard.press("Escape")
    assert any(name.endswith("weights.safetensors") for name in zipfile.ZipFile(model.path()).namelist())
    card_action(page, "kept", "Delete")
    press(page, "Delete it")
    expect(page.locator(".st-key-open-kept")).to_have_count(0)
    assert not (owner.home / "models" / "kept").exists()
