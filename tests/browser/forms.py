"""What a user does on the pages that are made of Streamlit's own widgets."""

import json
import re

from tests.browser.assertions import expect
from tests.training.tiny import BACKBONE


def visit(page, title):
    page.get_by_role("link", name=title).first.click()
    expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()


def enter(field, text):
    field.fill(str(text))
    field.press("Enter")


def choose(page, label, option):
    enter(page.get_by_role("combobox", name=label), option)


def button(page, title):
    """Streamlit puts an icon's name in front of a button's."""
    return page.get_by_role("button", name=re.compile(rf"(^| ){title}$"))


def file_from(download_button):
    """Streamlit fails a press that comes between the end of a run and the arrival of its buttons, so it is repeated."""
    page, repeats = download_button.page, 2
    with page.expect_download() as received:
        download_button.click()
        while repeats and not received.is_done():
            page.wait_for_timeout(50)
            if page.get_by_test_id("stDownloadButtonError").is_visible():
                repeats -= 1
                download_button.click()
    return received.value


def metric(page, title):
    return page.get_by_test_id("stMetric").filter(has=page.get_by_text(title, exact=True))


def give_path(page, path):
    page.get_by_text("On this computer").click()
    enter(page.get_by_role("textbox", name="Path of a folder"), path)


def card_action(page, model, title):
    page.locator(f".st-key-more-{model} button:visible").click()
    page.get_by_role("menuitem", name=title).click()


def use_tiny_backbone(page):
    page.get_by_text("Advanced", exact=True).click()
    choose(page, "Backbone", BACKBONE)
    expect(page.get_by_text(f"· {BACKBONE.name} at")).to_be_visible()


def run_job(page, title):
    """Press the button that starts a job, and wait until it is done."""
    button(page, title).click()
    expect(button(page, "Cancel")).to_be_visible()
    ending = page.locator(".stMarkdownBadge").filter(has_text=re.compile("Done|Failed"))
    expect(ending).to_be_visible()
    assert "Done" in ending.inner_text(), page.get_by_role("alert").all_inner_texts()


def job_params(server):
    """What the pages have asked for, by the job's title."""
    jobs = (json.loads(path.read_bytes()) for path in server.home.glob("jobs/*/job.json"))
    return {job["title"]: job["params"] for job in jobs}
