from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User

from django_recsim.admin import ArticleActions, ReaderActions
from tests.host.models import Story

admin.site.unregister(User)


@admin.register(Story)
class StoryAdmin(ArticleActions, admin.ModelAdmin):
    pass


@admin.register(User)
class ReaderAdmin(ReaderActions, UserAdmin):
    pass
