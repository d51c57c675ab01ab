"""The hash behind the headline index."""

from django_recsim.engine.signatures import buckets_of


def test_the_hash_is_the_one_that_stored_indexes_were_made_with():
    assert buckets_of(["ab", "雪"]) == [87, 176, 335, 361, 580, 678, 859, 864, 990, 1002]
