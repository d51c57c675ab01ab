"""Names the features that each set of a site's weights is fitted on."""

from django_recsim.engine.blend import clicks, features, newsletter
from django_recsim.engine.blend.weights import Surface, Target


def feature_names(target: Target) -> list[str]:
    """Return the names of a target's features, in the order of their columns."""
    if target.surface == Surface.NEWSLETTER:
        return newsletter.feature_names()
    names = features.feature_names(target.surface)
    return clicks.FEATURE_NAMES + names if target.clicks else names
