"""What a marketer does with segments, and readers to put in them."""

from django_recsim.models import Segment
from django_recsim.shortcuts import record_read
from tests.newsroom import ago, names, page_text, publish, reader, targets

SEGMENTS = "/admin/django_recsim/segment/"


def reads(name, *days_ago, **story):
    """Add a member who read a story of their own at each of these times."""
    user = reader(name)
    for days in days_ago:
        record_read(user, publish("Read", days_ago=200, **story), at=ago(days=days))
    return user


def add_segment(client, name, **criteria):
    response = client.post(f"{SEGMENTS}add/", {"name": name, **criteria})
    assert response.status_code == 302, page_text(response)
    return Segment.objects.latest("pk")


def segment_url(segment, step="change"):
    return f"{SEGMENTS}{segment.pk}/{step}/"


def listed(*options):
    """Return who is on a list that only these options narrow down."""
    offer = publish("Offer")
    return sorted(names(targets("--article", offer.pk, "--include-zero", *options)))


def members_of(name):
    return listed("--segment", name)
