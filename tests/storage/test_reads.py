"""What it costs to store a read and to mark it as finished."""

import pytest
from django.test.utils import CaptureQueriesContext

from django_recsim.models import Depth, NewRead, Read
from django_recsim.storage import sql

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]

READ = NewRead(reader=1, article=2, at=100, last_at=200, depth=Depth.READ)


def test_storing_a_read_and_finishing_it_take_one_statement_each(time_machine):
    time_machine.move_to(READ.last_at, tick=False)  # A read that comes late is checked first.
    with CaptureQueriesContext(sql.connection()) as queries:
        Read.objects.record_one(READ)
        assert Read.objects.finish(1, 2, 300)
    assert len(queries) == 2


@pytest.mark.parametrize("box_view", [0, 7])
@pytest.mark.parametrize(("at", "last_at"), [(150, 200), (300, 300)])
def test_finishing_keeps_the_later_time_and_may_be_repeated(box_view, at, last_at):
    Read.objects.record_one(READ._replace(box_view=box_view))
    assert [Read.objects.finish(1, 2, at) for _ in range(2)] == [True, True]
    assert Read.objects.values_list("depth", "last_at").get() == (Depth.FINISHED, last_at)


def test_finishing_adds_no_read():
    assert not Read.objects.finish(1, 2, 300)
    assert not Read.objects.exists()
