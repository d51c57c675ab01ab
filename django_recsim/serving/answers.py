"""The one path from a question to its recommendations."""

from functools import partial

from django_recsim.serving import offers, store
from django_recsim.serving.entries import Recommendation
from django_recsim.serving.picking import Picker
from django_recsim.serving.questions import STRATEGIES, Question
from django_recsim.sources.refs import Ref


def answer(question: Question, reader: int | None) -> list[Recommendation]:
    rank, kinds = STRATEGIES[question.strategy]
    scope, article = question.scope(), question.article
    history, read = store.history(reader, None if article is None else Ref.of(article).id)
    picker = Picker(
        article,
        question.limit,
        scope,
        {*question.exclude, *(read or ())},
        partial(store.read_among, reader) if reader and read is None else None,
    )
    picker.fill(offers.ranked(rank(store.snapshot(history.articles, kinds, scope), history)))
    if question.strategy == "blend":
        picker.fill(offers.latest_catalogued(scope))
        picker.fill(offers.latest_at_source())
    return picker.entries
