"""What we know about particular languages, by their ISO 639 codes."""

from collections.abc import Callable

from django_recsim.engine.text import snowball

SNOWBALL = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nb": "norwegian",
    "nl": "dutch",
    "nn": "norwegian",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
}

# Letters that a language's writers type in more than one way, each with its usual form.
_STRESS_MARK, _DOT_ABOVE = "\u0301", "\u0307"  # The dot is what folding leaves of a capital İ.
_USUAL_LETTERS = {
    "az": {_DOT_ABOVE: ""},
    "fa": {"\u064a": "\u06cc", "\u0643": "\u06a9"},  # An Arabic keyboard's yeh and kaf
    "hu": {"õ": "ő", "û": "ű"},
    "ro": {"ş": "ș", "ţ": "ț"},
    "ru": {"ё": "\u0435", _STRESS_MARK: ""},
    "tr": {_DOT_ABOVE: ""},
    "uk": {_STRESS_MARK: ""},
}
# NLTK's stemmers for these know only the other forms, which come from 8-bit encodings.
_STEMMED_IN_OTHER_LETTERS = ("hu", "ro")

# Grammar only. Stock lists also delete news: us, world, fire, bill, may, who.
# In every language, `max_df` finds the commonest words from the site's own articles.
STOP_WORDS = {
    "en": """
        a an the this that these those each every either neither some any such both all
        i me my myself we our ours ourselves you your yours yourself he him his himself
        she her hers herself it its itself they them their theirs themselves
        what which whom whose when where why how there here
        am is are was were be been being have has had having do does did doing
        can could shall should will would might must
        and but or nor so yet if because although though while whether unless than as then
        about above across after against along among around at before behind below between by
        down during for from in into of off on onto out over since through to towards under
        until up upon with within without
        amid amongst beside besides beyond despite except inside near outside per throughout
        toward via whatever whoever whenever wherever whereas whilst cannot ought
        one ones another other others anyone anything everyone everything someone something
        nobody nothing none many much more most few several less least same own else
        no not only also too very just again still even ever never always often sometimes
        already now once almost rather quite perhaps indeed instead otherwise meanwhile together
        well however therefore thus hence
        become becomes became becoming seem seems seemed get gets got getting
        s t d ll m re ve isn aren wasn weren hasn haven hadn don doesn didn couldn wouldn shouldn
    """,
}


def usual_letters(language: str) -> dict[int, str]:
    """Return a table for `str.translate` that gives a folded word its usual spelling."""
    return {ord(other): usual for other, usual in _USUAL_LETTERS.get(language, {}).items()}


def stemmer(language: str) -> Callable[[str], str] | None:
    """Return a function from a word to its stem, both in the usual spelling, if there is one."""
    if language not in SNOWBALL:
        return None
    stem = snowball.stemmer(SNOWBALL[language])
    if language not in _STEMMED_IN_OTHER_LETTERS:
        return stem
    to_usual = usual_letters(language)
    to_other = {ord(usual): other for other, usual in to_usual.items()}
    return lambda word: stem(word.translate(to_other)).translate(to_usual)
