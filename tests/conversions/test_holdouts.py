"""Whether a campaign brought conversions."""

import numpy as np
import pytest
from scipy.stats import binom

from django_recsim.engine.intervals import difference, wilson_corrected
from django_recsim.models import Campaign
from django_recsim.shortcuts import record_conversion, record_read
from tests.newsroom import (
    ago,
    browser,
    campaign_url,
    crowd_reads,
    fans,
    names,
    page_text,
    publish,
    staff,
    targets,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def candidate(seed):
    crowd_reads(seed, candidate := publish("Candidate"))
    return candidate


@pytest.fixture
def seed():
    return publish("Seed")


@pytest.fixture
def send(seed, candidate):
    def send(readers, holdout):
        """Returns those who were mailed, and those who were held out."""
        users = fans(seed, *(f"fan{n}" for n in range(readers)))
        mailed = names(targets("--article", candidate.pk, "--holdout", holdout, "--mark-sent"))
        return [[user for user in users if (user.username in mailed) == got] for got in (1, 0)]

    return send


@pytest.fixture
def results():
    marketer = browser(staff("marketer", "export_targets"))
    return lambda: page_text(marketer.get(campaign_url("change")))


@pytest.mark.every_database
def test_everyone_on_the_list_counts_whether_or_not_they_read_the_mail(
    send, candidate, results, time_machine
):
    mailed, held = send(40, 50)
    record_conversion(held[0], "subscribed", at=ago(hours=1))  # Before the mail
    record_conversion("a stranger", "subscribed")
    record_read(mailed[0], candidate)
    for user in [*mailed[:14], mailed[0], held[1]]:
        record_conversion(user, "subscribed")
    time_machine.move_to(ago(days=-8))
    record_conversion(held[2], "subscribed")  # Too late
    text = results()
    assert (
        "Conversion: subscribed Readers Converted Share 95% interval Targeted 20 14 70.00%" in text
    )
    assert "Holdout 20 1 5.00%" in text
    assert "The mail brought more conversions. The difference is 65.00 percentage points" in text


def test_each_kind_is_compared_apart(send, results):
    mailed, held = send(40, 50)
    for user in [*mailed[:3], *held[:3]]:
        record_conversion(user, "subscribed")
    for user in held:
        record_conversion(user, "cancelled")
    cancelled, subscribed = results().split("Conversion: ")[1:]
    assert "Fewer of the targeted converted" in cancelled
    assert "No clear difference in conversions" in subscribed


@pytest.mark.parametrize(("readers", "holdout"), [(9, 0), (20, 10)])
def test_a_small_groups_conversions_are_not_shown(send, results, readers, holdout):
    record_conversion("a stranger", "subscribed", at=ago(days=-1))
    mailed, held = send(readers, holdout)
    before = results()
    record_conversion((held or mailed)[0], "subscribed")
    assert results() == before
    assert ("Conversion: subscribed" in before) == (readers == 20)


def test_results_that_were_stored_without_conversions_still_open(send, results):
    send(12, 0)
    Campaign.objects.update(
        results=[["Old", 12, 3, 3, 0, 0]], measured=int(ago(days=-8).timestamp())
    )
    assert "Targeted 12 3 25.0%" in results()


@pytest.mark.parametrize(("targeted", "held_out"), [(5000, 50), (2000, 200), (100, 100)])
@pytest.mark.parametrize("rate", [0.001, 0.003, 0.01, 0.03])
def test_a_mail_with_no_effect_gets_a_verdict_at_most_once_in_twenty(targeted, held_out, rate):
    def outcomes(total):
        hits = np.arange(int(binom.ppf(1 - 1e-6, total, rate)) + 1)
        return [(wilson_corrected(n, total), binom.pmf(n, total, rate)) for n in hits.tolist()]

    holdouts = outcomes(held_out)
    risk = sum(
        chance * other_chance
        for one, chance in outcomes(targeted)
        for other, other_chance in holdouts
        if not (gap := difference(one, other)).low <= 0 <= gap.high
    )
    assert risk <= 1 / 20
