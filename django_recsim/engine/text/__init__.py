"""Computes text similarity: `words`, then `vectors`, `space` and `nearest`, as `options` say.

`labels`, `repeats` and `boilerplate` take out what says nothing of an article's subject.
`evidence` decides from `key_terms` which pairs are on one story, by the cuts in `relatedness`.
`embeddings` adds the host's own vectors. `copies` finds the same story twice, with no model.
"""
