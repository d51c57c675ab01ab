"""Lays the figures out as a Markdown table."""

from benchmarks.worlds.parameters import DAYS, SCORED_DAYS

BASELINE, OURS = "fb744fb", "Working tree"
# The heading and the format of each figure.
COLUMNS = {
    "boxes": ("Boxes", ","),
    "clicks": ("Clicks", ".3f"),
    "finished": ("Finished", ".4f"),
    "finished_ratio": ("Ratio", ".2f"),
    "expected": ("Expected", ".4f"),
    "expected_ratio": ("Ratio", ".2f"),
    "oracle": ("Oracle", ".4f"),
    "distinct": ("Articles shown", ","),
    "leaders_share": ("Top ten's slots", ".0%"),
    "seconds": ("CPU seconds", ".0f"),
}
NOTE = f"""\
The data is simulated. It shows how a method behaves in these worlds, and not on a real site.
The figures are for the last {SCORED_DAYS} of {DAYS} days. Clicks and finished reads are per box.
Expected is the finished reads per box under the world's own probabilities, so it has less noise.
Oracle is the same for a box that knows every hidden value, also of anonymous readers.
Each ratio is to {BASELINE}."""


def table(results):
    """Return the report, given the figures for each pair of a world and a version."""
    rows = [["World", "Version", *(heading for heading, _ in COLUMNS.values())]]
    rows.append(["---"] * len(rows[0]))
    for (world, version), figures in results.items():
        if baseline := results.get((world, BASELINE)):
            ratios = {f"{n}_ratio": figures[n] / baseline[n] for n in ("finished", "expected")}
            figures = figures | ratios
        cells = [format(figures[n], f) if n in figures else "" for n, (_, f) in COLUMNS.items()]
        rows.append([world, version, *cells])
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", NOTE])
