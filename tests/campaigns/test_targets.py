import pytest
from django.core.management import CommandError

from django_recsim.shortcuts import record_read
from tests.host.models import Story, Subscriber
from tests.host.recsim import StorySource
from tests.newsroom import ago, browser, build, crowd_reads, publish, reader, run, targets

pytestmark = pytest.mark.django_db


@pytest.fixture
def seed():
    return publish("Seed")


@pytest.fixture
def offer(seed):
    """Whoever has read `seed` has some strength for this."""
    offer = publish("Offer")
    crowd_reads(seed, offer)
    return offer


def fans(story, *names, **fields):
    users = [reader(name, **fields) for name in names]
    for user in users:
        record_read(user, story)
    return users


def names(rows):
    return [row["email"].partition("@")[0] for row in rows]


def test_only_the_audience_is_listed(seed, offer):
    fans(seed, "ann")
    fans(seed, "left", is_active=False)
    for options in (["--article", offer.pk], ["--per-reader", 1]):
        assert names(targets(*options)) == names(targets(*options, "--include-all")) == ["ann"]


def test_without_an_audience_the_refusal_gives_the_fix(configure, offer):
    configure(AUDIENCE=None)
    with pytest.raises(CommandError, match=r"RECSIM\['AUDIENCE'\]"):
        targets("--per-reader", 1)


@pytest.mark.parametrize(("top", "kept"), [("7%", 7), ("0,5 %", 1), ("12", 12), ("999", 100)])
def test_a_share_is_of_those_left_and_rounds_up_and_ties_go_to_the_lower_key(
    seed, offer, top, kept
):
    fans(offer, "has-read")
    reader("no-strength")
    users = fans(seed, *(f"fan{n}" for n in range(100)))
    rows = targets("--article", offer.pk, "--top", top)
    assert [int(row["reader_id"]) for row in rows] == [user.pk for user in users[:kept]]


def test_a_read_from_before_the_window_gives_no_strength_but_is_still_read(seed, offer):
    ann, bob = fans(seed, "ann")[0], reader("bob")
    record_read(ann, offer, at=ago(days=45))
    record_read(bob, seed, at=ago(days=45))
    assert targets("--article", offer.pk) == targets("--per-reader", 1) == []


def test_a_reader_stopped_by_the_paywall_is_still_a_target(seed, offer):
    build()
    browser(*fans(seed, "ann")).get(f"{offer.get_absolute_url()}?wall")
    assert names(targets("--article", offer.get_absolute_url())) == ["ann"]


@pytest.mark.parametrize("withdrawn", [False, True])
def test_a_sensitive_article_feeds_no_list_and_is_in_none(seed, offer, withdrawn):
    fans(seed, "ann")
    fans(offer, "bob")
    Story.objects.filter(pk=seed.pk).update(sensitive=True)
    if withdrawn:
        build()
        Story.objects.filter(pk=seed.pk).update(draft=True)
    assert targets("--article", offer.pk) == targets("--per-reader", 3) == []
    with pytest.raises(CommandError, match=r"sensitive|not a visible"):
        targets("--article", seed.pk)


def test_a_hidden_article_is_in_no_list(seed, offer):
    fans(seed, "ann")
    Story.objects.filter(pk=offer.pk).update(draft=True)
    assert targets("--per-reader", 3) == []


def test_an_outside_audience_gets_its_own_columns_and_no_cell_runs_as_a_formula(configure, seed):
    configure(AUDIENCE="tests.host.recsim.Subscribers", READERS="tests.host.recsim.Paywall")
    offer = publish('=HYPERLINK("x"), "ü"\nmore')
    crowd_reads(seed, offer)
    record_read(Subscriber.objects.create(customer="-c1", address="@x", name=" +1"), seed)
    header = run("recsim_targets", "--per-reader", 1).partition("\r\n")[0]
    assert header == (
        "reader_id,email,article_1_id,article_1_title,article_1_url,article_1_strength,name"
    )
    [row] = targets("--per-reader", 1, "--base-url", "https://example.com")
    assert list(row.values()) == [
        "'-c1",
        "'@x",
        f"host.story:{offer.pk}",
        f"'{offer.title}",
        f"https://example.com{offer.get_absolute_url()}",
        "0.866025",
        "' +1",
    ]


def test_a_site_with_no_reads_or_members_gives_only_a_header(seed):
    assert targets("--article", seed.pk) == targets("--per-reader", 2) == []
    reader("ann")
    assert names(targets("--per-reader", 2, "--include-all")) == ["ann"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Give --article"),
        (["--article", "KEY"] * 101, "at most 100 articles"),
        (["--article", "host.story:x"], "not a visible article"),
        (["--per-reader", 1, "--base-url", "example.com"], "must start with https"),
        (["--per-reader", 0], "from 1 to 100"),
        (["--article", "KEY", "--top", "0.6"], "share up to 100%"),
        (["--article", "KEY", "--top", "101%"], "share up to 100%"),
    ],
)
def test_wrong_options_are_named(seed, options, cause):
    with pytest.raises(CommandError, match=cause):
        targets(*(seed.pk if option == "KEY" else option for option in options))


@pytest.mark.parametrize("hook", ["get_url", "is_sensitive"])
def test_an_article_whose_hook_raises_is_left_out(seed, offer, monkeypatch, logged_faults, hook):
    faulty, usual = publish("Faulty"), getattr(StorySource, hook)
    crowd_reads(faulty)
    fans(seed, "ann")
    monkeypatch.setattr(StorySource, hook, lambda s, a: 1 / 0 if a == faulty else usual(s, a))
    [row] = targets("--per-reader", 2)
    assert (row["article_1_title"], row["article_2_title"]) == ("Offer", "")
    assert len(logged_faults()) == 1


def test_links_go_to_the_articles_own_site(seed, offer):
    fans(seed, "ann")
    Story.objects.update(site="www.example.com")
    build()
    path = offer.get_absolute_url()
    for base, expected in [
        ("https://other.example", "https://www."),
        ("http://example.com", "http://"),
    ]:
        [row] = targets("--article", path, "--base-url", base)
        assert row["article_url"] == f"{expected}example.com{path}"
