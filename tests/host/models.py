import uuid

from django.db import models
from django.utils import timezone


class Tag(models.Model):
    name = models.CharField(max_length=50)


class Story(models.Model):
    title = models.CharField(max_length=200)
    body = models.TextField(default="")
    tags = models.ManyToManyField(Tag)
    slug = models.CharField(max_length=100, default="story")
    section = models.CharField(max_length=50, default="")
    language = models.CharField(max_length=10, default="")
    site = models.CharField(max_length=50, default="")
    draft = models.BooleanField(default=False)
    sensitive = models.BooleanField(default=False)
    published_at = models.DateTimeField(default=timezone.now)
    modified_at = models.DateTimeField(auto_now=True)
    # These may be null, since the first release's own Story shares the table in one test.
    attributes = models.JSONField(default=dict, null=True, blank=True)
    dateline = models.DateField(null=True, blank=True)
    updated_at = models.DateTimeField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)

    def __str__(self):
        return self.title

    def get_absolute_url(self):
        return f"/stories/{self.pk}/{self.slug}/"


class Note(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    headline = models.CharField(max_length=200)
    text = models.TextField(default="")

    def get_absolute_url(self):
        return f"/note?id={self.pk}"


class Video(models.Model):
    code = models.CharField(primary_key=True, max_length=20)
    title = models.CharField(max_length=200)
    day = models.DateField(default=timezone.localdate)

    def get_absolute_url(self):
        return f"https://www.example.com/videos/{self.pk}"


class Subscriber(models.Model):
    customer = models.CharField(max_length=20)
    address = models.CharField(max_length=100)
    name = models.CharField(max_length=100, default="")
