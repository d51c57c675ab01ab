"""The index of articles by their attributes, as of the last update."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import models

from django_recsim.engine.ids import digest
from django_recsim.models.base import PrimaryModel
from django_recsim.sources import attributes
from django_recsim.sources.attributes import MAX_NAMED_LENGTH
from django_recsim.storage import upserts


class Attribute(PrimaryModel):
    """An attribute that some article has had. Editors choose from these."""

    id = models.BigIntegerField(primary_key=True)  # attributes.id_of
    text = models.CharField(max_length=MAX_NAMED_LENGTH)


class ArticleAttribute(PrimaryModel):
    """Says that an article has an attribute."""

    id = models.BigIntegerField(primary_key=True)  # A digest of the two
    attribute = models.BigIntegerField()
    article = models.BigIntegerField(db_index=True)

    class Meta(PrimaryModel.Meta):
        indexes = [models.Index(fields=["attribute", "article"], name="recsim_attribute_articles")]


def articles_with(any_of: frozenset[int]) -> models.QuerySet[ArticleAttribute, Any]:
    """Return a subquery for the articles that have any of these attributes."""
    return ArticleAttribute.objects.filter(attribute__in=any_of).values("article")


def save_attributes(by_article: Mapping[int, Sequence[str]]) -> None:
    """Replace the attributes of these articles in the index."""
    ArticleAttribute.objects.filter(article__in=by_article).delete()
    ids = {text: attributes.id_of(text) for texts in by_article.values() for text in texts}
    rows = [
        (digest(str(article), text), ids[text], article)
        for article, texts in by_article.items()
        for text in texts
    ]
    upserts.upsert(ArticleAttribute, {"id": None, "attribute": "old", "article": "old"}, rows)
    named = [(id_, text) for text, id_ in ids.items() if len(text) <= MAX_NAMED_LENGTH]
    upserts.upsert(Attribute, {"id": None, "text": "old"}, named)
