"""Checks a page's accessibility with axe-core."""

from tests.live.services import ROOT, require

SCRIPT = ROOT / "tests/live/node_modules/axe-core/axe.min.js"
SERIOUS = {"serious", "critical"}


def serious_findings(page, include=None):
    """Return a line of text for each serious or critical finding on a Playwright page.

    `include` is a CSS selector that limits the check to a part of the page. It must match.
    """
    require(SCRIPT.exists(), "axe-core: npm install --prefix tests/live")
    # Unlike a script element, this is not subject to the page's Content Security Policy.
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {SCRIPT.read_text(encoding='utf-8')} }}")
    violations = page.evaluate(
        """async (include) =>
        (await axe.run(include ?? document, { resultTypes: ["violations"] })).violations""",
        include,
    )
    return [
        f"{violation['id']} ({node['impact']}) at {node['target']}: {node['html']} "
        + " ".join(node["failureSummary"].split())
        for violation in violations
        for node in violation["nodes"]
        if node["impact"] in SERIOUS
    ]
