import gc
import logging
import os
import time
from itertools import count

import pytest
from django.conf import settings as django_settings
from django.core.cache import cache
from django.db.models.signals import pre_save
from hypothesis import settings as hypothesis_settings
from threadpoolctl import threadpool_limits

from django_recsim import error_log
from django_recsim.models import catalogue
from django_recsim.serving import links, repeats
from django_recsim.storage import timeouts
from django_recsim.tracking import hashes, pending_views, proxies, start_time
from django_recsim.tracking.box_counts import box_counts
from django_recsim.tracking.retry_queue import retry_queue
from django_recsim.views import guards

# The workers of pytest-xdist already use every core.
threadpool_limits(1)
# With so many modules loaded, each garbage collection is slow.
gc.set_threshold(50_000)

hypothesis_settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None)
hypothesis_settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith("tests/live/"):
            item.add_marker(pytest.mark.live)
    # With RECSIM_TEST_ROUTER, our tables are on a second database.
    for item in items if len(django_settings.DATABASES) > 1 else ():
        if marker := item.get_closest_marker("django_db"):
            item.add_marker(
                pytest.mark.django_db(**marker.kwargs, databases="__all__"), append=False
            )


def pytest_runtest_setup(item):
    database = os.environ.get("RECSIM_TEST_DATABASE", "sqlite")
    if (marker := item.get_closest_marker("only_on")) and database not in marker.args:
        pytest.skip(f"needs RECSIM_TEST_DATABASE={marker.args[0]}")


@pytest.fixture(autouse=True)
def fresh_process():
    """Forget what a web process keeps in memory between requests."""
    timeouts._paused_until = 0
    error_log._last_logged.clear()
    guards._calls.clear()
    links._cached.clear()
    repeats._cached.clear()
    proxies._sampled.clear()
    pending_views._article_shapes.cache_clear()
    catalogue._sites_as_of.cache_clear()
    hashes._salt.cache_clear()
    start_time.note.cache_clear()
    cache.clear()
    yield
    retry_queue.finish(0)
    retry_queue.__init__()
    box_counts.finish()
    box_counts.__init__()


@pytest.fixture(autouse=True)
def logged_faults(caplog):
    """The product swallows its failures, so a test fails on any that it did not take."""
    taken = []

    def take():
        records = caplog.get_records("call")
        found = [r for r in records if r.name == "django_recsim" and r.levelno >= logging.ERROR]
        new = [record for record in found if record not in taken]
        taken.extend(new)
        return [record.getMessage() for record in new]

    yield take
    assert take() == []


@pytest.fixture(autouse=True)
def still_clock(time_machine):
    """Strengths and trends fade by the second, so a tie would depend on the machine's speed."""
    time_machine.move_to(time.time(), tick=False)


@pytest.fixture
def same_draws(still_clock, time_machine):
    """The time and the stories' keys seed which boxes explore, so make both the same every run."""
    time_machine.move_to(2_000_000_000, tick=False)
    keys = count(1_000_000)

    def give_key(instance, **_):
        instance.pk = instance.pk or next(keys)

    pre_save.connect(give_key, "host.Story")
    yield
    pre_save.disconnect(give_key, "host.Story")


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy test machine can overrun the limits that pages have."""
    monkeypatch.setattr(timeouts, "PAGE_MS", 10_000)
    monkeypatch.setattr(timeouts, "SQLITE_PAGE_MS", 5_000)


@pytest.fixture
def configure(settings):
    def change(**values):
        settings.RECSIM = {**settings.RECSIM, **values}

    return change


@pytest.fixture
def newsroom_source(configure):
    configure(SOURCES=["tests.host.recsim.NewsroomSource"])


@pytest.fixture(autouse=True)
def quick_fit(request, monkeypatch):
    """The full number of steps takes seconds, and the tests' small logs are learned far sooner."""
    if not request.node.get_closest_marker("full_fit"):
        monkeypatch.setattr("django_recsim.engine.blend.learning.MIN_STEPS", 60)
