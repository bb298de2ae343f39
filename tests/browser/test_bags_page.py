import re

from tests.browser.accessibility import serious_faults
from tests.browser.assertions import expect
from tests.browser.forms import file_from
from tests.svm.samples import planted_csv
from wsl_viz.bags import load_model

MARKUP = "**<b>x</b>** :red[y]"


def open_bags(page, server):
    page.goto(f"{server.url}/bags")
    expect(page.get_by_text("Five-fold cross-validation")).to_be_visible()


def upload(page, key, name, content):
    page.locator(f".st-key-{key}-file input").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def test_the_toy_experiment_follows_its_sliders(page, server):
    open_bags(page, server)
    expect(page.locator(".js-plotly-plot:visible")).to_have_count(3)
    last = page.get_by_role("slider", name="Training round").input_value()
    expect(page.get_by_text(f"Round {last}: objective")).to_have_count(2)
    page.get_by_role("slider", name="Training round").press("Home")
    expect(page.get_by_text("Round 1: objective")).to_have_count(2)
    page.get_by_role("slider", name="Separation").press("Home")
    expect(page.get_by_role("heading", name=re.compile(r"SyMIL: 6\d\.\d%"))).to_be_visible()
    assert serious_faults(page) == []


def test_a_method_that_cannot_take_the_kernel_is_refused_at_the_click(page, server):
    open_bags(page, server)
    page.get_by_role("tab", name="Your bags").click()
    upload(page, "bags-train", "good.csv", planted_csv(("no", "yes")))
    page.get_by_role("combobox", name="Methods").fill("SGD")
    page.get_by_role("option", name="SyMIL by SGD").click()
    page.keyboard.press("Escape")
    page.get_by_text("RBF", exact=True).last.click()
    page.get_by_role("button", name="Cross-validate").click()
    expect(page.get_by_text("SyMIL by SGD needs the linear kernel")).to_be_visible()
    assert not list(server.home.glob("jobs/*-bags-*"))


def test_cross_validate_inspect_save_and_apply(page, server):
    open_bags(page, server)
    page.get_by_role("tab", name="Your bags").click()
    upload(page, "bags-train", "bad.csv", b"bag,label,f1\na,0,1\na,1,2")
    expect(page.get_by_text("row 3, column 2 (label)")).to_be_visible()
    assert serious_faults(page) == []
    upload(page, "bags-train", "good.csv", planted_csv(("no", MARKUP)))
    expect(page.get_by_text("24 bags")).to_be_visible()
    page.get_by_role("spinbutton", name="Folds").fill("2")
    page.get_by_role("spinbutton", name="Folds").press("Enter")
    page.get_by_role("button", name="Cross-validate").dblclick()
    expect(page.get_by_role("row", name="MANTRA")).to_contain_text("100.0")
    expect(page.get_by_text("SyMIL chose the linear kernel in 2 of 2 folds.")).to_be_visible()
    page.get_by_text("Log", exact=True).click()
    expect(page.get_by_test_id("stCode")).to_contain_text("Queued")
    assert serious_faults(page) == []
    predictions = file_from(page.get_by_role("button", name="Held-out predictions"))
    assert len(predictions.path().read_text().splitlines()) == 1 + 3 * 24

    page.get_by_role("tab", name="Models and their instances").click()
    expect(page.get_by_text("Predicted no with a score of -")).to_be_visible()
    model = file_from(page.get_by_role("button", name="Save the model"))
    assert load_model(model.path()).description.classes == ("no", MARKUP)

    assert len(list(server.home.glob("jobs/*-bags-*"))) == 1
    page.get_by_role("button", name="Delete").first.click()
    page.get_by_role("button", name="Delete this job").click()
    expect(page.get_by_text("Upload bags and cross-validate")).to_be_visible()

    page.get_by_role("tab", name="Apply a model").click()
    upload(page, "bags-apply", "new.csv", b"bag,f1,f2,f3,f4\nq,0,4,0,0\nq,0,0,0,0\nr,4,0,0,0")
    expect(page.get_by_role("heading", name="SyMIL on 2 bags")).to_be_visible()
    expect(page.get_by_text("Predicted **<b>x</b>** :")).to_be_visible()
    assert serious_faults(page) == []
