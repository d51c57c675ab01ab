from django.contrib.auth.models import User
from django.utils import timezone

from django_recsim.sources import ArticleSource, Audience, ReaderPolicy
from tests.host.models import Note, Story, Subscriber, Video


class StorySource(ArticleSource):
    model = Story
    text_fields = {"title": 3, "tags__name": 2, "body": 1}
    date_field = "published_at"

    def get_queryset(self):
        return Story.objects.filter(draft=False, published_at__lte=timezone.now())

    def get_language(self, article):
        return article.language

    def get_site(self, article):
        return article.site

    def get_section(self, article):
        return article.section

    def is_sensitive(self, article):
        return article.sensitive


class NewsroomSource(StorySource):
    """Stories with attributes, and with all the times that a newsroom has."""

    def get_attributes(self, article):
        return article.attributes

    def get_date(self, article):
        return article.dateline or article.published_at

    def get_updated(self, article):
        return article.updated_at

    def get_expiry(self, article):
        return article.expires_at


class NoteSource(ArticleSource):
    model = Note

    def get_queryset(self):
        return Note.objects.all()


class VideoSource(ArticleSource):
    model = Video
    date_field = "day"

    def get_queryset(self):
        return Video.objects.all()


ALL_SOURCES = [f"{__name__}.{name}Source" for name in ("Story", "Note", "Video")]


class ActiveUsers(Audience):
    def get_queryset(self):
        return User.objects.filter(is_active=True, is_staff=False)


class Subscribers(Audience):
    key_field = "customer"
    email_field = "address"

    def get_queryset(self):
        return Subscriber.objects.all()

    def get_columns(self, member):
        return {"name": member.name}


class CookieConsent(ReaderPolicy):
    def get_consent(self, request):
        return request.COOKIES.get("consent") or super().get_consent(request)


class Paywall(ReaderPolicy):
    def get_key(self, request):
        return request.headers.get("X-Customer")
