from typing import Any

from django.core.management.base import CommandError, CommandParser

from django_recsim import schedule
from django_recsim.management.base import RecsimCommand, add_date_order, opened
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
        add_date_order(parser)

    def handle(
        self,
        *args: Any,
        file: str,
        readers: str | None,
        date_order: DateOrder | None,
        **options: Any,
    ) -> None:
        with opened(file) as lines:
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
