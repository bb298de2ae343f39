"""What a user does to click a class."""

from tests.browser.assertions import expect

ON_A_DOG, ON_THE_OTHER_DOG, ON_THE_WALL = (0.42, 0.24), (0.57, 0.57), (0.8, 0.3)


def answered(page):
    expect(page.get_by_test_id("board")).to_have_attribute("aria-busy", "false")


def start_class(page, name):
    page.get_by_role("button", name="New class").click()
    page.get_by_label("Name of the class").fill(name)
    answered(page)


def click_at(page, point, **options):
    photo = page.get_by_test_id("clicked-photo")
    box = photo.bounding_box()
    photo.click(position={"x": point[0] * box["width"], "y": point[1] * box["height"]}, **options)
    answered(page)


def chances(page):
    """The percentage on each open photo that has one, by the photo's name."""
    buttons = page.get_by_role("group", name="Photos").get_by_role("button").all()
    shown = {one.get_attribute("title"): one.locator(".chance").text_content() for one in buttons}
    return {name: int(text.strip("<>%")) for name, text in shown.items() if text}
