"""axe-core on a whole page, with every rule."""

from axe_playwright_python.base import AXE_SCRIPT

# Streamlit repaints a moment after the browser changes its scheme, and then some of its colours fade over.
_PAINTED = """(scheme) => {
    const { colorScheme } = getComputedStyle(document.querySelector(".stApp") ?? document.documentElement);
    const ends = (one) => one.playState === "running" && one.effect.getComputedTiming().endTime < Infinity;
    const loading = document.querySelector('[data-testid="stSkeleton"]');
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
        page.wait_for_function(_PAINTED, arg=scheme)
        faults += [f"{scheme}, {fault}" for fault in page.evaluate(_SERIOUS)]
    return faults
