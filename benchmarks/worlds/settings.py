"""The example site without its own extensions, which the baseline does not have."""

from benchmarks.settings import *  # noqa: F403

RECSIM = {"SOURCES": ["example_site.news.recsim.StorySource"]}
