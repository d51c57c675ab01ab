"""The cases, by interface."""

import html
import re
from contextlib import suppress
from functools import partial
from io import StringIO
from itertools import count

from django.conf import settings
from django.core.management import CommandError, call_command
from django.template import Context, Template
from django.test import RequestFactory

from benchmarks.interfaces.measuring import Case, NoAnswerError
from django_recsim import clock, conf, schedule, shortcuts, tasks
from django_recsim.campaigns import feed_keys
from django_recsim.campaigns.mail import tokens
from django_recsim.models import Campaign, State
from django_recsim.sources.refs import Ref

ENTRY = "recsim-item"
JSON = "application/json"
AMONG = 50


def every(site):
    for cases in (tags, python, script, reader_pages, api, admin, monitoring, commands, ticks):
        yield from cases(site)
    if site.campaign:
        yield from campaign(site)


def has(response, text=""):
    """Return whether a response has this text. A stream is read only that far."""
    if response.status_code not in (200, 201, 204):
        raise NoAnswerError(response.status_code)
    if response.streaming:
        return any(text.encode() in chunk for chunk in response.streaming_content)
    return text in response.text


def get(client, url, text, **options):
    return lambda: has(client.get(url, **options), text)


def name_of(story):
    return str(Ref.from_article(story))


def tags(site):
    def render(template, text):
        context = Context({"story": site.next_story(), "request": RequestFactory().get("/")})
        return text in template.render(context)

    strategies = ("similar", "also_read", "trending", "latest")
    own_list = "{% track_box items %}{% for x in items %}recsim-item{% endfor %}{% endtrack_box %}"
    for feature, source, text in [
        ("read_next", "{% read_next story %}", ENTRY),
        ("read_next, front page", "{% read_next %}", ENTRY),
        *(
            (f"read_next, {x}", f"{{% read_next story strategy='{x}' %}}", ENTRY)
            for x in strategies
        ),
        ("read_next, one section", "{% read_next story section='Section 3' %}", ENTRY),
        ("read_next, by attribute", "{% read_next story where='premium:false' %}", ENTRY),
        ("recommendations, track_box", "{% recommendations story as items %}" + own_list, ENTRY),
        ("track_read", "{% track_read story %}", "data-recsim-end"),
        ("privacy_control", "{% privacy_control %}", "recsim"),
    ]:
        yield Case("tag", feature, partial(render, Template("{% load recsim %}" + source), text))


def python(site):
    case = partial(Case, "Python")
    story, reader, guest = site.next_story, site.subscriber, site.guest
    recommend, feed = shortcuts.recommend, shortcuts.feed
    results, kinds = [story() for _ in range(AMONG)], (f"benchmark_{n}" for n in count())
    yield case("recommend", lambda: recommend(story()))
    yield case("recommend, personal", lambda: recommend(story(), reader=reader))
    yield case("recommend, personal front page", lambda: recommend(reader=reader))
    yield case(f"recommend, among {AMONG}", lambda: recommend(reader=reader, among=results))
    yield case("feed", lambda: feed(reader=reader).items)
    yield case(
        "feed, second page",
        lambda cursor: feed(reader=reader, cursor=cursor).items,
        lambda: (feed(reader=reader).next_cursor,),
    )
    yield case("suggest_links", lambda: shortcuts.suggest_links(story().body))
    yield case("record_read", lambda: shortcuts.record_read(guest, story()))
    yield case(
        "record_view",
        partial(shortcuts.record_view, guest),
        lambda: (recommend(story(), reader=guest).token,),
    )
    yield case("record_conversion", lambda: shortcuts.record_conversion(guest, next(kinds)))
    yield case("reading_history", lambda: shortcuts.reading_history(reader)["reads"])
    yield case("history_page", lambda: shortcuts.history_page(reader).object_list)
    yield case("forget_read", partial(shortcuts.forget_read, guest), partial(read_one, site))
    yield case("forget", lambda: shortcuts.forget(guest), partial(read_many, site))
    yield case(
        "unsubscribe, then resubscribe",
        lambda: shortcuts.unsubscribe(reader.email) and shortcuts.resubscribe(reader.email),
    )


def read_one(site):
    shortcuts.record_read(site.guest, story := site.next_story())
    return (name_of(story),)


def read_many(site):
    site.fill_history()
    return ()


def script(site):
    def open_page(client):
        """Return what the script would send from a story's page."""
        url = site.next_story().get_absolute_url()
        page = html.unescape(client.get(url).text)
        boxes = re.findall('data-recsim-box="(.*?)"', page)
        return ({"url": url, "page": re.search('recsim-end="(.*?)"', page)[1], "boxes": boxes},)

    def call(client, sent):
        return client.post("/recsim/view/", sent, JSON).json().get("receipt")

    def finish_page(client):
        [sent] = open_page(client)
        seen = [{"box": box, "number": number} for number, box in enumerate(sent["boxes"])]
        return (
            {"url": sent["url"], "receipt": call(client, sent), "finished": True, "seen": seen},
        )

    def view(client):
        return has(client.get(site.next_story().get_absolute_url()), ENTRY)

    site.fill_history()
    anonymous, guest = site.browser(), site.browser(site.guest)
    yield Case("page", "a story, with its boxes and its read", partial(view, anonymous))
    for feature, client in {"call": anonymous, "call, personal": guest}.items():
        yield Case("script", feature, partial(call, client), partial(open_page, client))
    yield Case(
        "script",
        "beacon",
        lambda sent: sent["receipt"] and has(guest.post("/recsim/beacon/", sent, JSON)),
        partial(finish_page, guest),
    )


def reader_pages(site):
    client, email = site.browser(site.subscriber), site.subscriber.email
    token = tokens.write(tokens.Addressee(email, str(site.subscriber.pk)))
    for feature, url, text in [
        ("privacy", "privacy/", 'value="erase"'),
        ("history", "privacy/reads/", 'name="remove"'),
        ("history's download", "privacy/history/", "first_read"),
        ("unsubscribe", f"unsubscribe/{token}/", email),
    ]:
        yield Case("page", feature, get(client, f"/recsim/{url}", text))


def api(site):
    client, reader, guest = site.browser(site.staff), site.subscriber.pk, str(site.guest.pk)
    kinds = (f"api_{n}" for n in count())

    def story():
        return name_of(site.next_story())

    def case(operation, text, data=dict, prepare=tuple, note=""):
        """`data` returns the query string of a GET or DELETE, and otherwise the body."""
        method, path = operation.split()

        def run(*arguments):
            where = "query_params" if method in ("GET", "DELETE") else "data"
            options = {where: data(*arguments)} | (
                {"content_type": JSON} if where == "data" else {}
            )
            return has(getattr(client, method.lower())(f"/recsim/api/{path}", **options), text)

        return Case("API", operation + note, run, prepare)

    def by_path():
        return {"article": site.next_story().get_absolute_url()}

    def of_reader():
        return {"reader": reader}

    yield case("GET recommendations/", "title", lambda: {"article": story()})
    yield case("GET recommendations/", "title", by_path, note=", by path")
    yield case("GET recommendations/", "title", of_reader, note=", personal")
    yield case(
        "GET recommendations/batch/", "title", lambda: {"article": [story() for _ in range(20)]}
    )
    yield case("GET feed/", "title", of_reader)
    yield case("POST reads/", "true", lambda: {"reader": guest, "article": story()})
    yield case(
        "POST views/",
        "true",
        lambda token: {"reader": guest, "token": token},
        lambda: (shortcuts.recommend(reader=site.guest).token,),
    )
    yield case("POST conversions/", "true", lambda: {"reader": guest, "kind": next(kinds)})
    yield case("GET history/", "first_read", of_reader)
    yield case("GET history/reads/", "title", of_reader)
    yield case(
        "DELETE history/reads/",
        '"erased": 1',
        lambda article: {"reader": guest, "article": article},
        partial(read_one, site),
    )
    yield case("DELETE history/", "erased", lambda: {"reader": guest}, partial(read_many, site))
    yield case("GET profiling/", "true", of_reader)
    yield case(f"PUT profiling/?reader={guest}", "erased", lambda: {"profiled": True})._replace(
        feature="PUT profiling/"
    )
    yield case("GET overview/", "reads")
    yield case("GET overview/trending/csv/", "title")
    yield case("GET campaigns/", "campaigns")
    yield case("GET schema/", "openapi")


def admin(site):
    client, story, email = site.browser(site.staff), site.story, site.subscriber.email
    ours, edit = "/admin/django_recsim", f"/admin/news/story/{story.pk}"
    panel = f"{edit}/recommendations/panel/?action="
    picker = "/admin/autocomplete/?app_label=django_recsim&model_name=rule&field_name=article"
    for feature, url, text in [
        ("overview", f"{ours}/overview/", "/change/"),
        ("overview and conversions, 90 days", f"{ours}/overview/?days=90", "/change/"),
        ("articles", f"{ours}/article/", "result_list"),
        ("articles, searched", f"{ours}/article/?q={story.title}", "result_list"),
        ("articles, common word", f"{ours}/article/?q=the", "result_list"),
        ("one article", f"{ours}/article/{site.article_id}/change/", story.title),
        ("map", f"{ours}/map/", "points/"),
        ("map's points", f"{ours}/map/points/", "Section 3"),
        ("map's search", f"{ours}/map/search/?q={story.title}", str(site.article_id)),
        ("map's closest", f"{ours}/map/closest/{site.article_id}/", '[["'),
        ("rules", f"{ours}/rule/", story.title),
        ("rule's form", f"{ours}/rule/{site.rule.pk}/change/", story.title),
        ("rule's search", f"{picker}&term={story.title}", story.title),
        ("experiments", f"{ours}/experiment/", "Benchmark"),
        ("experiment's form", f"{ours}/experiment/add/", "placement"),
        ("one experiment", f"{ours}/experiment/{site.experiment.pk}/change/", "Benchmark"),
        ("campaigns", f"{ours}/campaign/", "changelist"),
        ("readers", f"{ours}/member/", "@example.com"),
        ("readers, searched", f"{ours}/member/?q={email}", "result_list"),
        ("segments", f"{ours}/segment/", " of "),
        ("segment's form", f"{ours}/segment/add/", "Section 3"),
        ("privacy, searched", f"{ours}/privacyrequest/?q={email}", 'value="download"'),
        ("unsubscribes, searched", f"{ours}/unsubscribe/?q={email}", email),
        ("unsubscribes, a stranger", f"{ours}/unsubscribe/?q=x@example.org", "x@example.org"),
        ("story's edit page", f"{edit}/change/", "panel"),
        ("panel's frame", f"{panel}frame", "recsim"),
        ("panel's box", f"{panel}box", "news.story:"),
    ]:
        yield Case("admin", feature, get(client, url, text))

    def has_figures(story):
        response = client.get(f"/admin/news/story/{story.pk}/recommendations/panel/?action=figures")
        return has(response, "Reads") and "Unknown" not in response.text

    draft = {"title": story.title, "body": story.body, "section": story.section_id}
    criteria = {"sections": "Section 3", "min_articles": 2, "min_days": 1, "days": 30}
    yield Case("admin", "panel's figures", lambda: has_figures(site.next_story()))
    for feature, url, data, text in [
        ("panel's links", f"{panel}links", draft, "/story/"),
        ("segment's live count", f"{ours}/segment/count/", criteria, " of "),
    ]:
        post = partial(client.post, url, data)
        yield Case("admin", feature, lambda post=post, text=text: has(post(), text))


def campaign(site):
    client, pk = site.browser(site.staff), site.campaign.pk
    page, resource = f"/admin/django_recsim/campaign/{pk}", f"/recsim/api/campaigns/{pk}"
    for interface, feature, url, text in [
        ("admin", "campaign's page", f"{page}/change/", "download/"),
        ("admin", "campaign's form", f"{page}/options/", "Section 3"),
        ("admin", "campaign's download, first row", f"{page}/download/", "@example"),
        ("API", "GET campaigns/{id}/", f"{resource}/", "recipients"),
        ("API", "GET campaigns/{id}/files/csv/, first row", f"{resource}/files/csv/", "@example"),
        ("API", "GET campaigns/{id}/results/", f"{resource}/results/", "tables"),
        ("API", "GET campaigns/{id}/results/reads/csv/", f"{resource}/results/reads/csv/", ","),
    ]:
        yield Case(interface, feature, get(client, url, text))
    yield Case("API", "POST campaigns/{id}/sent/", lambda: has(client.post(f"{resource}/sent/")))

    key = feed_keys.make(site.campaign, site.staff, feed_keys.Scope.RECIPIENT)
    url, headers = (
        f"{resource}/articles/?reader={site.subscriber.pk}",
        {"Authorization": f"Bearer {key}"},
    )
    next_edition = site.campaign.next_edition
    site.campaign.change(next_edition=clock.now() + conf.DAY)  # Only a series answers this call.
    try:
        yield Case(
            "API", "GET campaigns/{id}/articles/", get(client, url, "title", headers=headers)
        )
    finally:
        site.campaign.change(next_edition=next_edition)


def monitoring(site):
    client, token = site.browser(), settings.RECSIM["MONITORING_TOKEN"]
    yield Case("monitor", "health", get(client, f"/recsim/health/?token={token}", "findings"))
    yield Case("monitor", "metrics", get(client, f"/recsim/metrics/?token={token}", "recsim_"))


def commands(site):
    def run(command, text):
        output = StringIO()
        with suppress(CommandError):  # No schedule runs here, so the status may be "stale".
            call_command(*command.split(), stdout=output, stderr=output)
        return text in output.getvalue()

    for command, text in [
        ("recsim_status", "ok"),
        ("recsim_status --json", "findings"),
        ("check", "System check identified"),
    ]:
        yield Case("command", command, partial(run, command, text))


def ticks(site):
    def run(task):
        return task.apply(throw=True).successful()

    def refuse_if_due(find_due):
        """Refuse a tick that would start long work, which `benchmarks.sizing` times."""
        if due := find_due():
            raise NoAnswerError(f"{due.name} is due")
        return ()

    for name, prepare in {
        "update": tuple,
        "rebuild": partial(refuse_if_due, schedule.next_due),
        "campaigns": partial(refuse_if_due, Campaign.objects.filter(state=State.WAITING).first),
        "mail": tuple,
    }.items():
        yield Case("task", f"{name}, idle", partial(run, getattr(tasks, name)), prepare)
