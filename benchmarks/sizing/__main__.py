"""Time every job, and its peak memory, on a simulated month of any size."""

import argparse

from benchmarks import scratch

STEPS = (
    *("update", "rollups", "text", "cosine", "map", "blend", "segments"),
    *("minute", "campaigns", "results", "storage", "import", "retention"),
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizing", description=__doc__)
    parser.add_argument("--reads", type=int, default=1_000_000)
    parser.add_argument("--database", choices=["sqlite", *scratch.SERVERS], default="postgresql")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--keep", action="store_true", help="Leave the database for a later run.")
    arguments = parser.parse_args()
    name = f"recsim_sizing_{arguments.reads}" if arguments.keep else None
    with scratch.start(arguments.database, "benchmarks.sizing.settings", name) as folder:
        from benchmarks.sizing import measuring, site
        from django_recsim.models import Read

        if not Read.objects.exists():
            site.fill(arguments.reads)
        for step in arguments.steps:
            site.set_clock_to_last_read()
            measuring.run(step, folder)


if __name__ == "__main__":
    main()
