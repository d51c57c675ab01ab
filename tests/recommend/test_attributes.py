"""A host's own attributes, several sections and `among`, in filters and in editors' rules."""

import random

import pytest
from django.contrib.auth.models import User

from django_recsim.recommend import selection
from django_recsim.shortcuts import recommend, record_read
from django_recsim.tasks import update
from tests.host.models import Note, Story, Tag
from tests.host.recsim import NewsroomSource
from tests.newsroom import (
    ago,
    api,
    boxed,
    browser,
    build,
    cached_page,
    crowd_reads,
    fans,
    headlines,
    prose,
    publish,
    publish_many,
    reader,
    render,
    rule,
    see_box,
    targets,
)

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("newsroom_source")]

REGIONS = ["north", "south", "coast"]


@pytest.fixture
def stories():
    """Every third is premium, and each has a region. The first ten are much read."""
    stories = [
        publish(
            f"Story{n}",
            prose(f"subject{n % 4}y", n),
            days_ago=1.5 + n / 100,
            section=f"S{n % 4}",
            attributes={"premium": n % 3 == 0, "region": REGIONS[n // 10]},
        )
        for n in range(30)
    ]
    crowd_reads(*stories[:10], readers=5)
    build()
    return stories


def premium(box):
    return [each for each in box if each.attributes["premium"]]


@pytest.mark.every_database
@pytest.mark.parametrize("seed", range(6))
def test_a_filtered_box_has_exactly_the_articles_that_match(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(selection, "MAX_FOUND", chance.choice([3, 500]))
    monkeypatch.setattr(selection, "MAX_FEW", 2 if seed % 2 else 100)
    stories = [
        publish(
            f"Story{n}",
            section=chance.choice("abc"),
            days_ago=chance.uniform(0, 9),
            attributes={"premium": chance.random() < 0.3, "region": chance.sample(REGIONS, n % 3)},
        )
        for n in range(40)
    ]
    crowd_reads(*chance.sample(stories, 20))
    if seed % 3:  # It holds before the first build too.
        build()
    for _ in range(8):
        regions, sections = chance.sample(REGIONS, 2), chance.sample("abc", 2)
        is_premium, among = chance.random() < 0.5, chance.choice([None, chance.sample(stories, 25)])
        expected = {
            each
            for each in among or stories
            if each.attributes["premium"] == is_premium
            and set(regions[:1]) & set(each.attributes["region"])
            and regions[1] not in each.attributes["region"]
            and each.section in sections
        }
        options = {"where": {"premium": is_premium, "region": [regions[0], "nowhere"]}}
        options |= {"without": {"region": regions[1]}, "section": sections, "among": among}
        for strategy in ("blend", "latest"):
            assert set(boxed(strategy=strategy, limit=50, **options)) == expected
        assert set(boxed(strategy="trending", limit=50, **options)) <= expected


def test_a_rare_attribute_is_found_deep_in_the_archive_without_a_scan(
    monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr("django_recsim.engine.pool.NEWEST_IN_POOL", 5)
    monkeypatch.setattr("django_recsim.recommend.pipeline.MAX_CANDIDATES", 20)
    page, *_ = publish_many(60)
    rare = [publish(f"Rare{n}", days_ago=900 + n, attributes={"format": "quiz"}) for n in range(3)]
    build()
    assert boxed(page, where={"format": "quiz"}) == rare
    boxed(page)
    with django_assert_max_num_queries(99) as unfiltered:
        boxed(page)
    with django_assert_max_num_queries(len(unfiltered) + 1):
        boxed(page, where={"format": "quiz"})


def test_values_of_any_type_are_compared_as_their_text():
    ann, tag = User.objects.create(username="ann"), Tag.objects.create(name="x")
    story = publish("Story", attributes={"author": "ann", "year": 2027, "live": True, "none": None})
    publish("Other", attributes={"author": "Ann", "year": "", "live": False})
    build()
    for where in (
        {"author": ann},
        {"year": "2027"},
        "live:true",
        ["live: True"],
        {"year": [2027, tag]},
    ):
        assert boxed(where=where) == [story]
    assert len(boxed(where={"author": None})) == 2
    assert boxed(where={"author": []}) == []


def test_tags_the_script_and_the_api_filter_alike(stories, client):
    wanted = [each.title for each in boxed(where={"region": "coast"}, without={"premium": True})]
    assert len(wanted) == 5
    template = (
        '{% attributes region=r as local %}{% read_next where=local without="premium:true" %}'
    )
    assert headlines(render(template, r="coast")) == wanted
    answer = api(client, "get", "recommendations", where="region:coast", without="premium:true")
    assert [item["title"] for item in answer.json()["items"]] == wanted

    ann = reader("ann")
    record_read(ann, Story.objects.get(title=wanted[0]))
    page = '{% read_next where="region:coast" without="premium:true" among=stories section=s %}'
    token = render(page, stories=stories[:-1], s=["S0", "S1", "S2", "S3"]).split('"')[1]
    swapped = see_box(browser(ann), {**cached_page(stories[0]), "boxes": [token]})
    allowed = {each.title for each in stories[20:-1] if each not in premium(stories)}
    assert len(swapped) == 5
    assert set(swapped) <= allowed - {wanted[0]}


def test_among_ranks_the_hosts_list_and_keeps_its_order_where_nothing_else_decides(monkeypatch):
    monkeypatch.setattr("django_recsim.engine.pool.NEWEST_IN_POOL", 1)
    _newest, *stories = publish_many(12, subjects=12)
    crowd_reads(stories[5], readers=9)
    build()
    rule("pin", stories[0])
    results = [stories[9], stories[2], Note(), stories[5], stories[7]]
    assert boxed(among=results) == [stories[n] for n in (5, 9, 2, 7)]
    assert boxed(among=[]) == boxed(among=Story.objects.none()) == []


def test_a_changed_attribute_holds_from_the_next_update(stories):
    Story.objects.filter(pk=stories[0].pk).update(attributes={"region": "hills"})
    update()
    assert boxed(where={"region": "hills"}) == [stories[0]]
    assert stories[0] not in boxed(where={"region": "north"}, limit=30)


def test_rules_ban_bury_boost_and_keep_apart_by_attribute(stories):
    page = stories[1]
    assert premium(boxed(page))
    for kind in ("ban", "bury"):
        made = rule(kind, attribute="premium:true")
        assert not premium(boxed(page))
        assert bool(boxed(where={"premium": True})) == (kind == "bury")
        made.delete()
    rule("apart", attribute="region:north", other_attribute="region:south")
    assert "south" not in {each.attributes["region"] for each in boxed(page, limit=30)}
    rule("pin", stories[29], under_attribute="premium:true")
    assert (boxed(stories[0])[0], boxed(page)[0] == stories[29]) == (stories[29], False)
    rule("boost", attribute="region:coast")
    assert "Editor’s pick" in {e.reason for e in recommend(page) if e.article in stories[20:]}
    rule("no_box", attribute="region:north")
    assert (boxed(page), len(boxed(stories[15]))) == ([], 5)


def test_a_ban_on_an_attribute_holds_before_the_update_that_finds_it(stories):
    rule("ban", attribute="legal:hold")
    first = boxed()[0]
    Story.objects.filter(pk=first.pk).update(attributes={"legal": "hold"})
    assert first not in boxed()


@pytest.mark.parametrize("strategy", ["blend", "trending", "latest"])
def test_a_box_has_at_most_so_many(stories, strategy):
    rule("at_most", attribute="premium:false", count=2)
    box = boxed(strategy=strategy)
    assert (len(box), len(premium(box))) == (5, 3)
    assert len(boxed(strategy=strategy, where={"premium": False})) == 5


def test_a_box_has_at_least_so_many_in_its_placement(stories):
    page, coast = stories[1], set(stories[20:])
    assert not coast & set(boxed(page, strategy="latest"))
    rule("at_least", attribute="region:coast", count=2, placement="home")
    rule("at_least", section="S3", count=1, placement="home")
    for strategy in ("blend", "latest"):
        box = boxed(page, strategy=strategy, placement="home")
        assert len(coast & set(box)) >= 2
        assert "S3" in {each.section for each in box}
    assert len(coast & set(box)) == 2
    assert not coast & set(boxed(page, strategy="latest"))
    Story.objects.filter(pk__in=[each.pk for each in coast & set(box)]).update(draft=True)
    assert len(coast & set(boxed(page, strategy="latest", placement="home"))) == 2
    assert not coast & set(boxed(strategy="trending", placement="home"))  # Nobody has read those.


def test_campaigns_filter_and_follow_bans_by_attribute(stories):
    fans(stories[1], "ann")

    def mailed(*options):
        [row] = targets("--per-reader", 9, *options)
        titles = [row[name] for name in row if name.endswith("_title") and row[name]]
        return list(Story.objects.filter(title__in=titles))

    assert (
        set(premium(stories[:10]))
        <= set(mailed("--where", "premium:true"))
        <= set(premium(stories))
    )
    free = mailed("--without", "premium:true")
    assert (len(free), premium(free)) == (9, [])
    with pytest.raises(Exception, match="No article has had the attribute premium:yes"):
        mailed("--without", "premium:yes")
    rule("ban", attribute="premium:true")
    assert not premium(mailed())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "north"}, "name and a value"),
        ({"where": {"a:b": 1}}, "no colon"),
        ({"without": 7}, "must be a dict"),
        ({"where": {"n": range(501)}}, "at most 500"),
        ({"section": [["a"]]}, "list of names"),
        ({"language": ["de", "en"]}, "one value"),
        ({"among": [7]}, "among takes articles"),
        ({"among": ["x"] * 1001}, "at most 1,000"),
    ],
)
def test_a_wrong_argument_is_refused_with_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        recommend(**options)


def test_a_filter_is_refused_on_a_site_with_no_attributes(configure):
    configure(SOURCES=["tests.host.recsim.StorySource"])
    with pytest.raises(ValueError, match="get_attributes"):
        recommend(without={"premium": True})


def test_exclude_takes_recommendations_and_passes_over_what_is_no_article(stories):
    first = recommend()
    for exclude in (first, [*first, Note(), User(pk=1), "/about/", None]):
        assert not set(boxed(exclude=exclude)) & {each.article for each in first}
    assert boxed(exclude=first[0])[0] != first[0].article
    assert boxed(exclude=User(pk=1)) == boxed()


def test_an_entry_carries_only_the_attributes_that_the_source_makes_public(monkeypatch):
    updated = ago(hours=1)
    publish("Live", attributes={"premium": True, "sponsor": "Acme"}, updated_at=updated)
    assert recommend()[0].attributes == []
    monkeypatch.setattr(NewsroomSource, "public_attributes", ["premium"])
    [item] = api(browser(), "get", "recommendations").json()["items"]
    assert (item["attributes"], item["updated"]) == (["premium:true"], updated.isoformat())
