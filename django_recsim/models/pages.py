"""Proxy models for our admin pages, since the admin lists a page only if it has a model."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from django_recsim.models.catalogue import Article


class _ProxyMeta:
    proxy = True
    default_permissions = ()


class Overview(Article):
    class Meta(_ProxyMeta):
        verbose_name = verbose_name_plural = _("overview")


class Map(Article):
    class Meta(_ProxyMeta):
        verbose_name = verbose_name_plural = pgettext_lazy("map of articles", "map")


class Member(Article):
    """Stands for the audience, whose model is the host's."""

    class Meta(_ProxyMeta):
        verbose_name = _("reader")
        verbose_name_plural = _("readers")


class PrivacyRequest(Article):
    class Meta(_ProxyMeta):
        verbose_name = _("privacy request")
        verbose_name_plural = _("privacy requests")
