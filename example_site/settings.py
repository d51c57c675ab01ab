"""Settings for a demo on your own machine. They are not fit for a public server."""

import os
from pathlib import Path

import django

SECRET_KEY = "the example site keeps no secrets"
DEBUG = True
ROOT_URLCONF = "example_site.urls"
STATIC_URL = "static/"
LANGUAGE_CODE = "en-gb"
TIME_ZONE = "Europe/London"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "front"

INSTALLED_APPS = [
    "example_site.news",
    "example_site.outbox",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_recsim",
]

MIDDLEWARE = [
    "django_recsim.middleware.ReadMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]

RECSIM = {
    "SOURCES": ["example_site.news.recsim.StorySource"],
    "AUDIENCE": "example_site.news.recsim.Subscribers",
    "READERS": "example_site.news.recsim.ConsentSwitch",
    "STRATEGIES": {"same_tags": "example_site.news.extensions.SameTags"},
    "FILTERS": ["example_site.news.extensions.NotMuted"],
    "MAIL_FROM": "The Saltmere Courier <courier@example.com>",
}

# No mail leaves this machine. It lands at /outbox/.
if django.VERSION >= (6, 1):
    MAILERS = {"default": {"BACKEND": "example_site.outbox.backend.OutboxBackend"}}
else:
    EMAIL_BACKEND = "example_site.outbox.backend.OutboxBackend"

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.environ.get("DEMO_DATABASE", Path(__file__).parent.parent / "demo.sqlite3"),
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        },
    }
}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "example_site.news.views.masthead",
            ]
        },
    }
]
