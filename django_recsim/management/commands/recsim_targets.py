"""The command that generates a campaign and writes its list."""

import time
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import Any

from django.core.files import File
from django.core.management.base import CommandError, CommandParser

from django_recsim import clock
from django_recsim.campaigns import lifecycle, links, members, repeats, results
from django_recsim.campaigns.files.export import Export
from django_recsim.campaigns.files.formats import get_formats
from django_recsim.campaigns.forms import CampaignForm
from django_recsim.campaigns.options import (
    SEGMENT_OPTIONS,
    Include,
    Kind,
    Options,
    Repeat,
    Strength,
)
from django_recsim.campaigns.rechecks import check_not_mailed, check_ready
from django_recsim.campaigns.reports import Report, describe_left_out
from django_recsim.management.base import RecsimCommand, open_binary
from django_recsim.models import Campaign, State, catalogue
from django_recsim.recommend.arguments import get_article
from django_recsim.sources.refs import Ref

AUTHOR = "recsim_targets"
# The form's fields whose option has another name.
FLAGS = {
    "sections": "section",
    "reader_sections": "readers-of",
    "segments": "segment",
    "without_segments": "without-segment",
    "suppression": "suppress",
}


class Command(RecsimCommand):
    help = "Make a campaign and write its list: an article's readers, or each reader's articles."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument_group("articles").add_argument
        many = partial(add, action="append")
        many("--article", metavar="REF", help="app.model:pk, a URL or a key. May be repeated.")
        add("--strongest", action="store_true", help="One list, each reader under their strongest.")
        add("--per-reader", metavar="N", help="List each reader's best N articles.")
        add("--hours", metavar="N", help="With no --article, the greatest age: 48, or 0 for all.")
        many("--section", dest="sections", metavar="NAME", help="Only articles in it.")
        many("--where", metavar="NAME:VALUE", help="Only articles with this attribute.")
        many("--without", metavar="NAME:VALUE", help="No articles with this attribute.")

        add = parser.add_argument_group("readers").add_argument
        many = partial(add, action="append")
        include = partial(add, action="store_const", dest="include")
        many("--reader", metavar="KEY", help="Only this member. May be repeated.")
        add("--top", help="Keep this many readers (500) or this share (60%%).")
        many("--segment", dest="segments", metavar="NAME", help="Only readers in it, or another.")
        many("--without-segment", dest="without_segments", metavar="NAME", help="Nobody in it.")
        many("--readers-of", dest="reader_sections", metavar="SECTION", help="Only its readers.")
        add("--active-days", metavar="N", help="Only those who read in the last N days.")
        add("--cap", metavar="N", help="Leave out those who were lately sent N campaigns.")
        add("--cap-days", metavar="N", help="The days that --cap counts: 7.")
        many("--suppress", metavar="FILE", help="Leave out every email in it. May be repeated.")
        add("--holdout", metavar="PERCENT", help="Hold this share of the list back, at random.")
        add("--strength", choices=Strength.values, help="cosine is the exact sum.")
        include("--include-zero", const=Include.ZERO, help="Keep readers of zero strength.")
        include("--include-all", const=Include.ALL, help="Keep those, and articles already read.")

        add = parser.add_argument_group("the file").add_argument
        add("--format", choices=get_formats(), default="csv")
        add("--output", metavar="FILE", help="Write here, and not to stdout.")
        add("--preview", action="store_true", help="Only say what each filter removes.")
        add("--base-url", help="The site's URL, as in https://example.com.")
        add("--link-tokens", action="store_true", help="Credit each link's read to its recipient.")
        add("--utm-source", help='"newsletter", or "" for no UTM parameters.')
        add("--utm-medium", help='"email"')
        add("--utm-campaign", help="The campaign's name.")

        add = parser.add_argument_group("the record").add_argument
        add("--name")
        add("--mark-sent", action="store_true", help="Count the list as sent, once it is written.")
        add("--repeat", choices=Repeat.values)
        add("--next-edition", metavar="TIME", help="As in 2027-03-01T06:00.")
        add("--campaign", type=int, metavar="NUMBER", help="Make none, but write this one's list.")

    def handle(self, *args: Any, **options: Any) -> None:
        is_new = options["campaign"] is None
        try:
            campaign = self._new(options) if is_new else _existing(options)
            while campaign.state == State.WAITING:
                lifecycle.generate(campaign, lambda message: None)
                if campaign.state == State.WAITING:  # The schedule got to it first.
                    time.sleep(1)
            check_ready(campaign)
            if options["preview"]:
                self._preview(campaign)
                return
            export = Export(campaign, options["format"], checks_sensitivity=not is_new)
            self._write(export, options["output"])
            if options["mark_sent"]:
                results.mark_sent(campaign, AUTHOR)
        except ValueError as error:
            raise CommandError(error) from error
        if self.verbosity:
            for note in (f"Campaign {campaign.pk}.", *Report.load(campaign.report).notes()):
                self.stderr.write(note, str)
            if export.recipients.left_out:
                self.stderr.write(describe_left_out(export.recipients.left_out), str)

    def _new(self, options: dict[str, Any]) -> Campaign:
        """Create and queue a campaign from the command's options."""
        names = _as_list(options["article"])
        base_url = options["base_url"] or links.site_url()
        if options["strongest"] and options["per_reader"] is not None:
            raise CommandError("Give --strongest or --per-reader, not both.")
        if options["preview"] and (options["repeat"] or options["mark_sent"]):
            raise CommandError("--preview sends nothing, so it takes no --repeat or --mark-sent.")
        kind = Kind.STRONGEST if options["strongest"] else Kind.EACH
        kind = kind if options["per_reader"] is None else Kind.PERSONAL
        if kind == Kind.EACH and not names:
            raise CommandError("Give --article REF, --per-reader N, or --strongest.")
        if base_url and not base_url.startswith(("http://", "https://")):
            raise CommandError("--base-url must start with https:// or http://.")
        data = asdict(Options()) | {"name": f"{AUTHOR} {clock.moment(clock.now()):%Y-%m-%d}"}
        data |= {name: value for name, value in options.items() if value is not None}
        sections: Any = {name: _as_list(data[name]) for name in ("sections", "reader_sections")}
        data |= sections | {name: _as_list(data[name]) for name in SEGMENT_OPTIONS}
        data |= {"kind": kind, "holdout": str(data["holdout"]).strip("% ").replace(",", ".")}

        refs = [Ref.from_article(get_article(name)) for name in names] or None
        readers = _as_list(options["reader"])
        if unknown := members.unknown_keys(readers):
            raise CommandError(f"--reader: {unknown[0]} is no key of anyone in the audience.")
        # With these in the draft, the form accepts a section that no update has seen yet.
        start = Options() if catalogue.sections() else Options(**sections)
        campaign = lifecycle.draft(AUTHOR, start, articles=refs, readers=readers or None)
        with ExitStack() as stack:
            paths = _as_list(options["suppress"])
            files = [File(stack.enter_context(open_binary(path))) for path in paths]
            form = CampaignForm(campaign, data, {"suppression": files})
            if not form.is_valid():
                campaign.delete()
                name, errors = next(iter(form.errors.items()))
                raise CommandError(f"--{FLAGS.get(name, name).replace('_', '-')}: {errors[0]}")
        return form.save(AUTHOR, base_url)

    def _preview(self, campaign: Campaign) -> None:
        report = Report.load(campaign.report)
        self.stdout.write(f"Campaign {campaign.pk}: {report.audience:,} in the audience")
        for each in report.lists:
            self.stdout.write(f"\n{each.title or campaign.name}")
            for label, removed, left in report.funnel(each):
                self.stdout.write(f"  {label:<36}{-removed:>12,}{left:>12,}")
        for note in report.notes():
            self.stdout.write(note)

    def _write(self, export: Export, path: str | None) -> None:
        is_binary = export.is_zip or export.format.is_binary
        with ExitStack() as stack:
            file = stack.enter_context(open_binary(path, "wb")) if path else None
            file = file or getattr(self.stdout, "buffer", None)
            if is_binary and (file is None or file.isatty()):
                raise CommandError(f"This list is a file like {export.filename}. Pass --output.")
            if path and is_binary and path.lower().endswith(".csv"):
                self.stderr.write(f"{path} is no CSV. Rename it, as in {export.filename}.")
            for chunk in export.chunks(AUTHOR):
                if file:
                    file.write(chunk)
                    file.flush()  # A long list pauses after its first rows.
                else:
                    self.stdout.write(chunk.decode(), ending="")


def _existing(options: dict[str, Any]) -> Campaign:
    """Return the current edition of the campaign that --campaign names."""
    unset = (None, False)
    names = ("article", "strongest", "reader", "suppress", *CampaignForm.base_fields, "base_url")
    if any(options.get(name) not in unset for name in names):
        raise CommandError(
            "--campaign writes a list as it was made, so it takes no options for one."
        )
    if not (campaign := Campaign.objects.filter(pk=options["campaign"]).first()):
        raise CommandError(f"There is no campaign {options['campaign']}.")
    check_not_mailed(edition := repeats.current_edition(campaign))
    return edition


def _as_list(value: object) -> list[str]:
    """Return an option as a list of strings. `call_command` may pass a single value."""
    return list(map(str, value if isinstance(value, list | tuple) else filter(None, [value])))
