"""The full item-cosine build."""

from django_recsim import clock, conf
from django_recsim.building.leases import Lease
from django_recsim.engine.cosine import cosine_neighbours
from django_recsim.engine.reads import Reads
from django_recsim.models import Read, RowKind


def build(lease: Lease) -> str:
    window = Read.objects.active_since(clock.now() - conf.window_seconds())
    reads = Reads.of(*window.filter(from_box=0).scan("reader", "article", "last_at")[1:])
    lease.progress(f"comparing {len(reads):,} reads")
    rows = ((article, near.pack()) for article, near in cosine_neighbours(reads))
    written = lease.write_aside(RowKind.COSINE, rows)
    lease.publish()
    return f"{len(reads):,} reads link {written:,} articles"
