"""Fits the blend to the site's own reads and clicks, and publishes what beats the one in use."""

import secrets

from django_recsim.building.leases import Lease
from django_recsim.building.timeline import site_timeline
from django_recsim.engine import formats
from django_recsim.engine.blend.targets import feature_names
from django_recsim.engine.blend.weights import NOTHING_LEARNED
from django_recsim.engine.replay.training import MIN_EXAMPLES, train
from django_recsim.models import Artifact, ArtifactKind


def build(lease: Lease) -> str:
    """Run the fit, and return a summary of what it did."""
    timeline = site_timeline(with_unread=True, keep_alive=lease.keep)
    lease.progress(f"replaying {len(timeline.reads):,} reads")
    stored = Artifact.objects.read(lease.generation, ArtifactKind.WEIGHTS, [0])
    current = formats.read_weights(stored[0]) if stored else NOTHING_LEARNED
    learned, summary = train(timeline, current, lease.keep)
    if (packed := learned.pack(feature_names)) != current.pack(feature_names):
        lease.write_aside(ArtifactKind.WEIGHTS, [(0, packed)])
        lease.write_aside(ArtifactKind.WEIGHTS_VERSION, [(0, secrets.token_bytes(8))])
        lease.publish()
    return (
        "; ".join(summary)
        or f"too few reads to learn from: a surface takes {MIN_EXAMPLES} examples"
    )
