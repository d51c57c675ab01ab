"""Records of readers' privacy requests: opt-outs and erasures."""

from collections.abc import Sequence

from django.db import models
from django.utils.crypto import salted_hmac

from django_recsim.engine.arrays import Ints, ints
from django_recsim.models.base import PrimaryModel
from django_recsim.storage import sql

_WHOLE_HISTORY = 0


class OptOut(PrimaryModel):
    """A known reader who is not to be profiled. They have no reads, and are on no list."""

    id = models.BigIntegerField(primary_key=True)  # The reader's id

    @classmethod
    def has(cls, reader: int | None) -> bool:
        """Return whether the reader has opted out."""
        return reader is not None and cls.objects.filter(id=reader).exists()

    @classmethod
    def reader_ids(cls) -> Ints:
        return ints(cls.objects.values_list("id", flat=True))


class Erasure(PrimaryModel):
    """A reader's history, or one article of it, that was erased in the last day.

    It keeps work that was already under way, such as a write in another process's retry queue or a
    list that is being made, from bringing the data back.
    """

    reader = models.BigIntegerField(db_index=True)
    at = models.BigIntegerField()
    # See `digest_of`.
    article_digest = models.BigIntegerField(db_default=_WHOLE_HISTORY)
    # A campaign's list was being made at the time, and must leave the reader out.
    during_list = models.BooleanField(db_default=True)

    @property
    def is_whole_history(self) -> bool:
        return self.article_digest == _WHOLE_HISTORY

    @staticmethod
    def digest_of(reader: int, article: int | None) -> int:
        """Return a digest under `SECRET_KEY`, so that the table does not tell what was removed.

        An article of None stands for the whole history.
        """
        if article is None:
            return _WHOLE_HISTORY
        keyed = salted_hmac("django_recsim.erasure", f"{reader} {article}", algorithm="sha256")
        return int.from_bytes(keyed.digest()[:8]) >> 1

    @classmethod
    def overtaken(cls, views: Sequence[tuple[int, int, int]]) -> set[tuple[int, int]]:
        """Return the reader and article of each view that its reader has erased since.

        A view is a reader, an article and a time.
        """
        latest: dict[int, dict[int, int]] = {}
        for readers in sql.batches(list({reader for reader, _, _ in views})):
            for each in cls.objects.filter(reader__in=readers).order_by("at"):
                latest.setdefault(each.reader, {})[each.article_digest] = each.at
        return {
            (reader, article)
            for reader, article, at in views
            if reader in latest
            for erased in (_WHOLE_HISTORY, cls.digest_of(reader, article))
            if erased in latest[reader] and latest[reader][erased] >= at
        }
