"""Coming back from Explore to the case that was opened there."""

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.browser.assertions import expect
from tests.browser.forms import button, visit

TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def run_again(page, socket):
    """With no key or pointer, as when the viewer's last report arrives after Back."""
    for kind in ("Right", "Wrong"):
        with socket.expect_event("framereceived", lambda sent: ForwardMsg.FromString(sent).HasField("script_finished")):
            page.get_by_role("radio", name=kind).dispatch_event("click")
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def grow_above(page, pixels):
    """As a chart does that arrives late."""
    page.get_by_test_id("stMain").evaluate("(main) => { main.style.overflowAnchor = 'none'; }")
    page.locator(".st-key-heading").evaluate("(top, pixels) => { top.style.marginTop = `${pixels}px`; }", pixels)
    page.evaluate(TWO_FRAMES)


def test_the_case_stays_in_view_through_a_second_run_until_the_user_takes_over(page, server):
    with page.expect_websocket() as opened:
        page.goto(f"{server.url}/evaluate")
    case = button(page, "Open in Explore").nth(6)
    case.click()
    expect(page.get_by_test_id("alpha")).to_be_visible()
    page.go_back()
    expect(case).to_be_in_viewport()
    run_again(page, opened.value)
    grow_above(page, 500)
    expect(case).to_be_in_viewport()

    page.get_by_role("heading", name="Evaluate", exact=True).click()
    grow_above(page, 1500)
    expect(case).not_to_be_in_viewport()

    visit(page, "Models")
    visit(page, "Evaluate")
    expect(case).to_be_visible()
    run_again(page, opened.value)
    grow_above(page, 500)
    expect(case).not_to_be_in_viewport()
