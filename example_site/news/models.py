from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify


class Section(models.Model):
    name = models.CharField(max_length=100, unique=True)

    def __str__(self) -> str:
        return self.name


class Tag(models.Model):
    name = models.CharField(max_length=100, unique=True)

    def __str__(self) -> str:
        return self.name


class District(models.TextChoices):
    HARBOURSIDE = "harbourside", "Harbourside"
    WEND_VALLEY = "wend-valley", "Wend Valley"
    MOORS = "moors", "The Moors"


class Format(models.TextChoices):
    REPORT = "report", "Report"
    LIVE = "live", "Live"
    WEATHER = "weather", "Weather"
    NOTICE = "notice", "Notice"
    GUIDE = "guide", "Guide"


class StoryQuerySet(models.QuerySet["Story"]):
    def live(self) -> StoryQuerySet:
        return self.filter(draft=False, published_at__lte=timezone.now()).select_related("section")


class Story(models.Model):
    title = models.CharField(max_length=300)
    summary = models.TextField(blank=True)
    body = models.TextField()
    section = models.ForeignKey(Section, models.PROTECT)
    tags = models.ManyToManyField(Tag, blank=True)
    format = models.CharField(max_length=20, choices=Format, default=Format.REPORT)
    district = models.CharField(max_length=20, choices=District, blank=True)
    premium = models.BooleanField(default=False, help_text="Only subscribers may read it.")
    front_page_position = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="1 is the lead. The newest stories fill any free places."
    )
    fiction = models.BooleanField(default=True)
    source_url = models.URLField("original", max_length=1000, blank=True)
    sensitive = models.BooleanField(default=False, help_text="Keep it out of target lists.")
    draft = models.BooleanField(default=False)
    published_at = models.DateTimeField(default=timezone.now, db_index=True)
    latest_news_at = models.DateTimeField(
        null=True, blank=True, help_text="When a live blog last had news. A correction is no news."
    )
    expires_at = models.DateTimeField(
        null=True, blank=True, help_text="After this it keeps its page, but is not recommended."
    )
    modified_at = models.DateTimeField(auto_now=True, db_index=True)

    objects = StoryQuerySet.as_manager()

    class Meta:
        ordering = ("-published_at",)
        verbose_name_plural = "stories"

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("story", args=[self.pk, slugify(self.title, allow_unicode=True) or "-"])


class Profile(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)
    newsletter = models.BooleanField(default=False)
    # The account's choice on the privacy page, which holds in every browser. Empty for none yet.
    consent = models.CharField(max_length=10, blank=True)
    muted_sections = models.ManyToManyField(Section, blank=True, related_name="muted_by")

    def __str__(self) -> str:
        return str(self.user)
