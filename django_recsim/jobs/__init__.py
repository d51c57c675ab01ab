"""The scheduled jobs, one in each file.

Web workers import this package for the health checks. So a job imports scipy, scikit-learn and
nltk, and the modules that need them, only when it runs.
"""

from django_recsim.jobs.article_map import MapJob
from django_recsim.jobs.base import ScheduledJob
from django_recsim.jobs.blend import BlendJob
from django_recsim.jobs.cosine import CosineJob
from django_recsim.jobs.results import ResultsJob
from django_recsim.jobs.retention import RetentionJob
from django_recsim.jobs.rollups import RollupsJob
from django_recsim.jobs.segments import SegmentsJob
from django_recsim.jobs.text import TextJob
from django_recsim.jobs.update import UpdateJob

#: Every job by name, in the order in which they run. Each comes after those that it depends on.
JOBS: dict[str, ScheduledJob] = {
    job.name: job
    for job in (
        UpdateJob(),
        RollupsJob(),
        TextJob(),
        CosineJob(),
        MapJob(),
        ResultsJob(),
        RetentionJob(),
        SegmentsJob(),
        BlendJob(),
    )
}
