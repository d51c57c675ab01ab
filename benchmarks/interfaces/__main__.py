"""Time every feature through every interface, on a site that `benchmarks.sizing` fills."""

import argparse
import re
import sys

from benchmarks import scratch

BUILDING_STEPS = (
    *("update", "rollups", "text", "cosine", "map", "blend", "segments"),
    *("campaigns", "results"),
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--reads", type=int, default=300_000, help="The size of a new site.")
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="postgresql")
    parser.add_argument("--kept", metavar="NAME", help="As in recsim_sizing_1000000. It is left.")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", metavar="REGEX", default="", help='Of "interface: feature".')
    arguments = parser.parse_args()
    settings = "benchmarks.interfaces.settings"
    with scratch.start(arguments.database, settings, arguments.kept) as folder:
        from benchmarks.interfaces import cases, fixtures, measuring

        prepare(arguments.reads, folder)
        with fixtures.added() as site:
            chosen = (case for case in cases.every(site) if re.search(arguments.only, case.name))
            failures = measuring.print_table(chosen, arguments.rounds)
    sys.exit(f"{failures} cases got no real answer." if failures else 0)


def prepare(reads, folder):
    """Fill and build the site if it is empty, and set the clock to its last read."""
    from benchmarks.sizing import measuring, site
    from django_recsim import schedule
    from django_recsim.models import Read

    if not Read.objects.exists():
        site.fill(reads)
        for step in BUILDING_STEPS:
            site.set_clock_to_last_read()
            measuring.run(step, folder)
        schedule.rebuild()  # Whatever is still due, so that the tasks are idle.
    site.set_clock_to_last_read()


if __name__ == "__main__":
    main()
