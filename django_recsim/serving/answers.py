"""The one path from a question to its recommendations."""

from functools import partial

from django_recsim.engine import strategies
from django_recsim.engine.blend.ranker import rank
from django_recsim.serving import offers, store
from django_recsim.serving.entries import Recommendation
from django_recsim.serving.offers import Offer
from django_recsim.serving.picking import Picker
from django_recsim.serving.questions import STRATEGIES, Question
from django_recsim.sources.refs import Ref

_ONE_SIGNAL = {
    "similar": strategies.similar,
    "also_read": strategies.also_read,
    "trending": strategies.trending,
}


def answer(question: Question, reader: int | None) -> list[Recommendation]:
    scope, article = question.scope(), question.article
    on_page = None if article is None else Offer(Ref.of(article).id, article=article)
    history, read = store.history(reader, on_page.id if on_page else None)
    snapshot = store.snapshot(history.articles, STRATEGIES[question.strategy], scope)
    picker = Picker(
        on_page,
        question.limit,
        scope,
        {*question.exclude, *(read or ())},
        partial(store.read_among, reader) if reader and read is None else None,
    )
    if question.strategy == "blend":
        ranked = offers.ranked(rank(snapshot, history, question.limit, question.exclude))
        picker.fill_with_variety(ranked, offers.latest_catalogued(scope), offers.latest_at_source())
    else:
        picker.fill(offers.ranked(_ONE_SIGNAL[question.strategy](snapshot, history)))
    return picker.entries
