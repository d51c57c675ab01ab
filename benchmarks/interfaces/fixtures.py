"""The few accounts and rows that the cases need. They are removed again from a kept site."""

from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import cycle

from django.contrib.auth.models import User
from django.test import Client

from benchmarks.sizing.traffic import IPS, USER_AGENT
from django_recsim import shortcuts
from django_recsim.models import Article, Campaign, Experiment, Read, Rule, State
from django_recsim.sources.refs import Ref, key_id
from example_site.news.models import Profile, Story
from example_site.news.recsim import CONSENT_COOKIE

STORIES, LATEST_READS = 200, 20_000
SUBSCRIBERS_COMPARED = 20
GUEST_READS = 20


class Site:
    """Who and what the cases are about."""

    def __init__(self, stack):
        self._stack = stack
        self._ips = IPS.hosts()
        stories = most_read_stories()
        self._stories = cycle(stories)
        self.story = stories[0]
        self.article_id = Ref.from_article(self.story).id
        subscribers = User.objects.order_by("pk")[:SUBSCRIBERS_COMPARED]
        #: A keen reader from the simulated log. No case changes their history.
        self.subscriber = max(
            subscribers, key=lambda user: Read.objects.filter(reader=key_id(user.pk)).count()
        )
        #: The reader for the cases that write or erase.
        self.guest = self._add_user("guest")
        self.staff = self._add_user("staff", is_staff=True, is_superuser=True)
        Profile.objects.create(user=self.guest, consent="history")
        self.fill_history()
        self.rule = self._add(Rule, kind="boost", article_id=self.article_id)
        placement = f"benchmark-{self.staff.pk}"  # A run that was killed has left its experiment.
        self.experiment = self._add(Experiment, name="Benchmark", placement=placement)
        #: The newsletter for everyone that `benchmarks.sizing` has made and marked as sent.
        self.campaign = Campaign.objects.filter(state=State.READY, sent__gt=0).last()

    def next_story(self):
        """Return another story each time, so that no round finds its box in a cache."""
        return next(self._stories)

    def fill_history(self):
        for _ in range(GUEST_READS):
            shortcuts.record_read(self.guest, self.next_story())

    def browser(self, user=None):
        """Return a client on an IP address of its own. A user is signed in, and has consented."""
        client = Client(REMOTE_ADDR=str(next(self._ips)), headers={"User-Agent": USER_AGENT})
        if user:
            client.force_login(user)
            self._stack.callback(client.logout)
            client.cookies[CONSENT_COOKIE] = "history"
        return client

    def _add_user(self, name, **fields):
        # The subscribers were given their keys, so the database's sequence is behind.
        pk = User.objects.latest("pk").pk + 1
        return self._add(User, pk=pk, username=f"{name}{pk}", **fields)

    def _add(self, model, **fields):
        row = model.objects.create(**fields)
        self._stack.callback(row.delete)
        return row


def most_read_stories():
    latest = Read.objects.order_by("-last_at").values_list("article", flat=True)[:LATEST_READS]
    ids = [id_ for id_, _count in Counter(latest).most_common(STORIES)]
    keys = Article.objects.filter(id__in=ids).values_list("key", flat=True)
    return list(Story.objects.live().filter(pk__in=list(keys)))


@contextmanager
def added():
    with ExitStack() as stack:
        yield Site(stack)
