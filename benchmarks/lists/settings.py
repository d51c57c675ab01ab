"""The example site, with attributes on every story, and a page for any template."""

from benchmarks.settings import *  # noqa: F403

RECSIM = {"SOURCES": ["benchmarks.lists.site.AttributedSource"]}
ROOT_URLCONF = "benchmarks.lists.site"
