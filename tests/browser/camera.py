"""What a user does with a video or the camera."""

import re

from tests.browser.assertions import expect
from tests.browser.forms import button, enter
from tests.harness import chromium
from wsl_viz.data.images import image_bytes


def with_camera(images, folder, *arguments):
    """A Chromium whose camera shows these images in a loop, 30 a second."""
    (film := folder / "camera.mjpeg").write_bytes(b"".join(image_bytes(image, "JPEG", quality=90) for image in images))
    flags = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    return chromium(*flags, *arguments, f"--use-file-for-fake-video-capture={film}")


def go_live(page):
    button(page, "Camera").first.click()
    button(page, "Watch it live").click()
    wait_for_frames(page, 1)


def frames_seen(page):
    return int(page.get_by_test_id("frame-rate").get_attribute("data-frames"))


def wait_for_frames(page, count):
    wanted, note = frames_seen(page) + count, page.get_by_test_id("frame-rate").element_handle()
    page.wait_for_function("([note, wanted]) => note.dataset.frames >= wanted", arg=[note, wanted])


def record(page, index, name):
    row = page.get_by_test_id("capture").locator(".row").nth(index)
    enter(row.get_by_role("textbox"), name)
    row.get_by_role("button", name="Record", exact=True).click()
    expect(row).to_contain_text(re.compile(r"\d+ images"))
