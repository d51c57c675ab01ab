from typing import Any

from django.core.management.base import CommandError, CommandParser

from django_recsim import schedule
from django_recsim.management.base import RecsimCommand
from django_recsim.tracking.importing import import_reads
from django_recsim.tracking.log_files import DateOrder, read_log


class Command(RecsimCommand):
    help = "Import past reads from a CSV file with the columns reader, article and time."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file")
        parser.add_argument(
            "--readers",
            metavar="FIELD",
            help="Match the reader column to this field of the audience's model, such as email. "
            "Without it, readers are anonymous.",
        )
        parser.add_argument(
            "--date-order",
            choices=["dmy", "mdy", "ymd"],
            help="How to read a date such as 01/02/2026.",
        )

    def handle(
        self,
        *args: Any,
        file: str,
        readers: str | None,
        date_order: DateOrder | None,
        **options: Any,
    ) -> None:
        try:
            # Undecodable bytes are let through, so that the refusal can name their line.
            lines = open(file, encoding="utf-8-sig", errors="surrogateescape", newline="")  # noqa: SIM115
        except OSError as error:
            raise CommandError(f"Can't open {file}: {error.strerror}.") from error
        with lines:
            schedule.refresh_catalogue(self.report)
            try:
                outcome = import_reads(read_log(lines, date_order), readers, self.report)
            except ValueError as error:
                raise CommandError(f"{error} Nothing was imported.") from error

        repeats = outcome.rows - outcome.skipped.total() - outcome.added
        self.stdout.write(
            f"{outcome.rows:,} rows: {outcome.added:,} reads added, "
            f"{max(0, repeats):,} already known or repeated."
        )
        for cause, count in outcome.skipped.items():
            self.stdout.write(f"Skipped {count:,} {cause}, such as: {outcome.examples[cause]}")
