from django.apps import apps
from django.conf import settings
from django.db import models
from modelcluster.contrib.taggit import ClusterTaggableManager
from modelcluster.fields import ParentalKey
from taggit.models import TaggedItemBase
from wagtail import blocks
from wagtail.contrib.table_block.blocks import TableBlock
from wagtail.contrib.typed_table_block.blocks import TypedTableBlock
from wagtail.embeds.blocks import EmbedBlock
from wagtail.fields import RichTextField, StreamField
from wagtail.images.blocks import ImageBlock
from wagtail.search import index

from django_recsim.contrib.wagtail.blocks import ReadNextBlock

Page = apps.get_model(
    getattr(settings, "WAGTAIL_PAGE_MODEL", "wagtailcore.Page"), require_ready=False
)


class Card(blocks.StructBlock):
    heading = blocks.CharBlock()
    colour = blocks.ChoiceBlock(choices=[("crimson", "Crimson")])
    css_class = blocks.CharBlock(search_index=False)
    link = blocks.URLBlock()
    page = blocks.PageChooserBlock()
    points = blocks.ListBlock(blocks.TextBlock())
    more = blocks.StreamBlock([("quote", blocks.BlockQuoteBlock())])


class Body(blocks.StreamBlock):
    paragraph = blocks.RichTextBlock()
    html = blocks.RawHTMLBlock()
    card = Card()
    image = ImageBlock()
    video = EmbedBlock()
    table = TableBlock()
    typed_table = TypedTableBlock(
        [("text", blocks.CharBlock()), ("page", blocks.PageChooserBlock())]
    )
    read_next = ReadNextBlock()


class IndexPage(Page):
    body = StreamField(Body, blank=True)

    template = "wagtail_site/page.html"


class ArticleTag(TaggedItemBase):
    content_object = ParentalKey(
        "ArticlePage", on_delete=models.CASCADE, related_name="tagged_items"
    )


class ArticlePage(Page):
    standfirst = models.CharField(max_length=200, blank=True)
    credit = models.CharField(max_length=200, blank=True)
    body = StreamField(Body, blank=True)
    tags = ClusterTaggableManager(through=ArticleTag, blank=True)
    picture = models.ForeignKey(
        "wagtailimages.Image", models.SET_NULL, null=True, blank=True, related_name="+"
    )

    template = "wagtail_site/page.html"
    content_panels = [*Page.content_panels, "body", "tags"]
    search_fields = [*Page.search_fields, index.SearchField("standfirst")]


class Snippet(models.Model):
    title = models.CharField(max_length=100)


class TopicPage(Page):
    """An article as Wagtail's news template has it."""

    topic = models.ForeignKey(Snippet, models.PROTECT, related_name="+")
    author = models.ForeignKey(Snippet, models.PROTECT, related_name="+")
    publication_date = models.DateTimeField(null=True, blank=True)


class ReviewPage(ArticlePage):
    verdict = RichTextField(blank=True)

    template = "wagtail_site/page.html"
