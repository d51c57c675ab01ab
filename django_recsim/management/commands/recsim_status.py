from typing import Any

from django.core.management.base import CommandError

from django_recsim.management.base import RecsimCommand
from django_recsim.reports.health import findings


class Command(RecsimCommand):
    help = "Say whether the recommender is healthy. Exits 1 when a job is stale or failing."

    def handle(self, *args: Any, **options: Any) -> None:
        found = list(findings())
        for text, healthy in found:
            self.stdout.write(f"{'ok' if healthy else 'FAIL':<5}{text}")
        if not all(finding.healthy for finding in found):
            raise CommandError("The recommender needs attention.")
