"""What we add to Wagtail's admin. Wagtail finds this module by its name."""

from typing import Any

from django.contrib.auth.models import Permission
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from wagtail import hooks
from wagtail.admin.menu import MenuItem

from django_recsim.contrib.wagtail import django_admin, panel
from django_recsim.contrib.wagtail.bulk_actions import CampaignBulkAction


def permissions() -> QuerySet[Permission]:
    """Return our permissions, for Wagtail's form for groups."""
    return Permission.objects.filter(
        content_type__app_label="django_recsim",
        content_type__model__in=["article", "rule", "experiment"],
    )


def add_menu_item(request: HttpRequest, items: list[Any]) -> None:
    if request.user.has_module_perms("django_recsim") and (site := django_admin.site_for(request)):
        url = django_admin.index_url(site)
        items.append(MenuItem(_("Recommendations"), url, name="recsim", icon_name="list-ul"))


hooks.register("register_bulk_action", CampaignBulkAction)
hooks.register("register_permissions", permissions)
hooks.register("construct_main_menu", add_menu_item)
hooks.register("register_admin_urls", panel.urls)
hooks.register("insert_editor_js", panel.loader)
