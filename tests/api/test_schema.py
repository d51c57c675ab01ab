import pytest
from django.test import Client
from rest_framework.schemas.openapi import SchemaGenerator

from django_recsim.api import urls
from django_recsim.api.fields import LazyChoiceField, Serializer
from tests.newsroom import api

pytestmark = pytest.mark.django_db


def test_the_schema_has_every_operation_under_its_published_id():
    schema = api(Client(), "get", "schema").json()
    assert schema["servers"] == [{"url": "/recsim/api"}]
    assert {
        f"{method} {path}": operation["operationId"]
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    } == {
        "get /recommendations/": "recommend",
        "get /recommendations/batch/": "recommendForEach",
        "get /feed/": "feed",
        "post /reads/": "recordRead",
        "post /views/": "recordView",
        "post /conversions/": "recordConversion",
        "get /history/": "getHistory",
        "delete /history/": "eraseHistory",
        "get /history/reads/": "listReads",
        "delete /history/reads/": "eraseRead",
        "get /profiling/": "getProfiling",
        "put /profiling/": "setProfiling",
        "get /overview/": "getOverview",
        "get /overview/{table}/csv/": "downloadOverviewTable",
        "get /campaigns/": "listCampaigns",
        "get /campaigns/{id}/": "getCampaign",
        "get /campaigns/{id}/files/{format_name}/": "downloadCampaign",
        "post /campaigns/{id}/sent/": "markCampaignSent",
        "get /campaigns/{id}/results/": "getCampaignResults",
        "get /campaigns/{id}/results/{table}/csv/": "downloadCampaignResults",
        "get /campaigns/{id}/articles/": "getRecipientArticles",
    }


def test_the_hosts_own_schema_leaves_our_operations_out():
    assert api(Client(), "get", "schema").status_code == 200
    assert SchemaGenerator(patterns=urls.urlpatterns).get_schema(public=True)["paths"] == {}


def test_choices_are_read_again_for_each_request():
    names = ["blend"]

    class Query(Serializer):
        strategy = LazyChoiceField(lambda: names)

    assert not Query(data={"strategy": "by_author"}).is_valid()
    names.append("by_author")
    assert Query(data={"strategy": "by_author"}).is_valid()
