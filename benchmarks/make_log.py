"""Writes a log of reads or of boxes to stdout, from a public data set or by simulation."""

import argparse
import csv
import io
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import simulation

# The few Globo rows after this are stragglers, spread over weeks.
GLOBO_END = datetime(2017, 10, 17, 4, tzinfo=UTC).timestamp()


def globo(folder):
    """Yield the reader, article and time of each click in the Globo data set."""
    for file in sorted(Path(folder).glob("*.csv")):
        for row in csv.DictReader(file.read_text().splitlines()):
            if (milliseconds := int(row["click_timestamp"])) < GLOBO_END * 1000:
                yield row["user_id"], row["click_article_id"], milliseconds / 1000


def deskdrop(archive):
    """Yield the reader, article and time of each view in the Deskdrop data set."""
    with zipfile.ZipFile(archive) as files:
        name = next(name for name in files.namelist() if name.endswith("users_interactions.csv"))
        for row in csv.DictReader(io.TextIOWrapper(files.open(name), "utf-8")):
            if row["eventType"] == "VIEW":
                yield row["personId"], row["contentId"], int(row["timestamp"])


def mind(file):
    """Yield the reader, time, shown and clicked articles of each list in MIND's behaviors.tsv."""
    for line in Path(file).read_text().splitlines():
        _, reader, time, _, entries = line.split("\t")
        at = datetime.strptime(f"{time} +0000", "%m/%d/%Y %I:%M:%S %p %z").timestamp()
        marks = dict(entry.split("-") for entry in entries.split())
        clicked = [article for article, mark in marks.items() if mark == "1"]
        yield reader, int(at), " ".join(marks), " ".join(clicked)


def simulated(reads):
    """Return simulated rows, with an article for each 100 reads and a reader for each 10."""
    columns = simulation.reads(int(reads), int(reads) // 10, int(reads) // 100)
    return zip(*(column.tolist() for column in columns), strict=True)


def main():
    makers = {maker.__name__: maker for maker in (globo, deskdrop, mind, simulated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=makers)
    parser.add_argument(
        "source",
        help="Globo's clicks folder, Deskdrop's zip, MIND's behaviors.tsv, or a number of reads",
    )
    arguments = parser.parse_args()
    rows = makers[arguments.kind](arguments.source)
    out = csv.writer(sys.stdout, lineterminator="\n")
    if arguments.kind == "mind":
        out.writerows([("reader", "time", "shown", "clicked"), *rows])
        return
    out.writerow(["reader", "article", "time"])
    in_order = sorted(rows, key=lambda row: row[2])
    out.writerows((reader, article, int(at)) for reader, article, at in in_order)


if __name__ == "__main__":
    main()
