"""What a user does in Explore."""

import io
import re

from tests.browser.assertions import expect
from tests.browser.forms import file_from


def open_explore(page, server, query=""):
    page.goto(f"{server.url}/{query}")
    expect(page.get_by_test_id("class-score")).not_to_be_empty()


def png(name, image):
    content = io.BytesIO()
    image.save(content, "PNG")
    return {"name": name, "mimeType": "image/png", "buffer": content.getvalue()}


def upload(page, *files):
    page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(list(files))


def drop(target, file):
    """As from the desktop. Returns whether the page kept the browser from opening the file itself."""
    return target.evaluate(
        """(target, [name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            const options = { dataTransfer, bubbles: true, cancelable: true, composed: true };
            return ["dragover", "drop"].every((type) => !target.dispatchEvent(new DragEvent(type, options)));
        }""",
        [file["name"], list(file["buffer"])],
    )


def choose_model(page, name):
    picker = page.get_by_role("combobox", name="Model").first
    picker.click()
    picker.fill(name)
    page.get_by_role("option", name=re.compile(f"^{re.escape(name)} · ")).click()


def numbers(text):
    return [float(found.replace("−", "-")) for found in re.findall(r"[-−]?\d+\.\d+", text)]


def stage_photo(page):
    return page.get_by_test_id("stage").locator("img")


def shown_score(page):
    return float(page.get_by_test_id("class-score").inner_text())


def set_sliders(page, **values):
    for name, value in values.items():
        page.get_by_test_id(name.replace("_", "-")).fill(f"{value:g}")


def hold_sliders(page, **values):
    """As in the middle of a drag, when the viewer redraws and Python is told nothing."""
    page.get_by_test_id("viewer").evaluate(
        """(viewer, values) => {
            for (const [name, value] of Object.entries(values)) {
                const slider = viewer.querySelector(`[data-testid=${name.replace("_", "-")}]`);
                slider.value = value;
                slider.dispatchEvent(new Event("input"));
            }
        }""",
        values,
    )


def press(page, title):
    page.get_by_role("button", name=title, exact=True).click()


def download(page, title, folder):
    if not page.get_by_role("button", name=title).is_visible():
        page.get_by_role("button", name="Download").click()
    received = file_from(page.get_by_role("button", name=title))
    received.save_as(folder / received.suggested_filename)
    return folder / received.suggested_filename


def assert_photo_and_sliders_are_in_sight(page):
    for name in ("stage", "k-plus", "k-minus", "alpha", "maps"):
        expect(page.get_by_test_id(name)).to_be_in_viewport(ratio=0.99)
    assert page.get_by_test_id("stage").bounding_box()["height"] >= 150
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
