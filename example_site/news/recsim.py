from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest

from django_recsim.sources import ArticleSource, Audience, Consent, ReaderPolicy
from example_site.news.models import Profile, Story

CONSENT_COOKIE = "consent"
CONSENT_CHOICES: dict[Consent, str] = {
    "history": "Remember what I read, and recommend stories for me",
    "count": "Count my visits, but don’t remember me",
    "none": "Record nothing",
}


class StorySource(ArticleSource):
    model = Story
    text_fields = {"title": 3, "tags__name": 2, "summary": 1, "body": 1}
    date_field = "published_at"
    modified_field = "modified_at"
    public_attributes = ("premium",)

    def get_queryset(self) -> QuerySet[Story]:
        return Story.objects.live()

    def get_summary(self, article: Story) -> str:
        return article.summary

    def get_section(self, article: Story) -> str:
        return article.section.name

    def get_attributes(self, article: Story) -> dict[str, object]:
        return {"premium": article.premium, "district": article.district, "format": article.format}

    def get_updated(self, article: Story) -> datetime | None:
        return article.latest_news_at

    def get_expiry(self, article: Story) -> datetime | None:
        return article.expires_at

    def is_sensitive(self, article: Story) -> bool:
        return article.sensitive

    def filter_sensitive(self, articles: QuerySet[Story]) -> QuerySet[Story]:
        return articles.filter(sensitive=True)


class Subscribers(Audience):
    def get_queryset(self) -> QuerySet[User]:
        return User.objects.filter(is_active=True, profile__newsletter=True)


class ConsentSwitch(ReaderPolicy):
    def get_consent(self, request: HttpRequest) -> Consent:
        """Return the stricter of this browser's choice and the account's."""
        chosen = {request.COOKIES.get(CONSENT_COOKIE)}
        if (key := self.get_key(request)) is not None:
            chosen.update(
                Profile.objects.filter(user__pk=str(key)).values_list("consent", flat=True)
            )
        for choice in reversed(CONSENT_CHOICES):
            if choice in chosen:
                return choice
        return super().get_consent(request)
