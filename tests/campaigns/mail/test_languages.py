"""A mail and its unsubscribe page are in the reader's language, though a worker has no request."""

from types import ModuleType

import pytest
from django.conf.urls.i18n import i18n_patterns
from django.urls import include, path
from django.utils import translation

from tests.campaigns.mail.sending import approve, body, tick, unsubscribe_url
from tests.campaigns.marketing import newsletter
from tests.host.models import Story
from tests.newsroom import browser, build

pytestmark = pytest.mark.django_db


@pytest.fixture
def mail_about(server, sender, readers, settings):
    def mail_about(language, **site):
        """Return a mail whose article has this language, from a site with language prefixes."""
        Story.objects.update(language=language)
        build()
        newsletter(sender)
        approve(sender)
        urls = ModuleType("urls")
        urls.urlpatterns = i18n_patterns(path("recsim/", include("django_recsim.urls")))
        settings.ROOT_URLCONF = urls
        settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.locale.LocaleMiddleware"]
        for name, value in site.items():
            setattr(settings, name, value)
        tick()
        return server.mail_to("ann")

    with translation.override("ja"):  # Whatever was last active in the worker must not matter.
        yield mail_about


def test_a_mail_and_its_unsubscribe_page_have_the_articles_language(mail_about):
    mail = mail_about("ar")
    url = unsubscribe_url(mail)
    assert '<html lang="ar" dir="rtl">' in body(mail)
    assert 'dir="ltr"' in body(mail).partition('class="rule"')[2]  # Its headline is in English.
    assert f"إلغاء الاشتراك: {url}" in body(mail, "plain")
    page = browser().get(url, headers={"Accept-Language": "en"}).text
    assert '<html lang="ar" dir="rtl">' in page
    assert "هذه الرسائل إلى <bdi>ann@example.com</bdi>" in page


def test_a_mail_about_articles_with_no_language_has_the_sites(mail_about):
    mail = mail_about("", LANGUAGE_CODE="de")
    assert ">Abbestellen</a>" in body(mail)
    assert "Abbestellen" in browser().get(unsubscribe_url(mail)).text


def test_the_link_works_where_the_articles_language_has_no_prefix(mail_about):
    mail = mail_about("fr", LANGUAGES=[("en", "English")])
    assert ">Se désinscrire</a>" in body(mail)
    assert browser().get(unsubscribe_url(mail)).status_code == 200
