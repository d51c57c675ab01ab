"""Leaving every list: by a mail's link, by a mail provider's one click, or through the site."""

from types import ModuleType

import pytest
from django.conf.urls.i18n import i18n_patterns
from django.contrib.auth.models import User
from django.test import Client
from django.test.utils import override_script_prefix
from django.urls import include, path
from django.utils import translation

from django_recsim import shortcuts, signals
from django_recsim.models import Unsubscribe
from tests.campaigns.mail.sending import approve, send, tick, unsubscribe_url
from tests.campaigns.marketing import downloaded_names, newsletter
from tests.newsroom import browser, crowd_reads, names, page_text, publish, staff, targets

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]
PAGE = "/admin/django_recsim/unsubscribe/"


@pytest.fixture
def link(campaign, sender, server, seed):
    """The unsubscribe URL in Ann's mail. There is another article for a later list."""
    send(sender)
    crowd_reads(seed, publish("Next"))
    return unsubscribe_url(server.mail_to("ann"))


@pytest.fixture
def told(django_capture_on_commit_callbacks):
    """Returns a function that does something, and returns what the host was told of it."""

    def told(action):
        heard = []

        def receiver(signal, sender, **arguments):
            heard.append(arguments)

        signals.unsubscribed.connect(receiver)
        signals.resubscribed.connect(receiver)
        with django_capture_on_commit_callbacks(execute=True):
            action()
        return heard

    return told


def listed():
    return sorted(names(targets("--per-reader", 1)))


def one_click(link):
    return Client(enforce_csrf_checks=True).post(link, {"List-Unsubscribe": "One-Click"})


def test_a_scanner_that_opens_the_link_changes_nothing(link):
    for method in (Client().get, Client().head):
        assert method(link, {"List-Unsubscribe": "One-Click"}).status_code == 200
    assert "ann" in listed()
    assert "ann" not in link


def test_one_click_needs_no_cookie_and_tells_the_host_once(link, told, readers):
    answers = []
    heard = told(lambda: answers.extend(one_click(link).status_code for _ in range(2)))
    assert answers == [200, 200]
    key = str(readers[0].pk)
    assert heard == [{"email": "ann@example.com", "reader_key": key, "cause": "unsubscribed"}]
    assert listed() == ["bob", "cat"]


def test_a_list_that_was_made_before_leaves_them_out_of_its_file(link, sender):
    newsletter(sender)
    one_click(link)
    assert sorted(downloaded_names(sender)) == ["bob", "cat"]


def test_they_stay_off_under_a_new_email_unless_it_only_bounced(link):
    one_click(link)
    shortcuts.unsubscribe("bob@example.com", "bounced")
    for name in ("ann", "bob"):
        User.objects.filter(username=name).update(email=f"{name}@new.example")
    assert listed() == ["bob", "cat"]


def test_many_at_once_are_checked_as_a_few_are(link, monkeypatch):
    one_click(link)
    monkeypatch.setattr("django_recsim.storage.sql.BATCH", 2)
    assert listed() == ["bob", "cat"]


def test_a_mistake_can_be_undone_but_not_a_complaint(link, told):
    one_click(link)
    assert len(told(lambda: Client().post(link, {"action": "resubscribe"}))) == 1
    assert "ann" in listed()
    shortcuts.unsubscribe("ann@example.com", "complained")
    Client().post(link, {"action": "resubscribe"})
    assert "ann" not in listed()
    assert shortcuts.resubscribe("Ann@Example.com")
    assert "ann" in listed()


def test_the_link_outlives_the_secret_key_and_the_account(link, settings, readers, seed):
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new", [settings.SECRET_KEY]
    readers[0].delete()
    assert one_click(link).status_code == 200
    shortcuts.record_read(User.objects.create(username="again", email="ann@example.com"), seed)
    assert listed() == ["bob", "cat"]


@pytest.mark.parametrize("token", ["x", "é", "A" * 5_000, "sample"])
def test_any_other_token_unsubscribes_nobody(token):
    response = one_click(f"/recsim/unsubscribe/{token}/")
    assert response.status_code == (200 if token == "sample" else 404)
    assert not Unsubscribe.objects.exists()


def test_erasing_a_history_does_not_put_them_back_on_lists(link, readers, seed):
    one_click(link)
    shortcuts.forget(readers[0])
    shortcuts.record_read(readers[0], seed)
    assert listed() == ["bob", "cat"]


def test_their_download_tells_of_their_mail_and_that_they_left(link, readers):
    one_click(link)
    history = shortcuts.reading_history(readers[0])
    assert [each["mail"] for each in history["lists"]] == ["sent"]
    assert [each["cause"] for each in history["unsubscribes"]] == ["unsubscribed"]


def test_a_deleted_account_leaves_only_the_digest_of_its_email(link, readers):
    one_click(link)
    readers[0].delete()
    assert Unsubscribe.objects.get().reader is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["ann"], "is not an email address"), (["a@example.com", "bored"], "must be one of")],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        shortcuts.unsubscribe(*arguments)


def test_any_marketer_takes_an_address_off_but_only_a_sender_puts_it_back(link, marketer, sender):
    url = f"{PAGE}?q=Ann@example.com"
    assert "Unsubscribed 1" in page_text(marketer.post(url, follow=True))
    assert "ann" not in listed()
    assert marketer.post(url, {"resubscribe": "yes"}).status_code == 403
    assert browser(staff("editor", "view_article")).get(PAGE).status_code == 403
    sender.post(url, {"resubscribe": "yes"})
    assert "ann" in listed()
    assert "is not an email address" in marketer.get(PAGE, {"q": "a\0nn"}).text


def test_a_complaint_holds_over_an_unsubscribe_and_from_outside_the_audience(link, readers):
    one_click(link)
    assert shortcuts.unsubscribe("ann@example.com", "complained")
    assert "Subscribe again" not in Client().get(link).text
    User.objects.filter(username="bob").update(is_active=False)
    shortcuts.unsubscribe("bob@example.com", "complained")
    User.objects.filter(username="bob").update(is_active=True, email="bob@new.example")
    assert listed() == ["cat"]


def test_the_link_works_under_language_prefixes(campaign, sender, server, settings):
    approve(sender)
    urls = ModuleType("urls")
    urls.urlpatterns = i18n_patterns(path("recsim/", include("django_recsim.urls")))
    settings.ROOT_URLCONF, settings.LANGUAGE_CODE = urls, "en-us"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.locale.LocaleMiddleware"]
    with translation.override(None):
        tick()
        assert one_click(unsubscribe_url(server.mail_to("ann"))).status_code == 200


def test_the_link_is_on_the_sites_present_address_in_any_thread(
    campaign, sender, server, settings, configure
):
    approve(sender)
    configure(SITE_URL="https://zürich.example")
    settings.FORCE_SCRIPT_NAME = "/news"
    with override_script_prefix("/"):
        tick()
    url = unsubscribe_url(server.mail_to("ann"))
    assert url.startswith("https://xn--zrich-kva.example/news/recsim/unsubscribe/")
