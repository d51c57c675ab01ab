"""Apps and hand-rendered lists report views and clicks with a token."""

import pickle

import pytest

from django_recsim.models import BoxView, Experiment, ExperimentRollup, PlacementRollup, Read
from django_recsim.shortcuts import feed, recommend, record_read, record_view
from tests.newsroom import (
    ago,
    api,
    boxed,
    browser,
    build,
    cached_page,
    call,
    crowd_reads,
    open_page,
    publish_many,
    reader,
    render,
    run,
    staff,
)

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def stories():
    stories = publish_many(20, subjects=20)
    crowd_reads(*stories[5:11])
    build()
    return stories


def figures():
    run("recsim_build", "rollups")
    return list(PlacementRollup.objects.values_list("placement", "seen", "clicks", "finished"))


def test_an_app_reports_a_view_a_click_and_its_finish_and_repeats_count_once():
    app = browser(reader("ann"))
    answer = api(app, "get", "feed", reader="me", placement="app").json()
    token, clicked = answer["token"], answer["items"][1]["article"]
    for body in ({"token": token}, {"token": token, "clicked": clicked}) * 2:
        assert api(app, "post", "views", body).json() == {"recorded": True}
    api(app, "post", "reads", {"article": clicked, "finished": True})
    assert figures() == [("app", 1, 1, 1)]
    assert Read.objects.filter(from_box=1).count() == 1


def test_a_shared_answer_counts_once_for_each_reader_and_a_server_reports_for_its_own():
    token = api(browser(), "get", "recommendations").json()["token"]
    for number in (1, 2, 2):
        api(browser(address=f"203.0.{number}.1"), "post", "views", {"token": token})
    server = browser(staff("server", "act_for_readers"))
    for key in ("k1", "k2"):
        api(server, "post", "views", {"token": token, "reader": key})
    assert api(browser(), "post", "views", {"token": token, "reader": "k3"}).status_code == 403
    assert figures() == [("", 4, 0, 0)]


def test_two_accounts_at_one_address_count_apart_and_one_that_moves_counts_once():
    token = api(browser(), "get", "recommendations").json()["token"]
    ann, bob = reader("ann"), reader("bob")
    for app in (browser(ann), browser(bob), browser(bob, address="198.51.100.7")):
        api(app, "post", "views", {"token": token})
    assert figures() == [("", 2, 0, 0)]


def test_lists_learn_from_their_reports():
    ignored = boxed()[0]
    for number in range(80):
        items = recommend(reader=f"r{number}", placement="app")
        clicked = items[1 + number % 4].article
        record_view(f"r{number}", items.token, clicked=clicked)
        record_read(f"r{number}", clicked, finished=True)
    assert figures() == [("app", 80, 80, 80)]
    assert ignored not in boxed()


def test_lists_with_a_placement_take_part_in_its_experiment():
    Experiment.objects.create(name="Test", placement="app", first="trending", second="latest")
    arms = [boxed(strategy="trending"), boxed(strategy="latest")]
    got = {}
    for name in [f"r{number}" for number in range(20)] * 2:
        page = feed(reader=name, placement="app", limit=5)
        arm = arms.index([each.article for each in page.items])
        assert got.setdefault(name, arm) == arm
        record_view(name, page.token)
    figures()
    assert set(got.values()) == {0, 1}
    assert sum(ExperimentRollup.objects.values_list("seen", flat=True)) == 20
    assert boxed(placement="app") == boxed()  # A list for everyone has no arm.


def test_a_report_counts_only_if_it_is_recent_its_own_readers_and_consented_to(time_machine):
    token, shared = recommend(reader="ann").token, recommend().token
    assert not record_view("bob", token)
    assert api(browser(consent="none"), "post", "views", {"token": shared}).json() == {
        "recorded": False
    }
    time_machine.move_to(ago(hours=-25))
    assert not record_view("ann", token)
    assert not BoxView.objects.exists()


def test_a_made_up_token_or_click_is_refused(stories):
    items = recommend()
    outside = next(each for each in stories if each not in boxed())
    bodies = {"came with a list": {"token": "x"}}
    bodies["not in the list"] = {"token": items.token, "clicked": f"host.story:{outside.pk}"}
    for cause, body in bodies.items():
        response = api(browser(), "post", "views", body)
        assert (response.status_code, cause in response.json()["detail"]) == (400, True)


def test_the_script_reports_a_hand_rendered_list_and_never_swaps_it(stories):
    html = render(
        '{% recommendations placement="own" as items %}'
        "{% track_box items %}<b>{{ items.heading }}</b>{% endtrack_box %}"
    )
    assert "<b>For you</b></div><script" in html
    token, client = html.split('"')[1], browser(reader("ann"))
    answer, beacon = open_page(client, {**cached_page(stories[0]), "boxes": [token]})
    assert answer["boxes"] == answer["tokens"] == [None]
    seen = {"box": token, "number": 0, "clicked": boxed()[0].get_absolute_url()}
    call(client, "beacon", {**beacon, "seen": [seen]})
    assert figures() == [("own", 1, 1, 0)]


def test_a_list_keeps_its_token_through_a_cache():
    items = recommend(placement="app")
    cached = pickle.loads(pickle.dumps(items))
    assert (cached, cached.token, cached.heading) == (items, items.token, items.heading)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"offset": 5}, "no parameter 'offset'"),
        ({"limit": [3, 4]}, "limit: Give it only once"),
        ({"where": "north"}, "name and a value"),
    ],
)
def test_the_api_refuses_what_it_would_have_to_ignore(client, query, cause):
    response = api(client, "get", "recommendations", **query)
    assert (response.status_code, cause in response.json()["detail"]) == (400, True)
