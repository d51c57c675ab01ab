"""Says from what text similarity two articles count as being on one story.

`python -m benchmarks.text_quality` prints the figures behind these values.
"""

#: A stored text similarity is this much or more exactly if there is evidence of a shared story.
# No cut of the plain scores would do: theirs rises with the length of the texts, falls with the
# size of the site, and is another for each CONTENT option. So `evidence` decides for each pair, and
# moves its score to the right side of this value. The value is about what the default model gives
# a pair that has just enough evidence, so that default scores seldom have to move far.
RELATED = 0.25

#: Two articles are on one story if the cosine of their key terms is this much or more.
RELATED_KEY_TERMS = 0.15

#: Or if their embeddings' cosine is this share of the way from that of a typical pair to 1.
RELATED_EMBEDDINGS = 0.5

#: Boxes stay on their site unless told otherwise, so the score of another site's article is
#: multiplied by this. Such an article is related from `RELATED * OTHER_SITE`.
OTHER_SITE = 0.1
