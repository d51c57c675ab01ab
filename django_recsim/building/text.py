"""Builds the text model, including the rows that let `text_updates` add articles to it."""

from django_recsim import conf
from django_recsim.building import catalogue, embeddings
from django_recsim.building.blocks import run_step
from django_recsim.building.leases import Lease
from django_recsim.building.text_cleaning import needs_new_sketch, save_sketches
from django_recsim.building.text_rows import site_numbers, term_rows, vector_rows
from django_recsim.building.text_steps import CleaningStep, NeighbourStep, ReadingStep
from django_recsim.engine.arrays import ints
from django_recsim.engine.text.boilerplate import Boilerplate
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.options import TextOptions
from django_recsim.engine.text.repeats import find_boilerplate
from django_recsim.engine.text.tokens import Tokens
from django_recsim.engine.text.vectors import fit
from django_recsim.engine.text.words import Bag, count_terms
from django_recsim.models import Article, ArtifactKind
from django_recsim.sources.refs import Ref


def build(lease: Lease) -> str:
    """Fit and publish the text model for every listed article, and return a summary."""
    options = conf.text_options()
    revision = catalogue.latest_revision()
    listed = Article.objects.filter(listed=True).values_list("source", "key", "site")
    sites = {Ref(source, key): site for source, key, site in listed}
    names = embeddings.names()
    texts = ReadingStep(sorted(sites), options).read_all(lease)
    refs = sorted(texts)
    articles = ints(ref.id for ref in refs)
    ids = articles.tolist()

    lease.progress("finding the text that the site repeats")
    boilerplate = lease.during(find_boilerplate, [texts[ref] for ref in refs])
    bags, misleading = lease.during(_count_own_terms, texts, boilerplate, options)
    to_clean = [ref for ref in refs if ref in misleading or ref.source in names]
    embedding_ids, sketches = CleaningStep(to_clean, options, names, boilerplate).clean_all(lease)
    save_sketches(lease, sketches, revision)

    lease.progress(f"fitting {len(refs):,} articles")
    vocabulary, vectors = lease.during(fit, [bags.pop(ref) for ref in refs], options)
    head = Head(
        options.as_json(),
        vocabulary.centre.tolist(),
        vocabulary.rare_weight,
        revision,
        names,
        vocabulary.small_languages,
        lease.write_aside(ArtifactKind.TEXT_BOILERPLATE, enumerate(boilerplate.pack())),
    )
    embedded = embeddings.load(lease, [embedding_ids.get(id_, 0) for id_ in ids]) if names else None
    numbers = site_numbers(sites[ref] for ref in refs)
    step = lease.during(NeighbourStep, articles, vectors, numbers, options, embedded)
    lease.progress("finding each article's nearest neighbours")
    lease.write_aside(ArtifactKind.TEXT, run_step(lease, step))
    space = step.space
    del step
    lease.write_aside(ArtifactKind.TEXT_VECTOR, vector_rows(ids, vectors, embedding_ids, head))
    lease.write_aside(ArtifactKind.TEXT_TERM, term_rows(vocabulary, space, articles))
    lease.write_aside(ArtifactKind.TEXT_HEAD, [(0, head.pack())])
    lease.publish()
    if options.embedding_share:  # Trying a share of 0 must not cost a site its vectors.
        embeddings.prune(lease, embedding_ids.values(), revision)
    lease.notes.update(
        revision=revision, articles=len(refs), options=head.options, embedding_names=names
    )
    return f"{len(refs):,} articles, {len(vocabulary.terms):,} terms"


def _count_own_terms(
    texts: dict[Ref, Tokens], boilerplate: Boilerplate, options: TextOptions
) -> tuple[dict[Ref, Bag], set[Ref]]:
    """Return each article's bag without boilerplate, and the articles that need a new sketch.

    It empties `texts` as it goes, to save memory.
    """
    bags, misleading = {}, set()
    while texts:
        ref, tokens = texts.popitem()
        is_boilerplate = boilerplate.find(tokens)
        bags[ref] = count_terms(tokens, options, is_boilerplate)
        if needs_new_sketch(is_boilerplate):
            misleading.add(ref)
    return bags, misleading
