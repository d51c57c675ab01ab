"""What a marketer does in the admin, for the tests of this folder."""

import re

from django.core.files.uploadedfile import SimpleUploadedFile

from django_recsim.campaigns import maintenance
from tests.newsroom import campaign_url, downloaded_rows, names, submit_options


def newsletter(marketer, **options):
    form_url = marketer.get("/admin/django_recsim/campaign/add/").url
    return submit_options(marketer, form_url, **options)


def feed_of(page, format_name="csv"):
    """The feed URL of a format. As the page says, a script puts its name in place of csv."""
    url = re.search(r'value="http://testserver([^"]+/csv/[^"]+)"', page.text)[1]
    return url.replace("/csv/", f"/{format_name}/")


def recipient_access(page):
    """The path and the key for fetching each recipient's articles."""
    url, key = re.findall(r'id="recsim-recipient-\w+" value="([^"]+)"', page.text)
    return url.removeprefix("http://testserver"), key


def make_due():
    """The schedule's work on campaigns alone."""
    maintenance.generate_due(lambda message: None)


def suppressing(name):
    return SimpleUploadedFile(f"{name}.csv", f"{name}@example.com".encode())


def downloaded_names(marketer, campaign=None):
    return names(downloaded_rows(marketer.get(campaign_url("download", campaign))))


def form_on(client, page):
    """Return a function that submits the form on `page`, however much later."""
    form, url = page.context["form"], page.wsgi_request.path
    shown = {field.name: field.value() for field in form if field.value() not in (None, "")}
    return lambda **changes: client.post(url, {**shown, **changes}, follow=True)


def open_options(client, campaign=None):
    return form_on(client, client.get(campaign_url("options", campaign), follow=True))


def press(client, act, campaign=None):
    """Press a button, and confirm it."""
    return client.post(campaign_url("act", campaign), {"act": act, "confirmed": "yes"}, follow=True)
