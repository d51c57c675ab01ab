"""Says from what text similarity two articles count as being on one story.

`python -m benchmarks.text_quality` prints the figures behind these values.
"""

#: A stored text similarity is this much or more exactly if there is evidence of a shared story.
#: No cut of the plain scores would do, since they vary with the length of the texts, the size of
#: the site and the CONTENT options. So `evidence` decides for each pair by the two cuts below, and
#: moves its score to the right side of this value. The value is about what the default model gives
#: a pair with just enough evidence, so that default scores seldom have to move far.
RELATED = 0.25

#: Two articles are on one story if the cosine of their key terms is this much or more. Lee's raters
#: gave the pairs above it 0.82 on average, on a scale from 0.2 to 1, and none less than 0.58. Of
#: BBC pairs above it, 39 in 40 share a topic, and 9 in 10 half articles reach their other half.
#: News just below it is often only of one kind, such as two fires, or in one field.
RELATED_KEY_TERMS = 0.15

#: They are also on one story if the cosine of their embeddings is this share of the way from that
#: of a typical pair to 1. With MiniLM, Lee's pairs are rated as highly from 0.3, and headlines of
#: one story in other words reach 0.4 and more. Pairs that are only of one kind, such as two
#: obituaries, are many below that and fewer up to 0.5.
RELATED_EMBEDDINGS = 0.4

#: Boxes stay on their site unless told otherwise, so the score of another site's article is
#: multiplied by this. Such an article is related from `RELATED * OTHER_SITE`.
OTHER_SITE = 0.1
