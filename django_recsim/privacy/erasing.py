"""Erases readers' data, and records who has opted out of profiling."""

from collections.abc import Collection

from django_recsim import clock, models
from django_recsim.campaigns import removals


def erase(readers: Collection[int]) -> int:
    """Delete what is stored about the readers, and return the number of reads.

    An opt-out or an unsubscribe stays, since deleting it would switch profiling or mail back on.
    """
    _note(readers, during_list=_is_making_a_list())
    # Pending views first, or an update could turn one into a read after the reads are deleted.
    models.PendingView.objects.filter(reader__in=readers).delete()
    reads = models.Read.objects.filter(reader__in=readers).delete()[0]
    models.Conversion.objects.filter(reader__in=readers).delete()
    models.Assignment.objects.filter(reader__in=readers).delete()
    models.SampledMember.objects.filter(id__in=readers).delete()
    for reader in readers:
        models.CampaignPart.objects.erase(reader)
    return reads


def erase_read(reader: int, article: int) -> bool:
    """Delete what ties a reader to one article, and return whether they had a read of it."""
    reads = models.Read.objects.filter(reader=reader, article=article)
    read = reads.first()
    # Also with no read, since one may be waiting in a retry queue or as a pending view.
    _note([reader], article, during_list=read is not None and _is_making_a_list())
    if read:
        removals.remove_read(read)
    models.Conversion.objects.filter(reader=reader, article=article).update(article=None)
    # Last, so that after a failure the reader still sees the article, and can try again.
    return bool(reads.delete()[0])


def erase_account(reader: int) -> None:
    """Erase a reader whose account is deleted, and their opt-out too.

    The digest of an email that has unsubscribed stays, so that no new account is mailed at it.
    """
    erase([reader])
    models.Unsubscribe.objects.filter(reader=reader).update(reader=None)
    opt_in(reader)


def opt_out(reader: int) -> None:
    """Stop profiling a reader. Call `erase` after this, so that no read comes in between."""
    models.OptOut.objects.bulk_create([models.OptOut(reader)], ignore_conflicts=True)


def opt_in(reader: int) -> None:
    models.OptOut.objects.filter(id=reader).delete()


def _note(readers: Collection[int], article: int | None = None, *, during_list: bool) -> None:
    """Tell late writes, and any list that is saved from now on, what has been erased."""
    models.Erasure.objects.bulk_create(
        models.Erasure(
            reader=reader,
            at=clock.now(),
            article_digest=models.Erasure.digest_of(reader, article),
            during_list=during_list,
        )
        for reader in readers
    )


def _is_making_a_list() -> bool:
    return models.Campaign.objects.filter(state=models.State.WAITING).exists()
