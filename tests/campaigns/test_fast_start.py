"""A file starts before the whole list is checked, and is the same file for that."""

import io
import random
import struct
import zipfile
import zlib

import numpy as np
import pytest
from django.contrib.auth.models import User

from django_recsim.campaigns import outlines
from django_recsim.campaigns.articles import sensitive_ids
from django_recsim.campaigns.files import recipients
from django_recsim.campaigns.files.export import Export
from django_recsim.campaigns.files.mail_services import Klaviyo
from django_recsim.campaigns.options import CampaignError
from django_recsim.engine.packing import unpack
from django_recsim.models import CampaignPart
from django_recsim.models import campaigns as tables
from django_recsim.models.lines import Lines, Outline
from django_recsim.shortcuts import forget, record_read
from tests.host.models import Story
from tests.host.recsim import StorySource
from tests.newsroom import (
    ago,
    campaign_url,
    crowd_reads,
    fans,
    id_of,
    latest_campaign,
    names,
    publish,
    rows_of,
    rule,
    run,
    targets,
)

pytestmark = pytest.mark.django_db


def members(count):
    return User.objects.bulk_create(
        User(username=f"fan{n}", email=f"fan{n}@example.com") for n in range(count)
    )


def texts(content):
    """The text of a file, or of each file in an archive by its name."""
    if not content.startswith(b"PK"):
        return content.decode()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def outcome(campaign, format_name):
    """A download's file, and all that it records."""
    parts = CampaignPart.objects.lines_of(campaign.pk).order_by("id")
    parts.update(exported=b"")
    content = texts(b"".join(Export(campaign, format_name).chunks("ann")))
    download = campaign.downloads.latest("pk")
    exported = [part.exported_slots(part.lines().article.shape).tolist() for part in parts]
    return content, download.rows, download.left_out, exported


@pytest.mark.every_database
@pytest.mark.parametrize("number", range(6))
def test_a_file_is_the_same_however_many_lines_go_first(number, monkeypatch, time_machine):
    chance = random.Random(number)
    monkeypatch.setattr(tables, "SLOTS_PER_PART", 8)
    monkeypatch.setattr(Klaviyo, "max_file_bytes", 3000)
    stories = [publish(f"Story{n}") for n in range(8)]
    crowd_reads(*stories)
    users = members(30)

    def share_emails():
        for user in chance.sample(users, 5):
            User.objects.filter(pk=user.pk).update(email=chance.choice(users).email)

    def read_at_random():
        for user in users:
            record_read(user, chance.choice(stories))

    share_emails()
    read_at_random()
    chosen = [each for story in stories[:3] for each in ("--article", story.pk)]
    kind = [["--per-reader", 2], chosen, [*chosen, "--strongest"]][number % 3]
    run("recsim_targets", *kind, "--cap", 2, "--holdout", 20, "--preview")
    campaign = latest_campaign()

    time_machine.move_to(ago(minutes=-5))
    share_emails()
    read_at_random()
    for story in stories[:2]:
        readers = [each for user in chance.sample(users, 15) for each in ("--reader", user.pk)]
        targets("--article", story.pk, *readers, "--mark-sent")
    forget(chance.choice(users))
    User.objects.filter(pk=chance.choice(users).pk).update(is_active=False)
    Story.objects.filter(pk=stories[-1].pk).update(draft=True)
    rule("apart", stories[3], other_article=stories[4])

    for format_name in ("csv", "klaviyo"):
        monkeypatch.setattr(recipients, "FIRST_LINES", 0)
        all_at_once = outcome(campaign, format_name)
        _content, rows, left_out, _exported = all_at_once
        assert rows
        assert left_out
        for count in (1, 7, 16, 1000):
            monkeypatch.setattr(recipients, "FIRST_LINES", count)
            assert outcome(campaign, format_name) == all_at_once


@pytest.fixture
def listed(seed, candidate, monkeypatch):
    """The members of a list, of which only the first goes early."""
    monkeypatch.setattr(recipients, "FIRST_LINES", 1)
    monkeypatch.setattr(tables, "SLOTS_PER_PART", 1)
    users = fans(seed, "ann", "bob", "cy", "di")
    run("recsim_targets", "--article", candidate.pk, "--preview")
    return users


def inflated(content):
    """As much of an archive's first file as has come."""
    start = 30 + sum(struct.unpack("<26xHH", content[:30]))
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress(content[start:])


@pytest.mark.parametrize("format_name", ["csv", "mailchimp", "brevo", "braze", "klaviyo"])
def test_the_first_row_is_sent_before_the_others_are_checked(
    listed, candidate, marketer, monkeypatch, format_name
):
    monkeypatch.setattr(Klaviyo, "max_file_bytes", 1000)
    response = marketer.get(campaign_url("download"), {"format": format_name})
    chunks, content = iter(response.streaming_content), b""
    unpacked = inflated if format_name == "klaviyo" else bytes
    while not content or b"ann@example.com" not in unpacked(content):
        content += next(chunks)
    record_read(listed[1], candidate)
    forget(listed[2])
    whole = str(texts(content + b"".join(chunks)))
    assert [user.username for user in listed if user.email in whole] == ["ann", "di"]


def test_a_file_starts_with_a_later_line_if_the_first_have_dropped_out(listed, candidate, marketer):
    record_read(listed[0], candidate)
    content = b"".join(marketer.get(campaign_url("download")).streaming_content)
    rows = rows_of(content.decode("utf-8-sig"))
    assert (names(rows), rows[0]["rank"]) == (["bob", "cy", "di"], "1")


def test_a_list_that_is_deleted_on_the_way_is_no_finished_download(listed):
    chunks = Export(campaign := latest_campaign(), "csv").chunks("ann")
    next(chunks)
    CampaignPart.objects.lines_of(campaign.pk).last().delete()
    with pytest.raises(CampaignError, match="deleted just now"):
        list(chunks)
    assert campaign.downloads.get().rows is None


def test_a_link_that_cannot_be_made_absolute_is_refused_before_the_file_begins(
    seed, candidate, monkeypatch
):
    fans(seed, "ann")
    run("recsim_targets", "--per-reader", 1, "--preview")
    campaign = latest_campaign()
    campaign.change(options=campaign.options | {"base_url": ""})
    with pytest.raises(CampaignError, match="SITE_URL"):
        Export(campaign, "csv")


def random_lines(count):
    rng = np.random.default_rng(count)
    keys = np.array([f"key{n}".encode() for n in range(count)], "S8")
    slots = rng.integers(9, size=(count, 4), dtype=np.int32)
    return Lines(*rng.integers(2**62, size=(3, count)), keys, slots[:, 0] == 0, slots, slots / 9)


@pytest.mark.parametrize("count", [0, 1, 9])
def test_the_start_of_a_part_gives_its_whole_outline_or_none(count):
    lines = random_lines(count)
    data = lines.pack()
    assert Outline.unpack(data[: lines.outline.max_packed_bytes]) is not None
    for length in range(len(data)):
        if (found := Outline.unpack(data[:length])) is not None:
            assert all(map(np.array_equal, found, lines.outline, strict=True))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
def test_lines_unpack_as_numpy_loads_them(save, order):
    arrays = unpack(random_lines(9).pack())
    save(file := io.BytesIO(), **{name: each.copy(order) for name, each in arrays.items()})
    found = vars(Lines.unpack(file.getvalue())).values()
    for column, expected in zip(found, arrays.values(), strict=True):
        np.testing.assert_array_equal(column, expected, strict=True)
        assert column.flags.writeable


@pytest.mark.every_database
def test_outlines_come_from_parts_of_any_size(listed):
    campaign = latest_campaign()
    parts = CampaignPart.objects.lines_of(campaign.pk).order_by("id")
    parts.filter(pk=parts[2].pk).update(data=random_lines(500).pack())
    for part, (id_, outline) in zip(parts, outlines.outlines(campaign.pk), strict=True):
        assert id_ == part.pk
        assert all(map(np.array_equal, outline, part.lines().outline, strict=True))


def test_a_hook_that_reads_more_of_later_articles_still_takes_few_queries(
    monkeypatch, django_assert_max_num_queries
):
    def is_sensitive(source, story):
        return story.title != "First" and story.section == "Health"

    monkeypatch.setattr(StorySource, "is_sensitive", is_sensitive)
    publish("First")
    Story.objects.bulk_create(Story(title=n, published_at=ago(days=1)) for n in range(100))
    clinic = publish("Clinic", section="Health")
    with django_assert_max_num_queries(10):
        assert sensitive_ids() == {id_of(clinic)}


def test_only_the_articles_that_the_source_narrows_to_are_asked_about(monkeypatch):
    monkeypatch.setattr(StorySource, "is_sensitive", lambda _, story: True)
    monkeypatch.setattr(
        StorySource, "filter_sensitive", lambda _, stories: stories.filter(section="Health")
    )
    publish("First")
    assert {id_of(publish("Clinic", section="Health"))} == sensitive_ids()


def test_an_article_whose_hook_raises_counts_as_sensitive(monkeypatch, logged_faults):
    monkeypatch.setattr(StorySource, "is_sensitive", lambda _, story: 1 / len(story.title) < 0)
    publish("First")
    assert {id_of(publish(""))} == sensitive_ids()
    assert logged_faults() == ["is_sensitive() raised, which counts as True: division by zero"]
