"""Serves this project to a browser, without the Django admin: `serve.py DATABASE PORT`."""

import sys

import django
from django.conf import settings
from django.core.management import call_command

from tests.contrib.wagtail_site import settings as usual


def configure(database):
    values = {name: value for name, value in vars(usual).items() if name.isupper()}
    apps = [app for app in usual.INSTALLED_APPS if app != "django.contrib.admin"]
    sqlite = {"NAME": database, "OPTIONS": {"transaction_mode": "IMMEDIATE"}}
    values |= {
        "DEBUG": True,
        "ROOT_URLCONF": __name__,
        "INSTALLED_APPS": apps,
        "DATABASES": {"default": usual.DATABASES["default"] | sqlite},
        "WAGTAIL_GRAVATAR_PROVIDER_URL": None,
        "WAGTAIL_ENABLE_UPDATE_CHECK": False,
    }
    settings.configure(**values)
    django.setup()


def fill():
    from django.apps import apps
    from django.contrib.auth.models import User

    from tests.contrib.wagtail_site import newsroom

    # Wagtail's migrations take many seconds.
    settings.MIGRATION_MODULES = {app.label: None for app in apps.get_app_configs()}
    call_command("migrate", run_syncdb=True, verbosity=0)
    newsroom.publish_ferry_stories(newsroom.new_project())
    call_command("recsim_build", "update", "text", verbosity=0)
    for name in ("editor", "second"):
        User.objects.create_superuser(name, password="secret")


if __name__ == "__main__":
    from django.urls import include, path

    configure(sys.argv[1])
    urlpatterns = [path("admin/", include("wagtail.admin.urls")), path("", include("wagtail.urls"))]
    fill()
    call_command("runserver", f"127.0.0.1:{sys.argv[2]}", use_reloader=False, skip_checks=True)
