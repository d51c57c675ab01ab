"""Two editors' work in Chromium, on PostgreSQL, with every build left to Celery."""

import time

import pytest

from django_recsim.admin.saving import NoDuplicatesAdmin
from django_recsim.models import Experiment, ExperimentRollup, Job, Rule
from tests.host.models import Story
from tests.live.services import broker, python_running, wait_for
from tests.newsroom import publish_many, reader

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.only_on("postgresql"),
    pytest.mark.long,  # It waits for the schedule, which ticks once a minute.
]

SCHEDULE_SECONDS = 200


@pytest.fixture
def stories(live_server, tmp_path):
    stories = publish_many(14, subjects=2)
    Story.objects.filter(pk__in=[each.pk for each in stories[1::2]]).update(section="Travel")
    with broker(tmp_path) as url:
        celery = ["-m", "celery", "-A", "tests.host.celery", "-b", url]
        with (
            python_running(*celery, "worker", "--concurrency", 2),
            python_running(*celery, "beat", "--schedule", tmp_path / "schedule"),
        ):
            wait_for(Job.objects.filter(name="text", succeeded__gt=0).exists, SCHEDULE_SECONDS)
            yield stories


@pytest.fixture
def slow_saves(monkeypatch):
    """Both halves of a double click reach the server only if the first is not answered at once."""
    save = NoDuplicatesAdmin.save_model
    monkeypatch.setattr(
        NoDuplicatesAdmin, "save_model", lambda *given: (save(*given), time.sleep(1))
    )


def double_click(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    # Playwright's own would wait for the page that the first click asked for.
    button.evaluate("button => { button.click(); setTimeout(() => button.click(), 200) }")


@pytest.mark.usefixtures("slow_saves")
def test_two_editors_pin_ban_and_run_an_experiment(chromium, live_server, stories):
    ours = f"{live_server.url}/admin/django_recsim"

    def sign_in(name):
        reader(name, is_staff=True, is_superuser=True)
        page = chromium()
        page.goto(f"{live_server.url}/admin/")
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password:").fill("secret")
        page.get_by_role("button", name="Log in").click()
        return page

    def read():
        page = chromium()
        with page.expect_response("**/recsim/view/"):
            page.goto(f"{live_server.url}/cached/{stories[0].pk}/story/")
        page.wait_for_load_state("networkidle")
        return page

    def box():
        return read().locator(".recsim-link").all_inner_texts()

    ann, bob = sign_in("ann"), sign_in("bob")
    assert "Story13" not in box()

    ann.goto(f"{live_server.url}/admin/host/story/{stories[13].pk}/recommendations/")
    ann.get_by_role("link", name="Pin it").click()
    double_click(ann, "Save")
    ann.get_by_text("This is saved already").wait_for()
    ann.go_back(wait_until="commit")
    ann.get_by_role("button", name="Save", exact=True).click()
    ann.get_by_text("This is saved already").wait_for()
    assert (Rule.objects.count(), box()[0]) == (1, "Story13")

    for editor in (ann, bob):
        editor.goto(f"{ours}/rule/{Rule.objects.get().pk}/change/")
        editor.get_by_label("Note:").fill("Ann’s" if editor is ann else "Bob’s")
    double_click(ann, "Save")
    ann.get_by_text("was changed successfully").wait_for()
    bob.get_by_role("button", name="Save", exact=True).click()
    bob.get_by_text("was changed after you opened it").wait_for()
    assert Rule.objects.get().note == "Ann’s"

    bob.goto(f"{ours}/rule/add/")
    bob.get_by_label("In the placement:").fill("foot")
    bob.get_by_label("Never recommend").check()
    bob.get_by_label("Section:", exact=True).select_option("Travel")
    bob.get_by_role("button", name="Save", exact=True).click()
    bob.get_by_text("has no use for this").wait_for()
    bob.get_by_label("In the placement:").fill("")
    bob.get_by_role("button", name="Save", exact=True).click()
    bob.get_by_text("No effect now: another rule bans “Story13”").wait_for()
    Story.objects.filter(section="Travel").update(section="Journeys")

    for editor in (ann, bob):
        editor.goto(f"{ours}/experiment/add/")
        editor.get_by_label("Name:").fill("Ann’s" if editor is ann else "Bob’s")
        editor.get_by_label("Placement:").fill("foot")
    double_click(ann, "Save")
    ann.get_by_text("This is saved already").wait_for()
    bob.get_by_role("button", name="Save", exact=True).click()
    bob.get_by_text("“Ann’s” is running in this placement").wait_for()

    page = read()
    with page.expect_response("**/recsim/view/"):
        page.locator(".recsim-link").first.click()
    wait_for(ExperimentRollup.objects.filter(clicks=1).exists, SCHEDULE_SECONDS)
    wait_for(Rule.objects.filter(section="Journeys").exists, SCHEDULE_SECONDS)
    assert {int(title.removeprefix("Story")) % 2 for title in box()} == {0}

    for editor in (ann, bob):
        editor.goto(f"{ours}/experiment/{Experiment.objects.get().pk}/change/")
        editor.get_by_role("link", name="Stop the experiment").click()
    ann.get_by_role("link", name="No, take me back").click()
    assert ann.locator(".recsim-badge").inner_text() == "Running"
    ann.go_back(wait_until="commit")
    ann.get_by_role("button", name="Yes, stop it").dblclick()
    ann.locator(".recsim-badge", has_text="Stopped").wait_for()
    stopped = Experiment.objects.get().stopped
    bob.get_by_role("button", name="Yes, stop it").click()
    bob.get_by_text("has been stopped already").wait_for()
    assert Experiment.objects.get().stopped == stopped
