from typing import Any

from django.core.management.base import CommandError, CommandParser

from django_recsim.campaigns import csv_lists
from django_recsim.campaigns.cuts import MOST_PER_READER, Top
from django_recsim.campaigns.targets import Targeting
from django_recsim.management.base import RecsimCommand
from django_recsim.serving.questions import as_article
from django_recsim.sources.refs import Ref


class Command(RecsimCommand):
    help = "Write a target list as CSV: the readers for an article, or each reader's articles."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--article",
            action="append",
            metavar="REF",
            help="app.model:pk, a URL, or a bare key where there is one source. May be repeated.",
        )
        kind = parser.add_mutually_exclusive_group()
        kind.add_argument("--top", help="Keep this many readers (500) or this share (60%%).")
        kind.add_argument(
            "--per-reader",
            type=int,
            metavar="N",
            help="List each reader's best N of the given articles, or of all.",
        )
        parser.add_argument("--strength", choices=["cosine"], default="cosine")
        parser.add_argument(
            "--include-all",
            action="store_true",
            help="Keep articles already read, and readers of zero strength.",
        )
        parser.add_argument(
            "--base-url", default="", help="Make links absolute, as in https://example.com."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        names, count, base_url = options["article"], options["per_reader"], options["base_url"]
        if count is None and not names:
            raise CommandError("Give --article REF, --per-reader N, or both.")
        if count is not None and not 1 <= count <= MOST_PER_READER:
            raise CommandError(f"--per-reader must be from 1 to {MOST_PER_READER}.")
        if base_url and not base_url.startswith(("http://", "https://")):
            raise CommandError("--base-url must start with https:// or http://.")
        try:
            names = [names] if isinstance(names, str) else names
            refs = [Ref.of(as_article(name)) for name in names or ()]
            top = Top() if options["top"] is None else Top.parse(str(options["top"]))
            targeting = Targeting(base_url, include_all=options["include_all"])
            if count is None:
                chunks = csv_lists.readers_csv(targeting.readers_for(refs, top))
            else:
                lists = targeting.articles_for(refs or None, count)
                chunks = csv_lists.articles_csv(lists, count)
        except ValueError as error:
            raise CommandError(error) from error
        if left_out := targeting.left_out:
            self.stderr.write(f"Left out as sensitive or faulty: {', '.join(map(str, left_out))}")
        for chunk in chunks:
            self.stdout.write(chunk, ending="")
