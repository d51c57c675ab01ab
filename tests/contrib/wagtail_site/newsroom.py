"""What these tests do again and again."""

import io
import re
from datetime import timedelta

from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from django.utils.text import slugify
from wagtail.models import Collection, Locale, PageViewRestriction, Site

from django_recsim import schedule
from django_recsim.models import Read
from django_recsim.shortcuts import recommend
from django_recsim.sources.refs import Ref
from tests.contrib.wagtail_site.models import ArticlePage, IndexPage, Page

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
FERRY_DRAFT = "Harbour ferry crews extend their strike, as the union rejects the offer on pay."
FERRY_TITLES = [f"Ferry strike, day {day}" for day in range(1, 5)]


def new_project():
    """What Wagtail's migrations would make. Returns the home page."""
    Locale.objects.create(language_code="en")
    Collection.add_root(name="Root")
    page = index(Page.add_root(title="Root", slug="root"), "Home")
    Site.objects.create(hostname="localhost", root_page=page, is_default_site=True)
    return page


def index(parent, title, **fields):
    return publish(parent, title, model=IndexPage, **fields)


def publish(parent, title, *, model=ArticlePage, **fields):
    then = timezone.now() - timedelta(days=1)
    page = model(title=title, slug=slugify(title), first_published_at=then, **fields)
    return Page.objects.get(pk=parent.pk).add_child(instance=page)


def publish_ferry_stories(parent):
    """Returns four pages on the story of `FERRY_DRAFT`. Eight more are on other subjects."""
    for number in range(8):
        text = " ".join(f"herb{number}x{n}" for n in range(12))
        publish(parent, f"Recipe {number}", body=[("paragraph", text)])
    text = "The union of harbour ferry crews wants more pay. "
    return [
        publish(parent, title, body=[("paragraph", text + f"quay{n} deck{n} pier{n} hull{n}")])
        for n, title in enumerate(FERRY_TITLES)
    ]


def second_site(home, hostname="sport.example"):
    page = index(home.get_parent(), hostname)
    Site.objects.create(hostname=hostname, port=443, root_page=page)
    return page


def box(**options):
    return [{"type": "read_next", "value": options}]


def restrict(page, kind="password"):
    PageViewRestriction.objects.create(page=page, restriction_type=kind, password="secret")


def build():
    call_command("recsim_build", stdout=io.StringIO(), stderr=io.StringIO())


def update():
    schedule.update()


def visit(path, host="testserver"):
    return Client(headers={"User-Agent": BROWSER, "Host": host}).get(path)


def links(response):
    return sorted(re.findall(r'class="recsim-link" href="([^"]*)"', response.content.decode()))


def titles(*arguments, **options):
    return sorted(entry.title for entry in recommend(*arguments, limit=20, **options))


def reads(page):
    return Read.objects.filter(article=Ref.from_article(page).id).count()
