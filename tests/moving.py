"""What the tests of `recsim_move` share."""

from django.apps import apps
from django.db import connections

from django_recsim.models import Experiment
from django_recsim.shortcuts import record_conversion, record_read
from tests.newsroom import ago, build, fans, publish_many, rule, run, targets

ROUTER = "django_recsim.routers.RecsimRouter"


def fill_site():
    """Make the tables, and rows with text, JSON, bytes, times and foreign keys."""
    run("migrate", "--run-syncdb")
    stories = publish_many(6, subjects=2)
    fans(stories[0], "ann", "bob")
    for number in range(10):
        record_read(f"buyer{number}", stories[0])
        record_conversion(f"buyer{number}", "subscribed", "9.99")
    build()
    targets("--article", stories[1].pk, "--include-all")
    rule("ban", stories[2], note="Ünïcode 🦦", starts=ago(days=1))
    Experiment.objects.create(name="Old")
    Experiment.objects.update(started=ago(days=9))
    return stories


def our_rows():
    models = apps.get_app_config("django_recsim").get_models()
    return {model: {row["pk"]: row for row in values_of(model)} for model in models}


def values_of(model):
    return model.objects.values("pk", *(field.attname for field in model._meta.fields))


def our_tables(alias):
    names = connections[alias].introspection.table_names()
    return [name for name in names if name.startswith("django_recsim_")]
