import csv
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from django.db import transaction

from django_recsim import schedule
from example_site.demo import accounts, articles, campaigns, conversions, newsroom
from example_site.demo.simulation import simulate

VISITORS = 500


class Command(BaseCommand):
    help = "Fill the example site afresh, build its models, and serve it with the schedule running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--articles",
            type=Path,
            metavar="FILE",
            help="A CSV of real articles: title, text and optionally date, url, section, tags.",
        )
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, **options: Any) -> None:
        path, port = options["articles"], options["port"]
        try:
            stories = list(articles.from_csv(path) if path else articles.fiction())
        except (OSError, ValueError, csv.Error) as error:
            raise CommandError(f"Can't load {path}: {error}") from error
        # Before the database is emptied, in case another demo is serving from it.
        try:
            server = ThreadedWSGIServer(("127.0.0.1", port), WSGIRequestHandler)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Can't serve on port {port} ({error}). Try --port.") from error

        self._say(f"Loading {len(stories)} stories and simulating their readers")
        call_command("migrate", verbosity=0)
        call_command("flush", interactive=False, verbosity=0)
        with transaction.atomic():
            articles.save(stories)
            accounts.create_logins()
            visitors = [f"simulated-visitor-{number}" for number in range(VISITORS)]
            readers = [*accounts.create_simulated_users(), *visitors]
            simulate(readers)
        call_command("recsim_build", stdout=self.stdout)
        self._say("Simulating boxes, rules, an experiment, campaigns and conversions")
        with transaction.atomic():
            experiment = newsroom.simulate_boxes()
            newsroom.add_rules()

        address = f"http://127.0.0.1:{server.server_port}/"
        campaigns.create(address)
        conversions.simulate(readers)
        newsroom.stop(experiment)
        conversions.count()
        self._say(f"\nThe Saltmere Courier is at {address}  (Ctrl-C stops it)")
        for name, permissions in accounts.PERMISSIONS.items():
            door = "admin/" if permissions else "sign-in/"
            self._say(f"  {name:<9} password {accounts.PASSWORD}   {address}{door}")
        schedule.watch(lambda message: None, threading.Event())
        server.set_app(StaticFilesHandler(get_wsgi_application()))
        with server, suppress(KeyboardInterrupt):
            server.serve_forever()

    def _say(self, message: str) -> None:
        self.stdout.write(message)
        self.stdout.flush()
