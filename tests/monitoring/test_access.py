"""Who may call the monitoring addresses, and that the site's own set-up doesn't get in the way."""

import base64

import pytest
from asgiref.sync import async_to_sync
from django.conf.urls.i18n import i18n_patterns
from django.http import HttpResponse
from django.test import AsyncClient
from django.urls import include, path

from django_recsim.checks import MIDDLEWARE
from django_recsim.models import PendingView, Read
from tests.monitors import BEARER, TOKEN, probe
from tests.newsroom import browser, reader

pytestmark = pytest.mark.django_db
every_address = pytest.mark.parametrize("address", ["health/", "health/strict/", "metrics/"])

urlpatterns = [
    path("health/", lambda request: HttpResponse("Our health section"), name="health"),
    *i18n_patterns(path("recsim/", include("django_recsim.urls"))),
]


def basic(password):
    return {"Authorization": f"Basic {base64.b64encode(b'anyone:' + password).decode()}"}


@every_address
@pytest.mark.parametrize("value", [None, "", [], ["", None], True])
def test_without_a_usable_setting_an_address_is_closed(
    client, configure, django_assert_num_queries, address, value
):
    configure(MONITORING_TOKEN=value)
    with django_assert_num_queries(0):
        response = client.get(f"/recsim/{address}?token=", headers={"Authorization": "Bearer "})
    assert (response.status_code, b"closed" in response.content) == (403, True)


@every_address
def test_a_missing_or_wrong_token_is_refused_without_a_query(
    client, django_assert_num_queries, address
):
    client.force_login(reader("boss", is_staff=True, is_superuser=True))
    for query, headers in [
        ("", {}),
        (f"?token={TOKEN[:-1]}", {}),
        ("?token=%F0%9F%A6%A6%FF", {}),
        ("", {"Authorization": f"Bearer {TOKEN}x"}),
        ("", {"Authorization": "Basic é!"}),
        ("", basic(b"\xff")),
        ("", basic(b"")),
    ]:
        with django_assert_num_queries(0):
            response = client.get(f"/recsim/{address}{query}", headers=headers)
        assert (response.status_code, "Basic" in response["WWW-Authenticate"]) == (401, True)


def test_any_listed_token_works_in_a_header_as_a_password_or_in_the_address(client, configure):
    configure(MONITORING_TOKEN=["another", TOKEN])
    for query, headers in [
        ("", BEARER),
        ("", {"Authorization": "bearer another"}),
        ("", basic(TOKEN.encode())),
        (f"?token={TOKEN}", basic(b"the password of a proxy")),
    ]:
        assert client.get(f"/recsim/health/{query}", headers=headers).status_code == 200
    assert client.head("/recsim/health/", headers=BEARER).status_code == 200
    assert client.post("/recsim/health/", headers=BEARER).status_code == 405


@pytest.mark.parametrize("is_async", [False, True])
def test_a_load_balancer_may_call_by_ip_address_and_without_tls(client, settings, is_async):
    settings.ALLOWED_HOSTS = ["example.com"]
    settings.SECURE_SSL_REDIRECT = True
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.security.SecurityMiddleware"]
    get = async_to_sync(AsyncClient().get) if is_async else client.get
    assert get("/recsim/health/", headers=BEARER).json()["database"] == "ok"
    assert get("/recsim/health/").status_code == 401
    assert get("/health/", headers=BEARER).status_code == 400


@pytest.mark.parametrize("ours", [[MIDDLEWARE], []])
def test_a_login_wall_lets_a_monitor_in_and_a_site_wide_cache_keeps_nothing(
    client, settings, configure, ours
):
    settings.MIDDLEWARE = [
        "django.middleware.cache.UpdateCacheMiddleware",
        *ours,
        *settings.MIDDLEWARE[1:],
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
        "django.middleware.cache.FetchFromCacheMiddleware",
    ]
    for address in ("/recsim/health/", "/recsim/metrics/"):
        configure(MONITORING_TOKEN=TOKEN)
        response = client.get(address, {"token": TOKEN})
        assert (response.status_code, "no-store" in response["Cache-Control"]) == (200, True)
        configure(MONITORING_TOKEN="replaced")
        assert client.get(address, {"token": TOKEN}).status_code == 401


def test_a_language_prefix_works_and_the_sites_own_health_page_is_left_alone(client, settings):
    settings.ROOT_URLCONF = __name__
    assert client.get("/de/recsim/health/", headers=BEARER).json()["database"] == "ok"
    assert client.get("/health/").content == b"Our health section"


@every_address
def test_a_probe_is_no_read_and_sets_no_cookie(stories, address):
    response = browser(consent="history").get(f"/recsim/{address}", headers=BEARER)
    assert (response.status_code, dict(response.cookies)) == (200, {})
    assert (Read.objects.count(), PendingView.objects.count()) == (6, 0)


def test_a_failing_probe_mails_no_admin(caplog):
    assert probe("health/strict/").status_code == 503
    assert [record.levelname for record in caplog.records] == ["WARNING"]
