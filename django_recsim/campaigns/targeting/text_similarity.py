"""Text similarity, which stands in for the cosine of an article with too few readers.

The text model is fitted on the spot, so an article counts from the moment it is published.
"""

from collections.abc import Sequence

import numpy as np

from django_recsim import conf
from django_recsim.building.leases import Lease
from django_recsim.building.text_rows import read_boilerplate
from django_recsim.building.text_steps import read_texts
from django_recsim.campaigns.articles import all_visible
from django_recsim.engine.arrays import Ints, ints
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.text.boilerplate import Boilerplate
from django_recsim.engine.text.evidence import EvidenceSpace
from django_recsim.engine.text.head import Head
from django_recsim.engine.text.repeats import find_boilerplate
from django_recsim.engine.text.tokens import Tokens
from django_recsim.engine.text.vectors import fit
from django_recsim.engine.text.words import TermCounter, count_terms
from django_recsim.models import Artifact, ArtifactKind
from django_recsim.sources.refs import Ref
from django_recsim.storage.statements import readable_generation

# These bound the work on any size of site. The most read articles hold most of the histories.
MAX_TARGETED = 1_000
MAX_COMPARED = 2_000
BLOCK_SIZE = 500


def find_neighbours(lease: Lease, cold: Sequence[Ref], most_read: Ints) -> dict[int, Neighbours]:
    """Return each `cold` article's most similar ones among `most_read`, if it has any."""
    if not len(most_read):
        return {}
    known = {ref.id: ref for ref in all_visible()}
    read = [known[id_] for id_ in most_read.tolist() if id_ in known][:MAX_COMPARED]
    targeted = set(cold[-MAX_TARGETED:])
    options = conf.text_options()
    loaded = read_texts(lease, sorted({*targeted, *read}), TermCounter(options))
    texts = {ref: tokens for ref, _, tokens in loaded}
    refs = sorted(texts)
    if len(refs) < 2:
        return {}
    ids = ints(ref.id for ref in refs)
    boilerplate = _boilerplate([texts[ref] for ref in refs])
    bags = [count_terms(texts[ref], options, boilerplate.find(texts[ref])) for ref in refs]
    vectors = fit(bags, options)[1]
    space = EvidenceSpace(vectors, np.zeros_like(ids), options)
    rows = ints(row for row, ref in enumerate(refs) if ref in targeted)
    is_read = np.isin(ids, most_read)
    found = {}
    for start in range(0, len(rows), BLOCK_SIZE):
        block = rows[start : start + BLOCK_SIZE]
        # Among few texts, topics can tie two that have not a word in common.
        share_words = (vectors.weights[block] @ vectors.weights.T).toarray() > 0
        for id_, scores in zip(ids[block].tolist(), space.scores(block) * share_words, strict=True):
            neighbours = Neighbours.best(ids, scores * is_read)
            if len(neighbours.articles):
                found[id_] = neighbours
    return found


def _boilerplate(texts: list[Tokens]) -> Boilerplate:
    """Return what these texts repeat, with what the last build found in the whole archive."""
    found = find_boilerplate(texts)
    generation = readable_generation("text")
    if not (stored := Artifact.objects.read(generation, ArtifactKind.TEXT_HEAD, [0])):
        return found
    known = read_boilerplate(generation, Head.unpack(stored[0]))
    return Boilerplate(np.union1d(found.ids, known.ids))
