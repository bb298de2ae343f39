"""axe-core on a whole page, with every rule, and getting about by keyboard."""

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.assertions import expect

_LOOKS = 3
# Streamlit repaints a moment after the browser changes its scheme, and then some of its colours fade over.
_SETTLED = """(scheme) => {
    const { colorScheme } = getComputedStyle(document.querySelector(".stApp") ?? document.documentElement);
    const ends = (one) => one.playState === "running" && one.effect.getComputedTiming().endTime < Infinity;
    const loading = document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]');
    return colorScheme.includes(scheme) && !loading && !document.getAnimations().some(ends);
}"""
_SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 300)} ${node.failureSummary}`))"""


def serious_faults(page, schemes=("dark", "light")):
    """What axe finds serious or critical, a line for each node. The page is left in the last of the schemes."""
    if not page.evaluate("'axe' in window"):  # loading it takes longer than running it
        page.evaluate(AXE_SCRIPT)
    faults = []
    for scheme in schemes:
        page.emulate_media(color_scheme=scheme)
        for _ in range(_LOOKS):  # a rerun that starts meanwhile fades what it replaces; a true fault stays
            page.wait_for_function(_SETTLED, arg=scheme)
            if not (found := page.evaluate(_SERIOUS)):
                break
        faults += [f"{scheme}, {fault}" for fault in found]
    return faults


def tab_to(page, target, presses=60):
    """Move the focus there as someone with no mouse would."""
    expect(target).to_be_visible()
    for _ in range(presses):
        page.keyboard.press("Tab")
        if target.evaluate("node => node.matches(':focus')"):
            return
    pytest.fail(f"Tab does not reach {target}")


def use_keys(page, target, *keys):
    tab_to(page, target)
    for key in keys or ["Enter"]:
        page.keyboard.press(key)
