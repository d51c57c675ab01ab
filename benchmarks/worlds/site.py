"""Runs the real product for a population, with whichever django-recsim is first on the path."""

from datetime import UTC, datetime, timedelta
from io import StringIO

from django.core.management import call_command

from benchmarks.worlds.parameters import BOX_SIZE, DAY, HOUR, SECTIONS
from django_recsim import shortcuts
from example_site.news.models import Section, Story

START = datetime(2026, 3, 2, tzinfo=UTC)
JOB_SECONDS = HOUR // 2


class Site:
    """The example site. `show_box` is the function that suits this version of the package."""

    def __init__(self, population, clock, show_box):
        self._population, self._clock, self._show_box = population, clock, show_box
        self._sections = [Section.objects.create(name=f"Section {n}") for n in range(SECTIONS)]
        self._stories = []
        self._next_jobs = 0

    def move_to(self, at):
        """Move the clock forward, and publish the articles and run the jobs that are due."""
        while self._next_jobs <= at:
            self._publish_until(self._next_jobs)
            call_command("recsim_build", "--due", stdout=StringIO(), skip_checks=True)
            self._next_jobs += JOB_SECONDS
        self._publish_until(at)

    def record_read(self, step, article, *, finished):
        story = self._stories[article]
        shortcuts.record_read(self._key(step), story, finished=finished, from_box=step.clicks > 0)

    def show_box(self, step, choose):
        """Show a box, and return the article in the slot that `choose(articles)` picks, or None."""

        def choose_story(stories):
            assert len(stories) == BOX_SIZE, "The box is not full, so the product has failed."
            slot = choose([story.pk - 1 for story in stories])
            return None if slot is None else stories[slot]

        # The script also leaves out the article that the reader came from.
        exclude = [] if step.came_from is None else [self._stories[step.came_from]]
        is_known = self._population.is_known[step.reader]
        page = self._stories[step.page]
        clicked = self._show_box(page, self._key(step), is_known, exclude, choose_story)
        return None if clicked is None else clicked.pk - 1

    def _key(self, step):
        """Return the key for a reader's reads. Like the daily hash, a stranger's lasts a day."""
        if self._population.is_known[step.reader]:
            return f"reader-{step.reader}"
        return f"stranger-{step.reader}-{step.at // DAY}"

    def _publish_until(self, at):
        """Publish each article that is due at its own time, and leave the clock at `at`."""
        articles = self._population.articles
        for article in range(len(self._stories), articles.published.searchsorted(at, "right")):
            moment = START + timedelta(seconds=int(articles.published[article]))
            self._clock.move_to(moment)
            title, body = articles.texts[article]
            section = self._sections[articles.section[article]]
            story = Story.objects.create(
                pk=article + 1, title=title, body=body, section=section, published_at=moment
            )
            self._stories.append(story)
        self._clock.move_to(START + timedelta(seconds=at))


def show_unreported_box(page, key, is_known, exclude, choose):
    """Show a box of the baseline, which learns nothing from box views. Return the clicked story."""
    items = shortcuts.recommend(page, reader=key if is_known else None, exclude=exclude)
    return choose([item.article for item in items])
