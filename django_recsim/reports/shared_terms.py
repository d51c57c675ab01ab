"""Finds the words that make two articles similar in the text model."""

import numpy as np
from django.db.models import Model

from django_recsim.models import ArtifactKind
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref
from django_recsim.storage import statements

MAX_TERMS = 6


def shared_terms(article: Model, others: list[int]) -> dict[int, list[str]]:
    """Return the words that the article shares with each of `others`, by falling weight."""
    article_id = Ref.from_article(article).id
    rows = statements.published(
        ([ArtifactKind.TEXT_HEAD, ArtifactKind.TEXT_VECTOR], [0, article_id, *others])
    )
    vectors = {
        item: data for (kind, item), data in rows.items() if kind == ArtifactKind.TEXT_VECTOR
    }
    if article_id not in vectors:
        return {}
    # Imported here, since every web worker imports the admin, and these load scipy.
    from django_recsim.building.text_rows import unpack_vectors
    from django_recsim.engine.text.head import Head
    from django_recsim.engine.text.options import TextOptions
    from django_recsim.engine.text.words import Lexicon

    head, source = Head.unpack(rows[ArtifactKind.TEXT_HEAD, 0]), configured.source_of(article)
    # The model keeps only digests of stems, so the article's own text has to supply the words.
    with hooks.in_own_language(source, article):
        document = hooks.document(source, article)
    lexicon = Lexicon(document.language.partition("-")[0], TextOptions(**head.options))
    for text, _weight in document.parts:
        lexicon.terms(text)
    words = lexicon.spellings()

    unpacked = unpack_vectors(list(vectors.values()), head)[0]
    products = unpacked.weights.multiply(unpacked.weights[list(vectors).index(article_id)]).tocsr()
    found = {}
    for id_, row in zip(vectors, products, strict=True):
        terms = unpacked.terms[row.indices[np.argsort(-row.data)]].tolist()
        found[id_] = [words[term] for term in terms if term in words][:MAX_TERMS]
    return found
