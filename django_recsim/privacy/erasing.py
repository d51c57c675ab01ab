"""Erases readers' data, and records who has opted out of profiling."""

from collections.abc import Collection

from django_recsim import clock, models


def erase(readers: Collection[int]) -> int:
    """Delete what is stored about the readers, and return the number of reads.

    An opt-out or an unsubscribe stays, since deleting it would switch profiling or mail back on.
    """
    # Pending views first, or an update could turn one into a read after the reads are deleted.
    models.PendingView.objects.filter(reader__in=readers).delete()
    reads = models.Read.objects.filter(reader__in=readers).delete()[0]
    models.Conversion.objects.filter(reader__in=readers).delete()
    models.Assignment.objects.filter(reader__in=readers).delete()
    models.SampledMember.objects.filter(id__in=readers).delete()
    # A list that is saved from now on checks these rows. Earlier lists are rewritten below.
    if models.Campaign.objects.filter(state=models.State.WAITING).exists():
        models.Erasure.objects.bulk_create(
            models.Erasure(reader=each, at=clock.now()) for each in readers
        )
    for reader in readers:
        models.CampaignPart.objects.erase(reader)
    return reads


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
