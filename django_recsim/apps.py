from django.apps import AppConfig, apps
from django.core import checks
from django.core.signals import request_finished, request_started
from django.db.backends.signals import connection_created
from django.utils.translation import gettext_lazy as _


class RecsimConfig(AppConfig):
    name = "django_recsim"
    verbose_name = _("Recommendations")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from django_recsim import receivers
        from django_recsim.checks import check_setup, check_sqlite
        from django_recsim.storage import sqlite
        from django_recsim.tracking.box_counts import box_counts

        checks.register(check_setup, "recsim")
        checks.register(check_sqlite, "recsim", deploy=True)
        connection_created.connect(sqlite.set_transaction_mode)
        request_started.connect(sqlite.note_request)
        request_finished.connect(sqlite.note_request)
        request_started.connect(box_counts.note_request)
        receivers.connect()
        if apps.is_installed("anymail"):
            from django_recsim.campaigns.mail import webhooks

            webhooks.connect()
