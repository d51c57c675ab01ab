from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError, ProgrammingError

from django_recsim.building.leases import BusyError, LeaseLostError
from django_recsim.models import Job, sql


class RecsimCommand(BaseCommand):
    """Tells failures that a user can mend as one line, not as a traceback."""

    verbosity = 1

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.verbosity = options.get("verbosity", 1)
        try:
            return super().execute(*args, **options)
        except (ImproperlyConfigured, BusyError, LeaseLostError) as error:
            raise CommandError(error) from error
        except (OperationalError, ProgrammingError) as error:
            if Job._meta.db_table in sql.connection().introspection.table_names():
                raise
            raise CommandError("Our tables are missing. Run `manage.py migrate`.") from error

    def report(self, message: str) -> None:
        if self.verbosity:
            self.stdout.write(message)
            self.stdout.flush()
