"""The command that scores the recommender by replaying past reads."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from django_recsim.engine.replay import click_scoring, scoring
from django_recsim.engine.replay.tables import Table
from django_recsim.management.base import RecsimCommand, add_date_order, open_binary, read_lines
from django_recsim.reports import evaluation
from django_recsim.tracking.importing.box_logs import read_boxes
from django_recsim.tracking.importing.csv_logs import Row, is_placeholder, read_log
from django_recsim.tracking.importing.times import DateOrder

DEFAULT_QUERIES = 6_000


class Command(RecsimCommand):
    help = "Replay the site's reads, or a log file, and score the blend beside other methods."
    # A log file is scored on its own, and needs no sources.
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="?", help="CSV with the columns reader, article, time.")
        parser.add_argument(
            "--boxes",
            action="store_true",
            help="Score clicks among what was shown. A file has reader, time, shown, clicked.",
        )
        parser.add_argument(
            "--queries", type=int, metavar="N", help="Score at most this many for each surface."
        )
        parser.add_argument("--lists", metavar="OUT.jsonl", help="Write the blend's lists here.")
        add_date_order(parser)

    def handle(self, *args: Any, file: str | None, queries: int | None, **options: Any) -> None:
        if queries is not None and queries < 1:
            raise CommandError("--queries must be 1 or more.")
        lists = options["lists"]
        if file and lists and Path(file).resolve() == Path(lists).resolve():
            raise CommandError("--lists would overwrite the log file.")
        with ExitStack() as files:
            try:
                subject = self._load(file, options["boxes"], options["date_order"])
                # Opened before the long replay, so that a wrong path fails at once.
                out = lists and files.enter_context(open_binary(lists, "wb"))
                if options["boxes"]:
                    clicks = click_scoring.evaluate(subject.timeline, queries, self.report)
                    tables, lines = [clicks.table], subject.orders(clicks)
                else:
                    limit = queries or DEFAULT_QUERIES
                    reads = scoring.evaluate(subject.timeline, limit, subject.make_box, self.report)
                    tables, lines = reads.tables, subject.lists(reads)
            except ValueError as error:
                raise CommandError(error) from error
            if out:
                out.writelines(f"{json.dumps(line)}\n".encode() for line in lines)
        for table in tables:
            self._print(table)

    def _load(self, file: str | None, boxes: bool, order: DateOrder | None) -> evaluation.Subject:
        if not file:
            return evaluation.site(with_unread=boxes)
        if boxes:
            return evaluation.box_file(read_boxes(read_lines(file), order))
        return evaluation.log_file(self._rows(file, order))

    def _print(self, table: Table) -> None:
        columns = "".join(f"{name:>10}" for name in table.columns)
        self.stdout.write(f"\n{table.title}: {table.scope}\n{'Method':26}{columns}  Best setting")
        for method, setting, figures in table.scores:
            cells = "".join(f"{figure:10.3f}" for figure in figures)
            self.stdout.write(f"{method:26}{cells}  {setting}".rstrip())

    def _rows(self, path: str, order: DateOrder | None) -> Iterator[Row]:
        """Yield the file's rows, except those whose reader or article is a placeholder."""
        skipped = 0
        for reader, article, at in read_log(read_lines(path), order):
            if is_placeholder(reader) or is_placeholder(article):
                skipped += 1
            else:
                yield reader, article, at
        if skipped:
            self.stdout.write(f"Skipped {skipped:,} with a placeholder for their reader or article")
