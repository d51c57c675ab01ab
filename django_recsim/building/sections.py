"""Makes rules, campaigns and segments follow a section that the host has renamed.

We know a section only by the name that `get_section` gives. It counts as renamed once its last
article has moved to a name that is new to the site. If articles move to a section that had others
already, the rules stay as they are, since a ban would otherwise spread to those others.
"""

from collections import defaultdict

from django.db.models import QuerySet

from django_recsim import clock, conf
from django_recsim.building.leases import Lease
from django_recsim.models import Article, Campaign, Rule, Segment, State, catalogue
from django_recsim.models.rules import SECTION_FIELDS, editing
from django_recsim.sources import configured, hooks
from django_recsim.sources.refs import Ref
from django_recsim.storage import sql

# Editors who move a section's articles by hand have this long between the first and the last.
MAX_RENAMING_SECONDS = conf.DAY
# The options of a campaign that are lists of sections.
_SECTION_OPTIONS = ("sections", "reader_sections")
# Each of these can rename its part of a section without the others.
_GROUPED_BY = ("source", "language", "site")


class SectionWatch:
    """Notices, during one update, the renaming of a section that anything of ours names."""

    def __init__(self, lease: Lease, revision: int) -> None:
        self._lease = lease
        self._revision = revision
        named = [*Rule.objects.not_ended().values_list(*SECTION_FIELDS)]
        for options in _open_campaigns().values_list("options", flat=True):
            named += (options.get(name, ()) for name in _SECTION_OPTIONS)
        named += (each.criteria.get("sections", ()) for each in Segment.objects.all())
        self._watched = {name for names in named for name in names if name}
        self._samples = [ref for name in self._watched for ref in catalogue.section_sample(name)]
        # Sections that had articles before this update, though it has since rewritten them all.
        self._established: set[str] = set()
        # An old name, a new name, and when the first article moved from one to the other.
        since = clock.now() - MAX_RENAMING_SECONDS
        begun = [each for each in lease.notes.get("section_moves", ()) if each[2] > since]
        self._begun = lease.notes["section_moves"] = begun
        #: By source, the keys of articles that the catalogue may have under a former name.
        self.outdated: dict[str, list[str]] = defaultdict(list)

    def sample_keys(self, label: str) -> list[str]:
        """Return keys to reread, so that renaming a section of old articles is noticed at once."""
        return [ref.key for ref in self._samples if ref.source == label]

    def inspect(self, entries: list[Article]) -> None:
        """Follow any renaming that `entries` show. Call this before they are saved."""
        if not self._watched:
            return
        sections = {entry.id: entry.section for entry in entries}
        moves = set()
        columns = ("section", "listed", "revision")
        for id_, old, was_listed, revision in sql.rows_by_id(Article, columns, list(sections)):
            if was_listed and revision <= self._revision:
                self._established.add(old)
            if old in self._watched and sections[id_] != old:
                moves.add((old, sections[id_]))
        for old, new in sorted(moves):
            if old in self._watched and self._is_new_name(old, new):
                if not self._has_begun(old, new):
                    self._begun.append([old, new, clock.now()])
                self._follow_if_renamed(old)

    def _has_begun(self, old: str, new: str) -> bool:
        """Return whether an article has lately moved from `old` to `new`, when that was new."""
        return any(each[:2] == [old, new] for each in self._begun)

    def _is_new_name(self, old: str, new: str) -> bool:
        """Return whether the section `new` had no articles before they began to leave `old`."""
        if self._has_begun(old, new):
            return True
        earlier = catalogue.in_section(new).filter(listed=True, revision__lte=self._revision)
        return bool(new) and new not in self._established and not earlier.exists()

    def _follow_if_renamed(self, old: str) -> None:
        """Update whatever names `old`, if a source, language or site has emptied it."""
        self._watched.remove(old)  # Asking the sources once in an update is enough.
        groups = defaultdict(list)
        for *group, key in catalogue.in_section(old).values_list(*_GROUPED_BY, "key"):
            groups[tuple(group)].append(key)
        names, is_still_used = set(), False
        for (label, *_), keys in groups.items():
            if (moved_to := self._destinations(old, label, keys)) is None:
                is_still_used = True
            elif moved_to:
                names |= moved_to
                self.outdated[label] += keys
        if new_names := sorted(name for name in names if self._is_new_name(old, name)):
            # If some went to an established section, the old rule stays and says that it is empty.
            keep_old = is_still_used or len(new_names) < len(names)
            with self._lease.transaction():
                _update_rules(old, new_names, keep_old=keep_old)
                _update_segments(old, new_names, keep_old=keep_old)
                _update_campaigns(old, new_names, keep_old=keep_old)
            self._begun[:] = [e for e in self._begun if e[0] != old or e[1] not in new_names]

    def _destinations(self, old: str, label: str, keys: list[str]) -> set[str] | None:
        """Return the sections that these articles have now, or None if any is still in `old`."""
        found: set[str] = set()
        if (source := configured.sources().get(label)) is None:
            return found
        for article in hooks.load(source, keys):
            try:
                with hooks.in_own_language(source, article):
                    found.add(hooks.section_name(source.get_section(article)))
            except Exception as error:
                self._lease.skip(Ref(label, str(article.pk)), error)
            if old in found:
                return None
            self._lease.keep()
        return found


def _update_rules(old: str, new_names: list[str], *, keep_old: bool) -> None:
    """Give each rule about `old` a copy for each new name, and keep the original if asked."""
    with editing():
        for rule in Rule.objects.not_ended():
            fields = [field for field in SECTION_FIELDS if getattr(rule, field) == old]
            for number, name in enumerate(new_names if fields else ()):
                if keep_old or number:
                    rule.pk = None
                vars(rule).update(dict.fromkeys(fields, name), renamed_from=old)
                rule.save()


def _update_segments(old: str, new_names: list[str], *, keep_old: bool) -> None:
    """Add the new names wherever a segment's criteria have `old`."""
    dropped = set() if keep_old else {old}
    with editing():
        for segment in Segment.objects.all():
            if old in (sections := segment.criteria.get("sections", ())):
                segment.criteria["sections"] = sorted({*sections, *new_names} - dropped)
                segment.save(update_fields=["criteria"])


def _open_campaigns() -> QuerySet[Campaign]:
    """Return the campaigns from whose options a list can still be made."""
    return Campaign.objects.exclude(state=State.CLEARED).order_by("pk")


def _update_campaigns(old: str, new_names: list[str], *, keep_old: bool) -> None:
    """Add the new names wherever a campaign's options have `old`."""
    dropped = set() if keep_old else {old}
    for campaign in _open_campaigns().select_for_update().only("options"):
        changed = {
            name: sorted({*campaign.options[name], *new_names} - dropped)
            for name in _SECTION_OPTIONS
            if old in campaign.options.get(name, ())
        }
        if changed:
            campaign.change(options=campaign.options | changed)
