"""Registers our pages with an admin site."""

from typing import Any

from django.contrib import admin

from django_recsim import models
from django_recsim.admin.article_map import MapAdmin
from django_recsim.admin.articles import ArticleAdmin
from django_recsim.admin.campaigns.pages import CampaignAdmin
from django_recsim.admin.experiments import ExperimentAdmin
from django_recsim.admin.members import MemberAdmin
from django_recsim.admin.overview import OverviewAdmin
from django_recsim.admin.privacy import PrivacyAdmin
from django_recsim.admin.rules import RuleAdmin
from django_recsim.admin.segments import SegmentAdmin
from django_recsim.admin.unsubscribes import UnsubscribeAdmin

_PAGES: dict[Any, Any] = {
    models.Article: ArticleAdmin,
    models.Campaign: CampaignAdmin,
    models.Experiment: ExperimentAdmin,
    models.Map: MapAdmin,
    models.Member: MemberAdmin,
    models.Overview: OverviewAdmin,
    models.PrivacyRequest: PrivacyAdmin,
    models.Rule: RuleAdmin,
    models.Segment: SegmentAdmin,
    models.Unsubscribe: UnsubscribeAdmin,
}


def register(site: admin.AdminSite) -> None:
    """Add our pages to an admin site, unless it has them."""
    for model, pages in _PAGES.items():
        if not site.is_registered(model):
            site.register(model, pages)
