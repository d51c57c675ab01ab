"""Our pages in the admin, and the mixins that put our actions on the host's."""

from django.contrib import admin

from django_recsim.admin.actions import ArticleActions, ReaderActions
from django_recsim.admin.articles import ArticleAdmin
from django_recsim.models import Article

__all__ = ["ArticleActions", "ReaderActions"]

admin.site.register(Article, ArticleAdmin)
