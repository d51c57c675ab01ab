from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User

from django_recsim.admin import ArticleActions, ReaderActions
from example_site.news.models import Profile, Section, Story, Tag

admin.site.register([Profile, Section, Tag])
admin.site.unregister(User)


@admin.register(Story)
class StoryAdmin(ArticleActions, admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ("title", "section", "published_at", "front_page_position", "premium", "draft")
    list_filter = ("section", "format", "district", "premium", "draft")
    search_fields = ("title",)
    filter_horizontal = ("tags",)


@admin.register(User)
class ReaderAdmin(ReaderActions, UserAdmin):  # type: ignore[type-arg]
    pass
