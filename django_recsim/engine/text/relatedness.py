"""Says from what text similarity two articles count as being on one subject."""

#: A stored text similarity of this much or more is evidence of a shared subject.
RELATED = 0.15
