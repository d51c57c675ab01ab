"""The counts on the list of segments, and beside a segment's form."""

import re

import pytest
from django.contrib.auth.models import User
from django.db import connections
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from django_recsim.campaigns import lifecycle
from django_recsim.campaigns.segments import counts
from django_recsim.models import OptOut, SampledMember
from django_recsim.shortcuts import forget, record_read
from django_recsim.sources.refs import key_id
from django_recsim.storage import sql
from django_recsim.tasks import update
from tests.campaigns.segmenting import SEGMENTS, add_segment
from tests.host.models import Story
from tests.newsroom import page_text, publish, run

pytestmark = pytest.mark.django_db


def audience(size, sport_fans):
    # Fixed keys make the sample the same in every run, and no sequence gives negative ones.
    users = [User(-n, username=f"m{n}", email=f"m{n}@example.com") for n in range(1, size + 1)]
    User.objects.bulk_create(users)
    story = publish("Match", section="Sport")
    for user in users[:sport_fans]:
        record_read(user, story)
    record_read("not a member", story)
    update()
    return users


def live_count(client, **criteria):
    return " ".join(strip_tags(client.post(f"{SEGMENTS}count/", criteria).text).split())


@pytest.fixture
def large_site(monkeypatch):
    monkeypatch.setattr(lifecycle, "SMALL_AUDIENCE", 1)


@pytest.mark.parametrize(
    ("fans", "shown"),
    [
        (0, "Fewer than 10 of 25"),
        (1, "Fewer than 10 of 25"),
        (10, "10 of 25"),
        (15, "15 of 25"),
        (24, "Nearly all of 25"),
        (25, "Nearly all of 25"),
    ],
)
def test_a_count_is_exact_unless_it_would_tell_of_a_few(marketer, fans, shown):
    audience(25, fans)
    words = "Read at least 1 article, in Sport, in the last 90 days."
    assert live_count(marketer, sections="Sport") == f"{shown} {words}"
    add_segment(marketer, "Fans", sections="Sport")
    assert f"Fans {words} {shown} Start" in page_text(marketer.get(SEGMENTS))


def test_the_live_count_names_the_field_that_is_wrong(marketer):
    assert live_count(marketer, days=91) == (
        "No count Within the last, in days: This site keeps reads for 90 days only."
    )


@pytest.mark.every_database
def test_a_large_site_estimates_at_once_and_stores_the_count_at_the_next_tick(
    marketer, large_site, monkeypatch
):
    monkeypatch.setattr(counts, "MAX_SAMPLE_MEMBERS", 100)
    audience(300, 120)
    assert page_text(marketer.get(SEGMENTS)).count("Not counted yet") == 4
    run("recsim_build", "--due")
    assert "segments:" not in run("recsim_build", "--due")

    with CaptureQueriesContext(connections[sql.alias()]) as queries:
        estimate = live_count(marketer, sections="Sport")
    assert 80 < int(re.match(r"About (\d+0) of 300 estimated from a sample", estimate)[1]) < 160
    scans = [each["sql"] for each in queries if re.search(r"recsim_read\W", each["sql"])]
    assert all(" IN (" in each or "LIMIT 1" in each for each in scans)

    add_segment(marketer, "Fans", sections="Sport")
    assert "estimated from a sample" in page_text(marketer.get(SEGMENTS))
    assert "segments: counted 5 segments" in run("recsim_build", "--due")
    assert "120 of 300 as of" in page_text(marketer.get(SEGMENTS))
    assert live_count(marketer, sections="Sport").startswith("120 of 300 as of")


def test_an_estimate_heeds_opt_outs_and_sensitive_articles_at_once(marketer, large_site):
    users = audience(40, 20)
    run("recsim_build", "segments")
    OptOut.objects.create(id=key_id(users[0].pk))
    assert live_count(marketer, sections="Sport").startswith("19 of 40")
    Story.objects.update(sensitive=True)
    update()
    assert live_count(marketer, sections="Sport").startswith("Fewer than 10 of 40")


def test_the_sample_is_bounded_by_its_reads_and_follows_the_audience(monkeypatch, configure):
    monkeypatch.setattr(counts, "MAX_SAMPLE_READS", 12)
    audience(30, 30)
    run("recsim_build", "segments")
    assert SampledMember.objects.count() == 12
    User.objects.exclude(pk=-1).update(is_active=False)
    run("recsim_build", "segments")
    assert [each.id for each in SampledMember.objects.all()] == [key_id(-1)]
    configure(AUDIENCE=None)
    assert "no audience" in run("recsim_build", "segments")
    assert not SampledMember.objects.exists()


def test_erasing_a_member_takes_them_out_of_the_sample():
    users = audience(3, 1)
    run("recsim_build", "segments")
    forget(users[0])
    assert set(SampledMember.objects.values_list("id", flat=True)) == {
        key_id(each.pk) for each in users[1:]
    }
