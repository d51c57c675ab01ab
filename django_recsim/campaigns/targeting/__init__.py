"""Decides which readers get which articles.

`scoring` gathers the `candidates`, applies the reader `filters` and `segments`, and computes
strengths. `lists` then ranks, applies the `cutoff` and adds `fillers`. The package loads scipy, so
import it only when a list is about to be generated.
"""
