"""Writing one reader's mail from the templates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parseaddr
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import numpy as np
from django.conf import settings
from django.template.loader import get_template
from django.urls import reverse
from django.utils import translation
from django.utils.formats import date_format
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from django_recsim import clock, conf
from django_recsim.campaigns import links
from django_recsim.campaigns.articles import Sendable, stored_articles
from django_recsim.campaigns.keep_apart import KeepApart
from django_recsim.campaigns.mail import tokens
from django_recsim.campaigns.mail.message import CampaignMessage
from django_recsim.campaigns.options import CampaignError, Options
from django_recsim.engine.arrays import EMPTY
from django_recsim.models import Campaign, CampaignPart, Mailing
from django_recsim.recommend.results import direction_of
from django_recsim.tracking import link_tokens

HTML_TEMPLATE = "django_recsim/mail/campaign.html"
TEXT_TEMPLATE = "django_recsim/mail/campaign.txt"
#: What a subject or an introduction may have in it, to be filled in for each mail.
PLACEHOLDERS = ("{headline}", "{date}")
MAX_SUBJECT_LENGTH = 250
MAX_SUMMARY_LENGTH = 300
# How many more articles the sample loads than it shows, since some may have been withdrawn.
SAMPLE_SPARES = 50


class Entry(NamedTuple):
    """One article as the templates get it. Its URLs are absolute."""

    title: str
    url: str
    summary: str
    image: str
    section: str
    #: "ltr" or "rtl", as its title is written.
    direction: str


class Composer:
    """Writes the mails of one campaign."""

    def __init__(self, campaign: Campaign, mailing: Mailing) -> None:
        self._campaign = campaign
        self._mailing = mailing
        self._options = options = Options(**campaign.options)
        self._from = conf.mail_from()
        self._templates = get_template(TEXT_TEMPLATE), get_template(HTML_TEMPLATE)
        self._utm = links.utm_parameters(options, campaign)
        self._link_token = link_tokens.writer(campaign.pk)
        self._base_url = conf.site_url() or options.base_url
        # By language. The first is made now, so that a wrong URLconf stops the mail at once.
        self._unsubscribe_urls = {"": _unsubscribe_url(self._base_url, "")}
        self._dates: dict[str | None, str] = {}
        self._shared = {
            "sender": parseaddr(self._from)[0],
            "site_url": self._base_url,
            "campaign": campaign,
        }

    def entry(self, article: Sendable) -> Entry:
        """Return what every mail shows of an article. Make it once for many mails."""
        base_url = self._base_url
        token = (
            {link_tokens.PARAMETER: link_tokens.PLACEHOLDER} if self._options.link_tokens else {}
        )
        page = links.absolute(article.url, article, base_url)
        with translation.override(_mail_language(article.metadata.language)):
            direction = direction_of(article.title)
        return Entry(
            " ".join(article.title.split()),
            links.with_parameters(page, self._utm | token),
            Truncator(" ".join(article.summary.split())).chars(MAX_SUMMARY_LENGTH),
            article.image and links.absolute(article.image, article, base_url),
            article.metadata.section,
            direction,
        )

    def for_member(
        self,
        addressee: tokens.Addressee,
        reader: int,
        columns: Mapping[str, object],
        articles: Sequence[tuple[Sendable, Entry]],
    ) -> CampaignMessage:
        """Return a member's mail. `columns` are their `Audience.get_columns`."""
        entries = [entry for _article, entry in articles]
        if self._options.link_tokens:
            entries = [
                _with_token(entry, self._link_token(reader, article.ref.id))
                for article, entry in articles
            ]
        language = articles[0][0].metadata.language
        return self._message(addressee.email, tokens.write(addressee), columns, entries, language)

    def sample(self, email: str) -> CampaignMessage:
        """Return the mail of a made-up reader, who gets the list's most recommended articles."""
        articles = _most_recommended(self._campaign, self._options.slots)
        if not articles:
            raise CampaignError(_("This list has no article that can be sent now."))
        entries = [_with_token(self.entry(article), tokens.SAMPLE) for article in articles]
        return self._message(email, tokens.SAMPLE, {}, entries, articles[0].metadata.language)

    def _message(
        self,
        email: str,
        token: str,
        columns: Mapping[str, object],
        entries: list[Entry],
        language: str,
    ) -> CampaignMessage:
        if language not in self._unsubscribe_urls:
            self._unsubscribe_urls[language] = _unsubscribe_url(self._base_url, language)
        unsubscribe_url = self._unsubscribe_urls[language].replace(link_tokens.PLACEHOLDER, token)
        with translation.override(_mail_language(language)):
            words = self._fill(self._mailing.subject, entries[0]).split()
            subject = " ".join(words)[:MAX_SUBJECT_LENGTH]
            introduction = self._fill(self._mailing.introduction, entries[0])
            context = {
                **self._shared,
                "date": self._date(),
                "subject": subject,
                "introduction": introduction,
                "introduction_direction": direction_of(introduction),
                "footer": self._mailing.footer,
                "footer_direction": direction_of(self._mailing.footer),
                "articles": entries,
                "member": columns,
                "unsubscribe_url": unsubscribe_url,
            }
            text, html = (template.render(context) for template in self._templates)
        headers = {
            "List-Unsubscribe": f"<{unsubscribe_url}>",
            "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
        }
        message = CampaignMessage(subject, text, self._from, [email], headers=headers)
        message.attach_alternative(html, "text/html")
        return message

    def _fill(self, text: str, first: Entry) -> str:
        """Fill in the placeholders. The headline comes last, so that its own text stays text."""
        return text.replace("{date}", self._date()).replace("{headline}", first.title)

    def _date(self) -> str:
        """Return today's date in the active language."""
        language = translation.get_language()
        if language not in self._dates:
            self._dates[language] = date_format(clock.moment(clock.now()))
        return self._dates[language]


def _mail_language(article_language: str) -> str:
    """Return the language of a mail that begins with such an article.

    A worker has no request, and the language of the marketer who sends a test is not the reader's.
    """
    language = article_language or settings.LANGUAGE_CODE
    return _site_language(language) or language


def _site_language(language: str) -> str | None:
    """Return the closest of the site's languages, such as "en" for "en-us", if it has one."""
    with suppress(LookupError):
        return translation.get_supported_language_variant(language)
    return None


def _unsubscribe_url(base_url: str, article_language: str) -> str:
    """Return the URL, with a placeholder for its token, in the ASCII that a header needs."""
    # Under `i18n_patterns`, only the site's own languages have a URL.
    with translation.override(_site_language(article_language) or _mail_language("")):
        url = urlsplit(
            urljoin(base_url, reverse("django_recsim:unsubscribe", args=[link_tokens.PLACEHOLDER]))
        )
    return url._replace(netloc=url.netloc.encode("idna").decode()).geturl()


def _with_token(entry: Entry, token: str) -> Entry:
    return entry._replace(url=entry.url.replace(link_tokens.PLACEHOLDER, token))


def _most_recommended(campaign: Campaign, count: int) -> list[Sendable]:
    """Return the articles on most lines of the list's first part, which is a fair sample."""
    part = CampaignPart.objects.lines_of(campaign.pk).order_by("id").first()
    slots = part.lines().article if part else np.empty((0, 0), np.int32)
    lines_with = Counter(slots[:, :count].ravel().tolist())
    # A spare comes after every article that is on a line in its own right.
    positions = sorted(set(slots.ravel().tolist()) - {EMPTY}, key=lambda at: (-lines_with[at], at))
    positions = positions[: count + SAMPLE_SPARES]
    stored = stored_articles(campaign, only=positions)
    order = np.array([positions], np.int64)
    usable = np.array([[stored[at] is not None for at in positions]], np.bool_)
    shown = order[KeepApart(stored).filter(order, usable)][:count]
    return [article for at in shown.tolist() if (article := stored[at])]
