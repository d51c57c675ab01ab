"""A system check for each set-up mistake. docs/checks.md lists them."""

from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.checks import CheckMessage, Error, Warning  # noqa: A004
from django.core.exceptions import FieldDoesNotExist, FieldError, ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, DatabaseError
from django.db.models import DateField, F, Model, QuerySet
from django.urls import NoReverseMatch, reverse

from django_recsim import conf
from django_recsim.campaigns.files.formats import get_formats
from django_recsim.extensions import recommending
from django_recsim.sources import ArticleSource, Audience, ReaderPolicy, configured
from django_recsim.storage import sql

MIDDLEWARE = "django_recsim.middleware.ReadMiddleware"
CACHE_MIDDLEWARE = "django.middleware.cache.FetchFromCacheMiddleware"

MIN_TOKEN_LENGTH = 32
MIN_TOKEN_VARIETY = 8  # Different characters
_TOKEN_HINT = 'Make a token with: python -c "import secrets; print(secrets.token_urlsafe())"'

Messages = Iterator[CheckMessage]

# By the number of its check, what reads a setting, and the hint for when that raises.
_SETTINGS: dict[int, tuple[Callable[[], object], str]] = {
    3: (conf.check_window, "Give numbers of days, with a window no longer than retention."),
    4: (conf.text_options, "Correct the option, or remove it for its default."),
    16: (conf.site_url, "Give the public site's URL, as in 'https://example.com'."),
    18: (conf.build_workers, "Give a number of Celery workers, or remove the key."),
    19: (conf.proxy_count, "Give the number of proxies in front of Django, a CDN included."),
    20: (get_formats, "Name ExportFormat subclasses, as in {'crm': 'news.formats.Crm'}."),
    21: (
        recommending.strategy_choices,
        "Name Strategy subclasses, as in {'local': 'news.recsim.Local'}.",
    ),
    22: (recommending.get_filters, "List Filter subclasses, as in ['news.recsim.Entitled']."),
    23: (conf.mail_from, """Write it as '"The Courier" <news@example.com>'."""),
    24: (conf.mails_per_minute, "Give the rate that your mail service allows."),
    25: (conf.mailer, "Add the alias to MAILERS, which needs Django 6.1, or remove the key."),
    26: (conf.monitoring_tokens, _TOKEN_HINT),
}


def check_setup(**kwargs: Any) -> list[CheckMessage]:
    if not isinstance(getattr(settings, "RECSIM", None), dict):
        hint = 'Add RECSIM = {"SOURCES": ["news.recsim.StorySource"]} to your settings.'
        return [_error(1, "The RECSIM setting is missing or is not a dict.", hint)]
    return [*_settings(), *_tokens(), *_sources(), *_readers(), *_wiring(), *_database()]


def check_sqlite(**kwargs: Any) -> list[CheckMessage]:
    if sql.alias() not in settings.DATABASES:
        return []  # E017
    database = sql.connection()
    options = database.settings_dict["OPTIONS"]
    # Where the site names no mode, we make transactions immediate.
    is_deferred = str(options.get("transaction_mode", "IMMEDIATE")).upper() in ("DEFERRED", "NONE")
    has_wal = "WAL" in options.get("init_command", "").upper()
    if database.vendor != "sqlite" or (has_wal and not is_deferred):
        return []
    hint = 'Set its OPTIONS to {"init_command": "PRAGMA journal_mode=WAL"}.'
    return [_warning(4, "On this SQLite database, builds and page views block each other.", hint)]


def _error(number: int, message: object, hint: str) -> Error:
    return Error(str(message), hint=hint, id=f"recsim.E{number:03}")


def _warning(number: int, message: str, hint: str) -> Warning:
    return Warning(message, hint=hint, id=f"recsim.W{number:03}")


def _settings() -> Messages:
    for name in sorted(map(str, settings.RECSIM.keys() - conf.DEFAULTS.keys())):
        close = get_close_matches(name.upper(), conf.DEFAULTS, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Use {', '.join(conf.DEFAULTS)}."
        yield _error(2, f"RECSIM has an unknown key {name!r}.", hint)
    for number, (read, hint) in _SETTINGS.items():
        try:
            read()
        except (ImproperlyConfigured, TypeError) as error:
            yield _error(number, error, hint)


def _tokens() -> Messages:
    try:
        tokens = conf.monitoring_tokens()
    except ImproperlyConfigured:
        return  # E026
    if any(len(each) < MIN_TOKEN_LENGTH or len(set(each)) < MIN_TOKEN_VARIETY for each in tokens):
        message = (
            f"RECSIM['MONITORING_TOKEN'] is easy to guess. It should have {MIN_TOKEN_LENGTH} "
            f"characters or more, and {MIN_TOKEN_VARIETY} or more different ones."
        )
        yield _warning(6, message, _TOKEN_HINT)


def _sources() -> Messages:
    try:
        sources = configured.sources()
    except ImproperlyConfigured as error:
        hint = "List one ArticleSource subclass for each model, as in 'news.recsim.StorySource'."
        yield _error(5, error, hint)
        return
    for source in sources.values():
        name, model = type(source).__name__, source.model
        if fault := _queryset_fault(source.get_queryset, model):
            hint = f"Return the {model.__name__} rows that anyone may see, unsliced."
            yield _error(6, f"{name}.get_queryset() {fault}", hint)
        weights = source.text_fields
        if not isinstance(weights, dict) or not all(
            isinstance(weight, int | float) and weight > 0 for weight in weights.values()
        ):
            hint = 'Write it as {"title": 3, "body": 1}.'
            yield _error(7, f"{name}.text_fields must map fields to weights above 0.", hint)
        elif missing := [path for path in weights if not _has_path(model, path)]:
            hint = f"Name fields or attributes of {model.__name__}, or override get_text()."
            yield _error(7, f"{name}.text_fields has {missing[0]!r}, which is not found.", hint)
        for option in ("date_field", "modified_field"):
            path = getattr(source, option)
            if path and not isinstance(_field(model, path), DateField):
                hint = f"Name a DateField or DateTimeField of {model.__name__}."
                yield _error(8, f"{name}.{option} = {path!r} is not a date field.", hint)
        own_url = configured.overrides(source, ArticleSource, "get_url")
        if not own_url and not hasattr(model, "get_absolute_url"):
            hint = f"Define {model.__name__}.get_absolute_url() or {name}.get_url()."
            yield _error(9, f"{name} can't tell an article's URL.", hint)


def _readers() -> Messages:
    try:
        policy = configured.reader_policy()
    except ImproperlyConfigured as error:
        yield _error(10, error, "Give the dotted path of a ReaderPolicy subclass.")
        return
    if not conf.setting("AUDIENCE"):
        return
    try:
        audience = configured.audience()
    except ImproperlyConfigured as error:
        yield _error(11, error, "Give the dotted path of an Audience subclass.")
        return
    name = type(audience).__name__
    if fault := _queryset_fault(audience.get_queryset, Model):
        yield _error(11, f"{name}.get_queryset() {fault}", "Return who may be mailed, unsliced.")
        return
    try:
        model = audience.get_queryset().model
    except DatabaseError:
        return
    for option in ("key_field", "email_field"):
        if _field(model, path := getattr(audience, option)) is None:
            hint = f"Set {option} to a field of {model.__name__}."
            yield _error(12, f"{name}.{option} = {path!r} is not a field.", hint)
            return
    if not configured.overrides(policy, ReaderPolicy, "get_key") and not _keyed_by_user(audience):
        yield _error(
            13,
            f"Reads are logged by user id, but {name}.key_field is not one, so members would get "
            "other people's recommendations.",
            "Point key_field at the user, as in 'user_id', or override ReaderPolicy.get_key().",
        )


def _wiring() -> Messages:
    above = settings.MIDDLEWARE
    first = f"Put {MIDDLEWARE!r} first in MIDDLEWARE."
    if MIDDLEWARE not in above:
        yield _warning(1, "Without our middleware, only the script logs reads.", first)
    elif CACHE_MIDDLEWARE in above[: above.index(MIDDLEWARE)]:
        yield _warning(2, "Our middleware is below the page cache, and misses its hits.", first)
    try:
        reverse("django_recsim:view")
    except NoReverseMatch:
        hint = 'Add path("recsim/", include("django_recsim.urls")) to your root urls.py.'
        yield _error(14, "Our URLs are not included, so no box can be rendered.", hint)
    if not any(
        str(backend.get("BACKEND")).endswith("DjangoTemplates")
        and (backend.get("APP_DIRS") or "app_directories" in str(backend.get("OPTIONS")))
        for backend in settings.TEMPLATES
    ):
        hint = 'Set "APP_DIRS": True on a DjangoTemplates backend in TEMPLATES.'
        yield _warning(3, "No template backend finds our default box.", hint)
    if not settings.STATIC_URL:
        yield _error(15, "Our script and stylesheet have no URL.", 'Set STATIC_URL = "static/".')


def _database() -> Messages:
    if (alias := sql.alias()) not in settings.DATABASES:
        hint = f"Add DATABASES[{alias!r}], or remove the router."
        yield _error(17, f"Our tables are routed to a database {alias!r}, which is not set.", hint)
        return
    database = sql.connection()
    limits = {"connect_timeout", "pool"} & database.settings_dict["OPTIONS"].keys()
    if alias != DEFAULT_DB_ALIAS and database.vendor != "sqlite" and not limits:
        hint = f'Add "connect_timeout": 2 to the OPTIONS of DATABASES[{alias!r}].'
        yield _warning(5, "If our database's host goes silent, a page could wait minutes.", hint)


def _queryset_fault(hook: Callable[[], Any], model: type[Model]) -> str | None:
    """Return the end of a sentence that says what is wrong with a `get_queryset`, or None."""
    try:
        queryset = hook()
    except ImproperlyConfigured:
        return "is not defined."
    except DatabaseError:
        return None  # It runs a query of its own, and `migrate` has yet to make the tables.
    except Exception as error:
        return f"raised {error!r}."
    if not isinstance(queryset, QuerySet) or not issubclass(queryset.model, model):
        return f"returned {type(queryset).__name__}, not a queryset of {model.__name__}."
    if queryset.query.is_sliced or queryset.query.combinator:
        return "returned a slice or a union, which can't be filtered."
    return None


def _field(model: type[Model], path: str) -> Any:
    """Return the field at the end of a lookup, or None if there is none."""
    try:
        queryset = model._base_manager.annotate(recsim=F(path))
    except FieldError:
        return None
    return getattr(queryset.query.annotations["recsim"], "target", None)


def _has_path(model: Any, path: str) -> bool:
    name, _, rest = path.partition("__")
    if not hasattr(model, name):
        return False
    try:
        related = model._meta.get_field(name).related_model
    except FieldDoesNotExist:
        return True
    return not rest or (related is not None and _has_path(related, rest))


def _keyed_by_user(audience: Audience) -> bool:
    """Return whether the audience's `key_field` can hold users' primary keys."""
    if not apps.is_installed("django.contrib.auth"):
        return False
    field = _field(audience.get_queryset().model, audience.key_field)
    user_key = get_user_model()._meta.pk
    while field is not user_key and field.is_relation:
        field = field.target_field
    # A plain column may hold user ids, but a table's own key or a user's name does not.
    return bool(field is user_key or not (field.primary_key or field.model is user_key.model))
