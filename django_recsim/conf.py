"""Reads and checks the keys of the `RECSIM` setting, each when it is needed."""

import re
from contextlib import suppress
from dataclasses import fields
from email import policy
from typing import Any

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from django_recsim.engine.text.options import TextOptions

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# How often the schedule takes in new articles and reads, and looks for a job that is due.
TICK_SECONDS = MINUTE
# How often the schedule looks for a list to make, and for mail to send.
CAMPAIGN_SECONDS = 10

DEFAULTS: dict[str, Any] = {
    "SOURCES": (),
    "AUDIENCE": None,
    "READERS": "django_recsim.sources.ReaderPolicy",
    "SITE_URL": "",
    "TRACKING": True,
    "PROXY_COUNT": None,
    "WINDOW_DAYS": 30,
    "RETENTION_DAYS": 90,
    "CONTENT": {},
    "BUILD_WORKERS": 1,
    "STRATEGIES": {},
    "FILTERS": (),
    "EXPORT_FORMATS": {},
    "MAIL_FROM": "",
    "MAILS_PER_MINUTE": 600,
    "MAILER": "default",
    "MONITORING_TOKEN": None,
}


def setting(name: str) -> Any:
    return getattr(settings, "RECSIM", {}).get(name, DEFAULTS[name])


def is_tracking() -> bool:
    return bool(setting("TRACKING"))


def window_seconds() -> int:
    return _whole_number("WINDOW_DAYS") * DAY


def retention_seconds() -> int:
    return _whole_number("RETENTION_DAYS") * DAY


def check_window() -> None:
    if window_seconds() > retention_seconds():
        raise ImproperlyConfigured("RECSIM['WINDOW_DAYS'] reaches past RECSIM['RETENTION_DAYS'].")


def build_workers() -> int:
    return _whole_number("BUILD_WORKERS")


def proxy_count() -> int | None:
    """Return how many proxies add to X-Forwarded-For, or None if the site has not said."""
    return None if setting("PROXY_COUNT") is None else _whole_number("PROXY_COUNT", minimum=0)


def site_url() -> str:
    url = setting("SITE_URL")
    if url and not (isinstance(url, str) and url.startswith(("https://", "http://"))):
        raise ImproperlyConfigured(
            f"RECSIM['SITE_URL'] must start with https:// or http://, not {url!r}."
        )
    return url or ""


def mail_from() -> str:
    """Return the sender of campaigns, or "" if the site mails none."""
    if not (sender := setting("MAIL_FROM")):
        return ""
    with suppress(AttributeError, ValueError):
        header: Any = policy.SMTP.header_factory("From", sender)
        (address,) = header.addresses
        if address.domain and address.addr_spec.isascii() and not header.defects:
            return str(address)
    raise ImproperlyConfigured(
        f"RECSIM['MAIL_FROM'] must be one email address in ASCII, with or without a name, "
        f"not {sender!r}."
    )


def mails_per_minute() -> int:
    return _whole_number("MAILS_PER_MINUTE")


def mailer() -> str:
    """Return the alias in Django's MAILERS setting that campaigns are sent with."""
    alias = setting("MAILER")
    if alias != DEFAULTS["MAILER"] and not (
        django.VERSION >= (6, 1) and alias in getattr(settings, "MAILERS", {})
    ):
        raise ImproperlyConfigured(f"RECSIM['MAILER'] = {alias!r} is not an alias in MAILERS.")
    return str(alias)


def monitoring_tokens() -> list[str]:
    """Return the tokens that open the monitoring addresses. An empty one counts as not set."""
    value = setting("MONITORING_TOKEN")
    listed = value if isinstance(value, list | tuple) else [value]
    tokens = [token for token in listed if token not in (None, "")]
    if not all(isinstance(token, str) and re.fullmatch("[!-~]+", token) for token in tokens):
        # The message leaves out the value, since it is a secret.
        raise ImproperlyConfigured(
            "RECSIM['MONITORING_TOKEN'] must be a string or a list of strings, in ASCII and with "
            "no space or line break."
        )
    return tokens


def text_options() -> TextOptions:
    content = setting("CONTENT")
    names = [field.name for field in fields(TextOptions)]
    if not isinstance(content, dict) or not set(content) <= set(names):
        raise ImproperlyConfigured(
            f"RECSIM['CONTENT'] must be a dict with keys from {', '.join(names)}, not {content!r}."
        )
    try:
        return TextOptions(**content)
    except ValueError as error:
        raise ImproperlyConfigured(f"In RECSIM['CONTENT'], {error}.") from error


def _whole_number(name: str, minimum: int = 1) -> int:
    if type(value := setting(name)) is not int or value < minimum:
        raise ImproperlyConfigured(
            f"RECSIM[{name!r}] must be a whole number from {minimum}, not {value!r}."
        )
    return value
