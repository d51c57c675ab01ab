import os
import tempfile
from pathlib import Path

from tests.mail_server import smtp_settings

SECRET_KEY = "tests"
ALLOWED_HOSTS = ["*"]
ROOT_URLCONF = "tests.host.urls"
STATIC_URL = "/static/"
LANGUAGE_CODE = "en"
TIME_ZONE = "Europe/Berlin"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_recsim",
    "tests.host",
]
MIDDLEWARE = [
    "django_recsim.middleware.ReadMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
RECSIM = {
    "SOURCES": ["tests.host.recsim.StorySource"],
    "AUDIENCE": "tests.host.recsim.ActiveUsers",
    "READERS": "tests.host.recsim.CookieConsent",
}

if _port := os.environ.get("RECSIM_TEST_SMTP_PORT"):
    vars().update(smtp_settings(int(_port)))
    RECSIM |= {"MAIL_FROM": "news@example.com", "MAILS_PER_MINUTE": 6_000}

# Servers and workers that a test starts are given the test database's name.
_kind = os.environ.get("RECSIM_TEST_DATABASE", "sqlite")
_name = os.environ.get("RECSIM_TEST_NAME")
_file = _name or str(Path(tempfile.gettempdir()) / f"recsim-tests-{os.getpid()}.sqlite3")
_server = {"HOST": "127.0.0.1", "TEST": {"NAME": f"test_recsim_{os.getpid()}"}}
DATABASES = {
    "default": {
        # With Django's default options, as in a new project.
        "sqlite": {"ENGINE": "django.db.backends.sqlite3", "NAME": _file, "TEST": {"NAME": _file}},
        "postgresql": {
            **_server,
            "ENGINE": "django.db.backends.postgresql",
            "NAME": _name or "postgres",
            "USER": os.environ.get("PGUSER", "postgres"),
        },
        "mariadb": {
            **_server,
            "ENGINE": "django.db.backends.mysql",
            "NAME": _name or "",
            "USER": "root",
            "TEST": {**_server["TEST"], "CHARSET": "utf8mb4"},
        },
    }[_kind]
}
# With "1" our tables are on a database of their own. With "replica" the site's router reads them
# from a database that has the tables, and never gets a row.
if _routing := os.environ.get("RECSIM_TEST_ROUTER"):
    _alias, _router = {
        "1": ("recsim", "django_recsim.routers.RecsimRouter"),
        "replica": ("replica", "tests.host.routers.ReplicaRouter"),
    }[_routing]
    _second = {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{_file}.{_alias}"}
    DATABASES[_alias] = {**_second, "TEST": {"NAME": _second["NAME"]}}
    DATABASE_ROUTERS = [_router]
if _age := os.environ.get("RECSIM_TEST_CONN_MAX_AGE"):
    DATABASES["default"]["CONN_MAX_AGE"] = int(_age)
