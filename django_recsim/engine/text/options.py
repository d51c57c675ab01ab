"""The choices behind the text model: the `CONTENT` setting."""

from collections.abc import Collection, Set
from dataclasses import dataclass
from typing import Literal

WEIGHTINGS = ("presence", "count", "tfidf", "sublinear")


@dataclass(frozen=True)
class TextOptions:
    """Holds the `CONTENT` setting, and raises ValueError if an option is not valid."""

    drop_punctuation: bool = True
    stem: bool = True
    ngrams: int = 1
    weighting: Literal["presence", "count", "tfidf", "sublinear"] = "sublinear"
    stop_words: bool | Collection[str] = True
    min_df: int = 2
    max_df: float = 0.5
    reduction: Literal["svd", "pca"] | None = "svd"
    dimensions: int = 30
    reduced_share: float = 0.15
    distance: Literal["cosine", "euclidean"] = "cosine"
    embedding_share: float = 0.3

    def __post_init__(self) -> None:
        words = self.stop_words
        is_list = isinstance(words, list | tuple | Set) and all(isinstance(w, str) for w in words)
        rules = {
            "drop_punctuation": (isinstance(self.drop_punctuation, bool), "True or False"),
            "stem": (isinstance(self.stem, bool), "True or False"),
            "ngrams": (_is_whole(self.ngrams, 3), "the longest run of words: 1, 2 or 3"),
            "weighting": (self.weighting in WEIGHTINGS, f"one of {', '.join(WEIGHTINGS)}"),
            "stop_words": (isinstance(words, bool) or is_list, "True, False or a list of words"),
            "min_df": (_is_whole(self.min_df, 10**9), "a number of articles, 1 or more"),
            "max_df": (_is_share(self.max_df) and self.max_df > 0, "a share above 0, at most 1"),
            "reduction": (self.reduction in ("svd", "pca", None), "'svd', 'pca' or None"),
            "dimensions": (_is_whole(self.dimensions, 1000), "a whole number from 1 to 1000"),
            "reduced_share": (_is_share(self.reduced_share), "a share from 0 to 1"),
            "distance": (self.distance in ("cosine", "euclidean"), "'cosine' or 'euclidean'"),
            "embedding_share": (_is_share(self.embedding_share), "a share from 0 to 1"),
        }
        for name, (valid, expected) in rules.items():
            if not valid:
                raise ValueError(f"{name!r} must be {expected}, not {getattr(self, name)!r}")

    @property
    def has_idf(self) -> bool:
        """Return whether terms are weighed by TF-IDF, and not by plain presence or count."""
        return self.weighting in ("tfidf", "sublinear")

    def as_json(self) -> dict[str, object]:
        """Return the options in a form that JSON stores unchanged."""
        words = self.stop_words
        return {**vars(self), "stop_words": words if isinstance(words, bool) else sorted(words)}


def _is_whole(value: object, maximum: int) -> bool:
    return type(value) is int and 1 <= value <= maximum


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1
