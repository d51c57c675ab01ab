import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError

from django_recsim.shortcuts import record_read
from tests.host.models import Note, Story
from tests.host.recsim import ALL_SOURCES, StorySource
from tests.newsroom import (
    ago,
    browser,
    build,
    crowd_reads,
    fans,
    latest_campaign,
    names,
    prose,
    publish,
    reader,
    run,
    targets,
)

pytestmark = pytest.mark.django_db


def test_only_the_audience_is_listed(seed, candidate):
    fans(seed, "ann")
    fans(seed, "left", is_active=False)
    for options in (["--article", candidate.pk], ["--per-reader", 1]):
        assert names(targets(*options)) == names(targets(*options, "--include-all")) == ["ann"]


def test_without_an_audience_the_refusal_gives_the_fix(configure, candidate):
    configure(AUDIENCE=None)
    with pytest.raises(CommandError, match=r"RECSIM\['AUDIENCE'\]"):
        targets("--per-reader", 1)


@pytest.mark.parametrize(("top", "kept"), [("7%", 7), ("0,5 %", 1), ("12", 12), ("999", 100)])
def test_a_share_is_of_those_left_and_rounds_up_and_ties_go_to_the_lower_key(
    seed, candidate, top, kept
):
    fans(candidate, "has-read")
    reader("no-strength")
    users = fans(seed, *(f"fan{n}" for n in range(100)))
    rows = targets("--article", candidate.pk, "--top", top)
    assert [int(row["reader_id"]) for row in rows] == [user.pk for user in users[:kept]]


def test_a_read_from_before_the_window_gives_no_strength_but_is_still_read(seed, candidate):
    ann, bob = fans(seed, "ann")[0], reader("bob")
    record_read(ann, candidate, at=ago(days=45))
    record_read(bob, seed, at=ago(days=45))
    assert targets("--article", candidate.pk) == targets("--per-reader", 1) == []


def test_a_reader_stopped_by_the_paywall_is_still_a_target(seed, candidate):
    build()
    browser(*fans(seed, "ann")).get(f"{candidate.get_absolute_url()}?wall")
    assert names(targets("--article", candidate.get_absolute_url())) == ["ann"]


@pytest.mark.parametrize("withdrawn", [False, True])
def test_a_sensitive_article_feeds_no_list_and_is_in_none(seed, candidate, withdrawn):
    fans(seed, "ann")
    fans(candidate, "bob")
    Story.objects.filter(pk=seed.pk).update(sensitive=True)
    if withdrawn:
        build()
        Story.objects.filter(pk=seed.pk).update(draft=True)
    assert targets("--article", candidate.pk) == targets("--per-reader", 3) == []
    with pytest.raises(CommandError, match=r"sensitive|not a visible"):
        targets("--article", seed.pk)


def test_a_hidden_article_is_in_no_list(seed, candidate):
    fans(seed, "ann")
    Story.objects.filter(pk=candidate.pk).update(draft=True)
    assert targets("--per-reader", 3) == []


def test_a_site_with_no_reads_or_members_gives_only_a_header(seed):
    assert targets("--article", seed.pk) == targets("--per-reader", 2) == []
    reader("ann")
    assert names(targets("--per-reader", 2, "--include-all")) == ["ann"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Give --article"),
        (["--per-reader", 1, "--strongest"], "not both"),
        (["--per-reader", 1, "--hours", 1], "No article from the last 1 hour can"),
        (["--per-reader", 1, "--section", "Sprot"], "in the chosen sections"),
        (["--per-reader", 1, "--reader", "nobody"], "--reader: nobody"),
        (["--per-reader", 1, "--preview", "--repeat", "daily"], "sends nothing"),
        (["--per-reader", 1, "--active-days", 91], "--active-days: .* 90 days only"),
        (["--per-reader", 1, "--holdout", "nan"], "--holdout"),
        (["--per-reader", 1, "--suppress", "missing.csv"], "Can't open missing.csv"),
        (["--campaign", 10**6], "no campaign"),
        (["--campaign", 1, "--top", 5], "takes no options"),
        (["--article", "host.story:x"], "not a visible article"),
        (["--per-reader", 1, "--base-url", "example.com"], "must start with https"),
        (["--per-reader", 0], "--per-reader: .* 1"),
        (["--article", "KEY", "--top", "0.6"], "share up to 100%"),
        (["--article", "KEY", "--top", "101%"], "share up to 100%"),
    ],
)
def test_wrong_options_are_named(seed, options, cause):
    with pytest.raises(CommandError, match=cause):
        targets(*(seed.pk if option == "KEY" else option for option in options))


@pytest.mark.parametrize("hook", ["get_url", "is_sensitive"])
def test_an_article_whose_hook_raises_is_left_out(
    seed, candidate, monkeypatch, logged_faults, hook
):
    faulty, usual = publish("Faulty"), getattr(StorySource, hook)
    crowd_reads(faulty)
    fans(seed, "ann")
    monkeypatch.setattr(StorySource, hook, lambda s, a: 1 / 0 if a == faulty else usual(s, a))
    [row] = targets("--per-reader", 2)
    assert (row["article_1_title"], row["article_2_title"]) == ("Candidate", "")
    assert "division by zero" in logged_faults()[0]


def titles(row):
    return [value for name, value in row.items() if name.endswith("_title") and value]


def test_at_most_a_hundred_articles_get_a_list_each():
    articles = [part for n in range(101) for part in ("--article", publish(f"S{n}").pk)]
    with pytest.raises(CommandError, match="at most 100 articles"):
        targets(*articles)
    assert targets(*articles, "--strongest") == []


def test_one_list_puts_each_reader_under_their_strongest_unread_article(seed, candidate):
    other_seed, other = publish("Other seed"), publish("Other")
    crowd_reads(other_seed, other, name="others")
    fans(seed, "ann", "bob")
    [cy] = fans(other_seed, "cy")
    record_read(cy, seed)
    record_read(cy, other)
    fans(other_seed, "di")
    chosen = [
        "--article",
        candidate.pk,
        "--article",
        other.pk,
        "--strongest",
        "--strength",
        "cosine",
    ]
    rows = targets(*chosen)
    assert [(*names([row]), row["rank"], row["article_title"]) for row in rows] == [
        ("di", "1", "Other"),
        ("ann", "2", "Candidate"),
        ("bob", "3", "Candidate"),
        ("cy", "4", "Candidate"),
    ]
    assert names(targets(*chosen, "--top", "50%")) == ["di", "ann"]


def test_readers_get_the_last_48_hours_articles_unless_told_otherwise(seed, candidate):
    old, sport = publish("Old", days_ago=2.1), publish("Sport", section="Sport")
    crowd_reads(old, sport)
    build()
    ann, _ = fans(seed, "ann", "bob")
    for options, expected in [
        ([], {"Candidate", "Sport"}),
        (["--hours", 0], {"Candidate", "Sport", "Old"}),
        (["--section", "Sport"], {"Sport"}),
        (["--article", old.pk], {"Old"}),
    ]:
        [row] = targets("--per-reader", 5, "--reader", ann.pk, *options)
        assert set(titles(row)) == expected


def test_an_undated_article_is_as_old_as_the_update_that_found_it(configure, seed, candidate):
    configure(SOURCES=ALL_SOURCES)
    old = Note.objects.create(headline="Old")
    build()
    crowd_reads(old, Note.objects.create(headline="New"))
    fans(seed, "ann")
    assert set(titles(*targets("--per-reader", 5))) == {"Candidate", "New"}


def test_a_newsletter_prefers_what_is_read_now_unless_its_articles_were_chosen(seed):
    close, hot = publish("Close"), publish("Hot")
    crowd_reads(seed, close, readers=6, hours=23)
    crowd_reads(seed, hot, readers=6, name="now")
    crowd_reads(hot, readers=4, name="passing")
    fans(seed, "ann")
    assert titles(*targets("--per-reader", 2)) == ["Hot", "Close"]
    for options in (["--strength", "cosine"], ["--article", hot.pk, "--article", close.pk]):
        assert titles(*targets("--per-reader", 2, *options)) == ["Close", "Hot"]


def test_an_article_published_a_moment_ago_is_targeted_by_text_with_no_build():
    for subject in ("otter", "budget"):
        fans(publish(subject, prose(subject, words=200).replace("common", subject)), subject)
    fresh = publish("Fresh", prose("otter", 1, words=200), days_ago=0)
    for kind in ([], ["--strongest"], ["--per-reader", 1]):
        assert names(targets("--article", fresh.pk, *kind, "--top", 1)) == ["otter"]
    assert "targeted by text similarity" in run(
        "recsim_targets", "--article", fresh.pk, "--preview"
    )
    assert "no match by text" in run("recsim_targets", "--article", publish("X").pk, "--preview")
    assert targets("--article", fresh.pk, "--strength", "cosine") == []


@pytest.mark.usefixtures("every_count")
def test_filters_come_before_the_cut_and_the_preview_counts_each(seed, candidate, tmp_path):
    Story.objects.filter(pk=seed.pk).update(section="Sport")
    aside = publish("Aside")
    crowd_reads(aside)
    build()
    fans(seed, "suppressed", "nameless")
    User.objects.filter(username="nameless").update(email="none")
    record_read(reader("idle"), seed, at=ago(days=8))
    fans(aside, "elsewhere")
    record_read(*fans(seed, "knows"), candidate)
    fans(seed, "ann", "bob", "cy", "di")
    (path := tmp_path / "out.csv").write_text("Suppressed@Example.com")
    options = ["--article", candidate.pk, "--top", "50%", "--suppress", path]
    options += ["--active-days", 7, "--readers-of", "Sport"]
    assert names(targets(*options)) == ["ann", "bob"]
    table = " ".join(run("recsim_targets", *options, "--preview").split())
    assert table.endswith(
        "9 in the audience Candidate No usable address -1 8 On the suppression list -1 7 "
        "Not active lately -1 6 Read none of the sections -1 5 "
        "Already read it, or were sent it -1 4 No strength at all 0 4 "
        "Address already on the list 0 4 Below the cut -2 2"
    )


def test_reading_a_sensitive_article_is_not_activity(seed, candidate):
    record_read(ann := reader("ann"), seed, at=ago(days=8))
    record_read(ann, publish("Clinic", sensitive=True))
    assert targets("--article", candidate.pk, "--active-days", 7) == []


@pytest.mark.parametrize("kind", [[], ["--strongest"], ["--per-reader", 1]])
def test_accounts_that_share_an_email_are_one_person(seed, candidate, kind):
    second = publish("Second")
    crowd_reads(second)
    weak, strong, unread, _ = fans(seed, "weak", "strong", "unread", "has-read")
    record_read(strong, second)
    record_read(User.objects.get(username="has-read"), candidate)
    User.objects.filter(pk=weak.pk).update(email=" STRONG@example.com")
    User.objects.filter(pk=unread.pk).update(email="has-read@example.com")
    assert [row["reader_id"] for row in targets("--article", candidate.pk, *kind)] == [
        str(strong.pk)
    ]


def test_nobody_is_sent_an_article_twice_once_a_campaign_is_marked_as_sent(seed, candidate):
    ann, bob, _ = fans(seed, "ann", "bob", "cy")
    assert names(targets("--article", candidate.pk)) == ["ann", "bob", "cy"]
    assert names(targets("--article", candidate.pk, "--top", 2, "--mark-sent")) == ["ann", "bob"]
    # One moves to another address, and one to another account.
    User.objects.filter(pk=ann.pk).update(email="moved@example.com")
    User.objects.filter(pk=bob.pk).update(username="former", email="")
    fans(seed, "bob")
    assert names(targets("--article", candidate.pk)) == names(targets("--per-reader", 3)) == ["cy"]


def test_only_sent_campaigns_within_its_days_count_toward_the_cap(seed, candidate, time_machine):
    second, third = publish("Second"), publish("Third")
    crowd_reads(second, third)
    fans(seed, "ann", "bob")
    targets("--article", second.pk)
    targets("--article", candidate.pk, "--top", 1, "--mark-sent")
    assert names(targets("--article", third.pk, "--cap", 1)) == ["bob"]
    assert names(targets("--article", third.pk, "--cap", 2)) == ["ann", "bob"]
    time_machine.move_to(ago(days=-3))
    assert names(targets("--article", third.pk, "--cap", 1, "--cap-days", 2)) == ["ann", "bob"]


def test_the_holdout_is_a_share_of_people_who_get_no_list_and_count_as_unsent(seed, candidate):
    second = publish("Second")
    crowd_reads(second)
    everyone = {user.username for user in fans(seed, *(f"fan{n}" for n in range(20)))}
    rows = targets(
        "--article", candidate.pk, "--article", second.pk, "--holdout", "25%", "--mark-sent"
    )
    assert (len(rows), len(set(names(rows))), latest_campaign().recipients) == (30, 15, 30)
    assert set(names(targets("--article", candidate.pk, "--cap", 1))) == everyone - set(names(rows))


@pytest.mark.parametrize("field", ["body", "title"])
def test_asking_which_articles_are_sensitive_takes_no_query_for_each(
    seed, candidate, monkeypatch, django_assert_max_num_queries, field
):
    monkeypatch.setattr(
        StorySource, "is_sensitive", lambda _, story: "Seed" in getattr(story, field)
    )
    Story.objects.filter(pk=seed.pk).update(body="Seed")
    Story.objects.bulk_create(Story(title=n) for n in range(200))
    fans(seed, "ann")
    with django_assert_max_num_queries(200):
        assert targets("--article", candidate.pk) == []


def test_one_network_cannot_decide_who_is_strongest():
    candidate, liked, pushed = (publish(title) for title in ("Candidate", "Liked", "Pushed"))
    build()
    crowd_reads(candidate, liked, readers=6)
    fans(pushed, "ann")
    fans(liked, "bob")
    for number in range(30):
        for story in (candidate, pushed):
            browser(address=f"203.0.113.{number}").get(story.get_absolute_url())
    assert names(targets("--article", candidate.pk)) == ["bob", "ann"]
    assert names(targets("--article", candidate.pk, "--strength", "cosine")) == ["ann", "bob"]
