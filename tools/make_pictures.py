"""Remake docs/pictures: follow the first sessions with the real networks, then photograph the app in Chromium.

python -m tools.make_pictures

It also prints each line of output that a page shows and that this run did not print. Only bundled photos and embedded
sets are used.
"""

import io
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect

from tests.browser.explore_actions import open_explore, press, set_sliders, upload
from tests.harness import Server, chromium, new_page, serving
from tests.manual.runner import ROOT, follow

PICTURES = ROOT / "docs" / "pictures"
SESSIONS = "photo", "parts", "audit", "network"
# What the pages' own code draws.
DRAWN = {
    "photo-figure": "photos/dogs.jpg/figure.png",
    "photo-cat": "cat.png",
    "audit-mended": "beetles.png",
    "network-grid": "networks.png",
}
STILL_WIDTH, TOUR_WIDTH = 1100, 960
STEPS, STEP_MS, PAUSE_MS = 5, 200, 2400

Frame = tuple[Image.Image, int]  # and how long it stays, in ms


def keep(image: Image.Image, name: str) -> None:
    image = image.convert("RGB")
    image.thumbnail((STILL_WIDTH, STILL_WIDTH), Image.Resampling.LANCZOS)
    image.save(PICTURES / f"{name}.jpg", quality=85, optimize=True)


def screen(page: Page) -> Image.Image:
    """Once Streamlit is idle, and two screenshots running are the same."""
    page.mouse.move(0, 0)
    before = None
    while (now := page.screenshot()) != before or page.locator("[data-test-script-state=running]").count():
        before = now
        page.wait_for_timeout(1000)
    return Image.open(io.BytesIO(now))


def follow_sessions(folder: Path) -> None:
    for session in SESSIONS:
        for line in follow(f"docs/start/{session}.md", folder).untrue_lines():
            print(f"docs/start/{session}.md shows a line that was not printed: {line}")
    for name, file in DRAWN.items():
        keep(Image.open(folder / "out" / file), name)


def photograph(page: Page, server: Server, out: Path) -> None:
    page.goto((out / "report" / "report.html").as_uri())
    keep(screen(page), "audit-report")
    open_explore(page, server, "?example=dogs&model=voc")
    keep(screen(page), "photo-explore")
    open_explore(page, server, "?model=parts")
    upload(page, out / "parts" / "test" / "rust" / "003.jpg")
    expect(page.get_by_test_id("count")).to_contain_text("3")
    keep(screen(page), "parts-explore")


def tour(page: Page, server: Server) -> Iterator[Frame]:
    """A cow passes for a sheep as alpha falls. Then two dogs, and a shortcut in Audit."""
    open_explore(page, server)
    own_alpha = float(page.get_by_test_id("alpha").input_value())
    for step in range(STEPS, -1, -1):
        set_sliders(page, alpha=round(own_alpha * step / STEPS, 2))
        yield screen(page), STEP_MS if 0 < step < STEPS else PAUSE_MS
    open_explore(page, server, "?example=dogs&model=voc")
    for tab in ("Evidence", "Modalities", "Mask"):
        press(page, tab)
        yield screen(page), PAUSE_MS
    page.get_by_role("link", name="Audit").click()
    expect(page.get_by_test_id("whole").first).to_be_visible()
    yield screen(page), PAUSE_MS


def keep_tour(frames: list[Frame]) -> None:
    """Frames share a palette, so that the GIF stores only what changes from one to the next."""
    size = TOUR_WIDTH, TOUR_WIDTH * 9 // 16
    images = [image.convert("RGB").resize(size, Image.Resampling.LANCZOS) for image, _ in frames]
    sheet = Image.new("RGB", (size[0], size[1] * len(images)))
    for index, image in enumerate(images):
        sheet.paste(image, (0, index * size[1]))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    first.save(PICTURES / "tour.gif", save_all=True, append_images=rest, duration=[ms for _, ms in frames], loop=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["WSL_VIZ_HOME"] = str(folder / "home")
        follow_sessions(folder)
        with serving(folder / "home") as server, chromium() as browser:
            photograph(new_page(browser), server, folder / "out")
            keep_tour(list(tour(new_page(browser), server)))


if __name__ == "__main__":
    main()
