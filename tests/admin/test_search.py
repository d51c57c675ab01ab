"""Searching for headlines, in each place where staff can."""

import random

import pytest

from django_recsim.building import headlines
from django_recsim.engine.folding import search_terms
from django_recsim.models import Article, Campaign, HeadlineBitmap, HeadlineBlock
from django_recsim.models.headlines import REVISIONS_PER_BLOCK, last_indexed_revision
from django_recsim.reports import search
from django_recsim.tasks import update
from tests.newsroom import browser, id_of, page_text, publish, rule, staff, targets
from tests.searching import SEARCHES, UNMATCHED

pytestmark = [pytest.mark.django_db, pytest.mark.every_database]

ARTICLES, RULES = "/admin/django_recsim/article/", "/admin/django_recsim/rule/"


@pytest.fixture
def indexing(monkeypatch):
    """Each update indexes its articles, however few they are."""
    monkeypatch.setattr(headlines, "MAX_WAITING", 0)


def store(titles, step=1, **fields):
    """Fill the catalogue as an earlier release would have. Later revisions are older articles."""
    rest = {"sensitive": False, "listed": True, "sketch": b"", "fingerprint": 0, **fields}
    start = Article.objects.count() + 1
    Article.objects.bulk_create(
        Article(id=n, title=title, revision=n * step, published=10**9 - 60 * n, **rest)
        for n, title in enumerate(titles, start)
    )


def in_list(client, query, **filters):
    found = client.get(ARTICLES, {"q": query, **filters}).context["cl"].result_list
    return [each.title for each in found]


def in_rule_form(client, query):
    field = {"app_label": "django_recsim", "model_name": "rule", "field_name": "article"}
    found = client.get("/admin/autocomplete/", {**field, "term": query}).json()["results"]
    return [each["text"].rpartition(" (")[0] for each in found]


def in_rules(client, query):
    found = client.get(RULES, {"q": query}).context["cl"].result_list
    return [each.article.title for each in found]


@pytest.mark.parametrize(
    ("find", "is_indexed"), [(in_list, False), (in_rule_form, True), (in_rules, False)]
)
def test_a_search_ignores_case_accents_and_the_shape_of_quotes(editor, find, is_indexed, request):
    if is_indexed:
        request.getfixturevalue("indexing")
    stories = list(map(publish, SEARCHES))
    update()
    assert HeadlineBlock.objects.exists() == is_indexed
    for story in stories:
        rule("boost", story)
    expected = {query: [title] for title, queries in SEARCHES.items() for query in queries}
    expected |= {query: [] for query in UNMATCHED}
    assert {query: find(editor, query) for query in expected} == expected


def test_a_campaign_is_found_by_its_name_in_the_same_way():
    targets("--article", publish("Seed").pk)
    Campaign.objects.update(name="Zürich’s best")
    marketer = browser(staff("marketer", "export_targets"))
    for query, count in {"zurich's": 1, "bern": 0}.items():
        page = marketer.get("/admin/django_recsim/campaign/", {"q": query})
        assert page.context["cl"].result_count == count


def test_odd_searches_are_answered(editor, indexing):
    publish("Plain")
    update()
    for query in ("", " ", "\u0301", "plain " * 2_000):
        assert in_rule_form(editor, query) == ["Plain"]
    for query in ("\0", '"', '""', "🦦", " ".join(map(str, range(2_000)))):
        assert in_rule_form(editor, query) == []


def test_a_search_follows_edits_and_withdrawals(editor, indexing, monkeypatch):
    edited, withdrawn, _kept = (publish(f"Ferry {word}") for word in ("late", "sold", "back"))
    update()
    for max_waiting, title in [(200, "Tram late"), (0, "Tram later")]:
        monkeypatch.setattr(headlines, "MAX_WAITING", max_waiting)
        edited.title, withdrawn.draft = title, True
        edited.save()
        withdrawn.save()
        update()
        assert (in_list(editor, "ferry"), in_list(editor, "tram")) == (["Ferry back"], [title])


def test_a_revision_that_is_given_out_again_is_indexed_again(editor, indexing):
    _first, last = publish("First"), publish("Last")
    update()
    Article.objects.filter(id=id_of(last)).delete()
    last.delete()
    publish("Another")
    update()
    assert last_indexed_revision() == 2
    assert (in_list(editor, "another"), in_list(editor, "first")) == (["Another"], ["First"])


def test_an_upgraded_archive_is_searchable_at_once_and_indexed_by_updates(
    editor, indexing, monkeypatch
):
    monkeypatch.setattr(headlines, "BACKLOG_BLOCKS_PER_UPDATE", 2)
    titles = ["Zürich one", "Zürich two", "Zürich three"]
    store(titles, step=REVISIONS_PER_BLOCK)
    for blocks in (0, 2, 3):
        assert HeadlineBlock.objects.count() == blocks
        assert in_list(editor, "zurich") == titles
        update()


def test_a_block_goes_once_none_of_its_articles_is_left(indexing):
    store(["One", "Two"], step=REVISIONS_PER_BLOCK)
    update()
    per_block = HeadlineBitmap.objects.count() / 2
    Article.objects.filter(title="One").update(revision=2 * REVISIONS_PER_BLOCK + 1)
    update()
    assert (HeadlineBlock.objects.get().id, HeadlineBitmap.objects.count()) == (2, per_block)


def test_a_common_word_gives_the_newest_matches_and_says_so(editor, indexing, monkeypatch):
    for name, value in {"MAX_RESULTS": 3, "CANDIDATES_PER_QUERY": 4, "FEW_ARTICLES": 5}.items():
        monkeypatch.setattr(search, name, value)
    store([f"Ferry {n}" for n in range(20)], step=700, section="News")
    store(["Ferry old", "Ferry older"], step=700, section="Travel")
    update()
    assert in_list(editor, "ferry") == ["Ferry 0", "Ferry 1", "Ferry 2"]
    assert in_rule_form(editor, "") == ["Ferry 0", "Ferry 1", "Ferry 2"]
    assert in_list(editor, "ferry", section="Travel") == ["Ferry old", "Ferry older"]
    assert in_list(editor, "ferry", o="2") == ["Ferry 2", "Ferry 1", "Ferry 0"]
    notice = "The search stopped at the newest 3 matches."
    assert notice in editor.get(ARTICLES, {"q": "ferry"}).text
    assert notice not in editor.get(ARTICLES, {"q": "ferry old"}).text
    assert "22 articles" in page_text(editor.get(ARTICLES))


def test_the_index_finds_what_reading_every_headline_finds_and_reads_few(indexing, monkeypatch):
    chance = random.Random(0)
    letters = "abcdefghijklmnoprstu" + "".join(map(chr, range(0x4E00, 0x4E40)))
    words = ["".join(chance.choices(letters, k=chance.randint(1, 8))) for _ in range(2_000)]
    titles = [" ".join(chance.choices(words, k=6)) for _ in range(900)]
    store(titles, step=20)
    update()
    checked, has_terms = [], search.has_terms
    monkeypatch.setattr(search, "has_terms", lambda *both: checked.append(1) or has_terms(*both))
    matches = 0
    for title in chance.sample(titles, 40):
        start = chance.randrange(len(title) - 1)
        terms = search_terms(title[start : start + chance.randint(2, 12)])
        expected = [n for n, each in enumerate(titles, 1) if all(term in each for term in terms)]
        assert search.find_articles(Article.objects.all(), terms) == expected
        matches += len(expected)
    assert matches <= len(checked) < matches + 40 * len(titles) / 50
