"""Campaigns keep to rules and to their own sections when the host renames or republishes."""

import pytest
from django.core.management import CommandError

from django_recsim.models import Campaign
from django_recsim.tasks import update
from tests.host import recsim as host
from tests.host.models import Story
from tests.newsroom import ago, crowd_reads, fans, publish, rule, targets

pytestmark = pytest.mark.django_db

EVERYTHING = ("--per-reader", 5, "--hours", 0, "--include-zero")


class VersionedSource(host.StorySource):
    def get_other_versions(self, article):
        return Story.objects.filter(title=article.title).values_list("pk", flat=True)


@pytest.fixture
def stories():
    """Ann has read the first, which is in Travel like the second. The third is in News."""
    sections = {"Read": "Travel", "Ferry": "Travel", "Vote": "News"}
    stories = [publish(title, section=section) for title, section in sections.items()]
    crowd_reads(*stories)
    fans(stories[0], "ann")
    update()
    return stories


def rename_travel():
    Story.objects.filter(section="Travel").update(section="Journeys")


def listed_titles(*options):
    return {title for row in targets(*options) for name, title in row.items() if "title" in name}


def test_a_renamed_section_is_banned_before_any_update(stories):
    rule("ban", section="Travel")
    rename_travel()
    crowd_reads(publish("First under the new name", section="Journeys"))
    crowd_reads(publish("First of a new section", section="Sport"))
    assert listed_titles(*EVERYTHING) == {"Vote", "First of a new section", ""}


def test_a_renamed_section_is_kept_apart_before_any_update(stories):
    rule("apart", section="Travel", other_section="News")
    rename_travel()
    assert len(listed_titles(*EVERYTHING) & {"Ferry", "Vote"}) == 1


def test_a_new_version_of_a_banned_article_is_banned_before_any_update(stories, configure):
    configure(SOURCES=[f"{__name__}.VersionedSource"])
    rule("ban", stories[1])
    Story.objects.filter(title="Ferry").update(draft=True)
    crowd_reads(publish("Ferry", section="Travel"))
    assert listed_titles(*EVERYTHING) == {"Vote", ""}


@pytest.mark.every_database
def test_a_series_follows_the_sections_that_it_chose(stories, time_machine):
    sections = ("--section", "Travel", "--readers-of", "Travel")
    assert listed_titles(*EVERYTHING, *sections, "--repeat", "daily") == {"Ferry", ""}
    first = Campaign.objects.get()
    rename_travel()
    update()
    time_machine.move_to(ago(days=-1, hours=-2))
    assert listed_titles("--campaign", first.pk) == {"Ferry", ""}
    assert Campaign.objects.latest("pk").options["reader_sections"] == ["Journeys"]


@pytest.mark.every_database
def test_readers_of_a_section_are_not_those_of_another_spelling(stories):
    fans(publish("Shouted", section="TRAVEL"), "bob")
    update()
    rows = targets(*EVERYTHING, "--readers-of", "Travel")
    assert [row["email"] for row in rows] == ["ann@example.com"]


def test_a_campaign_with_every_section_banned_says_so(stories):
    for section in ("Travel", "News"):
        rule("ban", section=section)
    with pytest.raises(CommandError, match="each is hidden, sensitive, expired or banned"):
        targets(*EVERYTHING)
