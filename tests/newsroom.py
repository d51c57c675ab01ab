"""What the tests do again and again: publish, read, build, and look at the result."""

import csv
import html
import io
import random
import re
from datetime import timedelta

from django.contrib.auth.models import Permission, User
from django.core.management import call_command
from django.template import Context, Template
from django.test import Client
from django.utils import timezone

from django_recsim.models import Campaign, Rule
from django_recsim.shortcuts import recommend, record_read
from django_recsim.sources.refs import Ref
from tests.host.models import Story

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def ago(**span):
    return timezone.now() - timedelta(**span)


def publish(title, body="", *, days_ago=1, **fields):
    return Story.objects.create(title=title, body=body, published_at=ago(days=days_ago), **fields)


def prose(subject, seed=0, words=60):
    """Made-up words: half from the subject's own thirty, half from five hundred common ones."""
    chance = random.Random(f"{subject}{seed}")
    own = [f"{subject}{chance.randrange(30)}x" for _ in range(words // 2)]
    common = [f"common{chance.randrange(500)}x" for _ in range(words // 2)]
    return " ".join(chance.sample(own + common, len(own + common)))


def publish_many(count, subjects=10, days_ago=2):
    return [
        publish(f"Story{n}", prose(f"subject{n % subjects}y", n), days_ago=days_ago + n / 1000)
        for n in range(count)
    ]


def reader(name, **fields):
    return User.objects.create_user(name, f"{name}@example.com", "secret", **fields)


def staff(name, *codenames):
    user = reader(name, is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return user


def browser(user=None, consent=None, address="203.0.113.1"):
    client = Client(headers={"User-Agent": BROWSER}, REMOTE_ADDR=address)
    if user:
        client.force_login(user)
    if consent:
        client.cookies["consent"] = consent
    return client


def request_from(client):
    """A request as a view of the host's gets it from this browser, for a page that is no story."""
    return client.post("/no-story/").wsgi_request


def crowd_reads(*stories, readers=3, name="crowd", **when):
    for number in range(readers):
        for story in stories:
            record_read(f"{name}{number}", story, at=ago(**when))


def run(command, *arguments):
    out = io.StringIO()
    call_command(command, *map(str, arguments), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def build(*more_jobs):
    """Run the jobs that boxes come from, and any others that are named. Returns their output."""
    return run("recsim_build", "update", "rollups", "text", "cosine", *more_jobs)


def build_everything():
    return run("recsim_build")


def boxed(*arguments, **options):
    return [entry.article for entry in recommend(*arguments, **options)]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def targets(*arguments):
    return rows_of(run("recsim_targets", *arguments))


def fans(story, *names, **fields):
    users = [reader(name, **fields) for name in names]
    for user in users:
        record_read(user, story)
    return users


def names(rows):
    return [row["email"].partition("@")[0] for row in rows]


def latest_campaign():
    return Campaign.objects.latest("pk")


def start_campaign(client, url, action, selected, select_across=0):
    """Choose an admin action. Returns the address of the options form."""
    chosen = {"action": action, "_selected_action": selected, "select_across": select_across}
    return client.post(url, {**chosen, "index": 0}).url


def submit_options(client, form_url, **changes):
    """Send the form as it is shown, but for `changes`. Follows to the campaign's page."""
    form = client.get(form_url).context["form"]
    shown = {field.name: field.value() for field in form if field.value() not in (None, "")}
    return client.post(form_url, {"name": "Test", **shown, **changes}, follow=True)


def campaign_url(step, campaign=None):
    return f"/admin/django_recsim/campaign/{(campaign or latest_campaign()).pk}/{step}/"


def download(client, url, action, selected, select_across=0, **options):
    submit_options(client, start_campaign(client, url, action, selected, select_across), **options)
    return client.get(campaign_url("download"))


def downloaded_rows(response):
    return rows_of(b"".join(response.streaming_content).decode("utf-8-sig"))


def page_text(response):
    markup = response.content.decode().partition('id="content"')[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def script_payload(response):
    """What the script on this page sends when it loads."""
    page = response.content.decode()
    return {
        "url": response.wsgi_request.build_absolute_uri(),
        "page": next(iter(re.findall(r'data-recsim-end="([^"]+)"', page)), None),
        "boxes": re.findall(r'data-recsim-box="([^"]+)"', page),
    }


def call(client, endpoint, payload, **headers):
    return client.post(f"/recsim/{endpoint}/", payload, "application/json", headers=headers)


def render(text, **context):
    return Template("{% load recsim %}" + text).render(Context(context))


def headlines(markup):
    return re.findall(r'class="recsim-link"[^>]*>([^<]*)<', markup)


def simulated_log(start, visits, *, articles=48, sections=6, seed=0):
    """Rows of (reader, article, time), over six hours. A visit keeps to one section.

    An article's section is its number modulo `sections`. Readers come back, so they have histories.
    """
    chance, rows = random.Random(seed), []
    for _ in range(visits):
        who, at = f"r{chance.randrange(visits // 2)}", start + chance.randrange(6 * 3600)
        options = range(chance.randrange(sections), articles, sections)
        for article in chance.sample(options, 3):
            rows.append((who, article, at := at + chance.randint(5, 200)))
    return sorted(rows, key=lambda row: row[2])


def write_log(path, rows):
    path.write_text(
        "\n".join(",".join(map(str, row)) for row in [("reader", "article", "time"), *rows])
    )
    return path


def scores_in(printed, title):
    """Return each method's figures in the table of `recsim_evaluate` whose title starts so."""
    [table] = [each for each in printed.split("\n\n") if each.startswith(title)]
    rows = re.findall(r"^([^\d\n]+?)((?: +\d\.\d{3})+)", table, re.MULTILINE)
    return {name: tuple(map(float, figures.split())) for name, figures in rows}


def id_of(article):
    return Ref.from_article(article).id


def rule(kind, article=None, **fields):
    fields = {"article": article, **fields}
    ids = {f"{k}_id": v and id_of(v) for k, v in fields.items() if k.endswith("article")}
    others = {k: v for k, v in fields.items() if not k.endswith("article")}
    return Rule.objects.create(kind=kind, **ids, **others)


def open_page(client, payload):
    """Make the script's first call. Returns its answer, and the start of a beacon."""
    answer = call(client, "view", payload).json()
    return answer, {"url": payload["url"], "receipt": answer["receipt"]}


def see_box(client, payload, click=None, finish=False):
    """What the script does on a page with one box. Returns the headlines that were swapped in."""
    answer, beacon = open_page(client, payload)
    clicked = click.get_absolute_url() if click else ""
    seen = {"box": answer["tokens"][0] or payload["boxes"][0], "number": 0, "clicked": clicked}
    call(client, "beacon", {**beacon, "seen": [seen]})
    if finish:
        _answer, beacon = open_page(client, {"url": f"http://testserver{clicked}"})
        call(client, "beacon", {**beacon, "finished": True})
    return answer["boxes"][0] and headlines(answer["boxes"][0])


def follow_link(client, url, **headers):
    """A person opens a link from a mail, and moves the pointer."""
    payload = script_payload(client.get(url, headers=headers))
    receipt = call(client, "view", payload, **headers).json().get("receipt")
    call(client, "beacon", {"url": payload["url"], "receipt": receipt, "present": True}, **headers)


def cached_page(story):
    """What the script sends from a page that a CDN has kept."""
    return script_payload(browser(consent="none").get(story.get_absolute_url()))


def api(client, method, path, body=None, **query):
    data = {} if body is None else {"data": body, "content_type": "application/json"}
    return getattr(client, method)(f"/recsim/api/{path}/", query_params=query, **data)
