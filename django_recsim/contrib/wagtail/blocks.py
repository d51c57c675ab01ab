"""The StreamField block with which editors place a box."""

from typing import Any

from django.conf import settings
from django.db.models import Model
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from wagtail import blocks

from django_recsim import error_log
from django_recsim.contrib.wagtail import homes, sections
from django_recsim.contrib.wagtail.compat import page_model
from django_recsim.extensions.recommending import strategy_choices
from django_recsim.sources import configured

MAX_ENTRIES = 20


class ReadNextBlock(blocks.StructBlock):  # type: ignore[misc]
    """A StreamField block with which editors place a box on a page.

    Args:
        placement: With the chosen strategy, this names the box for statistics, pins and
            experiments, as in "block-blend".
        box_template: The name of the box's template.
    """

    strategy = blocks.ChoiceBlock(
        label=pgettext_lazy("label of a box’s strategy", "Show"),
        choices=strategy_choices,
        default="blend",
        search_index=False,
    )
    limit = blocks.IntegerBlock(
        label=_("Number of articles"), default=5, min_value=1, max_value=MAX_ENTRIES
    )
    same_section = blocks.BooleanBlock(label=_("Only from this section"), required=False)

    # The block chooser's preview is not marked as one, and would count as a box that was seen.
    is_previewable = False

    class Meta:
        label = _("Read next")
        description = _("A box of recommended articles, which keeps itself up to date.")
        icon = "list-ul"
        template = "django_recsim/wagtail/block.html"
        box_template = "django_recsim/wagtail/box.html"
        placement = "block"

    def render(self, value: Any, context: Any = None) -> Any:
        """Render nothing without a request, as when a stream becomes a feed's or excerpt's text."""
        if context and context.get("request"):
            return super().render(value, context)
        if settings.DEBUG:
            error_log.logger.warning(
                "A ReadNextBlock got no request and is left out. In a page's template, "
                "write {% include_block page.body %} in place of {{ page.body }}."
            )
        return ""

    def get_context(self, value: Any, parent_context: Any = None) -> Any:
        context = super().get_context(value, parent_context)
        page = context.get("page")
        context["recsim"] = {
            **self._options(value),
            "article": page if _is_article(page) else None,
            "section": _section(page) if value["same_section"] else None,
            "template": self.meta.box_template,
        }
        return context

    def get_api_representation(self, value: Any, context: Any = None) -> Any:
        """Return the box's options. Its entries change by the minute, and may be personal."""
        return {**super().get_api_representation(value, context), **self._options(value)}

    def _options(self, value: Any) -> dict[str, Any]:
        """Return the tag's options, with defaults for the fields that a draft has left empty."""
        strategy, limit = (
            value[name] or self.child_blocks[name].get_default() for name in ("strategy", "limit")
        )
        # By strategy, or an experiment on one kind of box would take over all the others.
        placement = f"{self.meta.placement}-{strategy}"
        return {"strategy": strategy, "limit": limit, "placement": placement}


def _is_article(page: object) -> bool:
    """Return whether the page is an article. In its first preview it has no key, and is not."""
    return isinstance(page, Model) and page.pk is not None and _has_source(page)


def _has_source(page: object) -> bool:
    return any(isinstance(page, source.model) for source in configured.sources().values())


def _section(page: Any) -> str | None:
    """Return the page's section, or for an index page, that of the articles below it."""
    if _has_source(page):
        return configured.source_of(page).get_section(page)
    if not isinstance(page, page_model()):
        return None
    depths = (getattr(source, "section_depth", 0) for source in configured.sources().values())
    return sections.section_below(page, homes.current(), max(depths))
