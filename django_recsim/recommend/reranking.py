"""Decides which of the filtered candidates a box shows, and in what order."""

from bisect import insort
from collections.abc import Iterable, Iterator
from math import inf

from django_recsim.engine.blend.reservations import own_story_slots
from django_recsim.engine.exploration import Exploration
from django_recsim.engine.neighbours import Neighbours
from django_recsim.engine.text.copies import are_copies
from django_recsim.extensions import Candidate
from django_recsim.extensions.recommending import Reservation
from django_recsim.recommend.query import Query
from django_recsim.recommend.results import Recommendation
from django_recsim.recommend.rules import Quota, names_of

# Reports of one event have about this text similarity or more.
SAME_STORY = 0.3
# Only copies of one text have this much.
SURE_COPY = 0.9


def rerank(
    candidates: Iterable[Candidate], query: Query, page: Candidate, *, diversify: bool
) -> list[Recommendation]:
    """Fill the slots in the candidates' order, and take no more of them than that needs.

    What would give one story too many slots is used only if nothing else is left, and what editors
    have buried comes after even that. The box then shows its pins, and the rest by their places.
    """
    slots = _Slots(query, page)
    max_per_story = (query.limit + 1) // 2 if diversify else query.limit
    same_story: list[Candidate] = []
    buried: list[Candidate] = []
    for candidate in _in_turn(candidates, slots):
        if query.keeps_order and slots.has_no_room_for(candidate):
            break
        if candidate.is_pinned or query.keeps_order:
            slots.add(candidate)
        elif _is_buried(candidate, query):
            candidate.score = 0.0
            buried.append(candidate)
        elif slots.count_same_story(candidate) >= max_per_story:
            same_story.append(candidate)
        else:
            slots.add(candidate)
        if not slots.free:
            break
    for candidate in [*same_story, *buried]:
        slots.add(candidate)

    shown = sorted(slots.filled, key=lambda each: (not each.is_pinned, each in buried, each.place))
    if query.exploration:
        _explore(shown, buried, query.exploration)
    return _with_falling_scores(shown, slots.filled)


def _in_turn(candidates: Iterable[Candidate], slots: _Slots) -> Iterator[Candidate]:
    """Yield the candidates. A spare one for slots that are already taken waits for its place."""
    waiting: list[Candidate] = []
    for candidate in candidates:
        if candidate.reservation and slots.has_kept(candidate):
            candidate.chance = 1
            insort(waiting, candidate, key=lambda each: each.place)
            continue
        while waiting and not candidate.reservation and waiting[0].place < candidate.place:
            yield waiting.pop(0)
        yield candidate
    yield from waiting


def _explore(shown: list[Candidate], buried: list[Candidate], exploration: Exploration) -> None:
    """Move the entries as the exploration has drawn, and note each one's chance of its slot.

    Entries that an editor's rule has placed stay where they are.
    """
    free = [
        n
        for n, each in enumerate(shown)
        if not (each.is_pinned or each.is_boosted or each in buried)
    ]
    order, chance = exploration.arrange(len(free))
    for slot, candidate in zip(free, [shown[free[n]] for n in order], strict=True):
        shown[slot] = candidate
        candidate.chance *= chance


class _Slots:
    """The slots of one box. They refuse what may not be shown beside the entries that they hold."""

    def __init__(self, query: Query, page: Candidate) -> None:
        self.query = query
        self.page = page
        self.filled: dict[Candidate, Recommendation] = {}
        self._stories: list[set[int]] = []

    @property
    def free(self) -> int:
        return self.query.limit - len(self.filled)

    def add(self, candidate: Candidate) -> None:
        if not self.free or self.has_no_room_for(candidate) or self._is_duplicate(candidate):
            return
        recommendation = Recommendation.from_candidate(candidate)
        if recommendation.is_presentable():
            self.filled[candidate] = recommendation
            self._stories.append(_story(candidate))

    def has_no_room_for(self, candidate: Candidate) -> bool:
        """Return whether a rule forbids the candidate beside the entries so far."""
        maximums = (each for each in self._quotas_of(candidate) if not each.is_minimum)
        return self._is_kept_apart(candidate) or any(map(self._is_met, maximums))

    def has_kept(self, claimant: Candidate) -> bool:
        """Return whether the slots that are kept for this candidate's kind are taken."""
        if claimant.reservation == Reservation.QUOTA:
            return all(self._is_met(each) for each in self._quotas_of(claimant) if each.is_minimum)
        if claimant.reservation == Reservation.EXPLORING:
            return any(each.reservation == Reservation.EXPLORING for each in self.filled)
        return sum(each.is_own_story for each in self.filled) >= own_story_slots(self.query.limit)

    def count_same_story(self, candidate: Candidate) -> int:
        story = _story(candidate)
        return sum(not story.isdisjoint(other) for other in self._stories)

    def _quotas_of(self, candidate: Candidate) -> list[Quota]:
        return [each for each in self.query.quotas if each.subject in names_of(candidate)]

    def _is_met(self, quota: Quota) -> bool:
        return sum(quota.subject in names_of(each) for each in self.filled) >= quota.entries

    def _is_kept_apart(self, candidate: Candidate) -> bool:
        apart = self.query.rules.kept_from(names_of(candidate))
        return bool(apart) and any(not apart.isdisjoint(names_of(other)) for other in self.filled)

    def _is_duplicate(self, candidate: Candidate) -> bool:
        """Return whether it is a near-copy of the page or of an entry. An editor may pin one."""
        if candidate.is_pinned:
            return False
        # Of a feed's earlier pages only the ids are known.
        if self.query.seen and any(map(self.query.has_seen, _neighbours(candidate, SURE_COPY))):
            return True
        title = candidate.title.casefold()
        return any(
            (title and title == other.title.casefold())
            or are_copies(candidate.minhash, other.minhash)
            for other in [self.page, *self.filled]
        )


def _is_buried(candidate: Candidate, query: Query) -> bool:
    return query.rules.buries(
        [each for each in names_of(candidate) if each not in query.common_names]
    )


def _story(candidate: Candidate) -> set[int]:
    """Return the candidate's id, with those of other reports of the same event."""
    return {candidate.id, *_neighbours(candidate, SAME_STORY)}


def _neighbours(candidate: Candidate, similarity: float) -> list[int]:
    return Neighbours.unpack(candidate.text_neighbours).at_least(similarity)


def _with_falling_scores(
    shown: list[Candidate], entries: dict[Candidate, Recommendation]
) -> list[Recommendation]:
    """Return the entries in the order shown. One that stands above a better one gets its score."""
    recommendations, floor = [], -inf
    for candidate in reversed(shown):
        entry = entries[candidate]
        if entry.score < floor:
            entry = entry._replace(score=floor)
        entry.chance, entry.is_own_story = candidate.chance, candidate.is_own_story
        recommendations.append(entry)
        floor = entry.score
    return recommendations[::-1]
