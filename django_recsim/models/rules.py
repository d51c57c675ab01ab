"""What editors decide: rules that overrule the models, and experiments that compare them."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.template.defaultfilters import floatformat
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from django_recsim import clock
from django_recsim.extensions.recommending import MAX_STRATEGY_LENGTH
from django_recsim.models.base import PrimaryManager, PrimaryModel, PrimaryQuerySet
from django_recsim.models.builds import Artifact, ArtifactKind, Job
from django_recsim.models.catalogue import Article
from django_recsim.models.conversions import KIND_PATTERN, MAX_KIND_LENGTH
from django_recsim.sources import attributes
from django_recsim.sources.attributes import MAX_NAMED_LENGTH
from django_recsim.storage import sql

MAX_PLACEMENT_LENGTH = 100
# No build publishes the rules' version, so it has a generation of its own.
_GENERATION = 1

# The fields by which a rule names an article, a section or an attribute.
ARTICLE_FIELDS = ("article", "under_article", "other_article")
SECTION_FIELDS = ("section", "under_section", "other_section")
ATTRIBUTE_FIELDS = ("attribute", "under_attribute", "other_attribute")


@contextmanager
def editing() -> Iterator[None]:
    """Open a transaction in which nobody else who uses this can change rules or experiments."""
    with sql.atomic():
        # A write takes the lock, since SQLite has no SELECT FOR UPDATE. It also publishes the
        # generation that the rules' version is filed under.
        while not Job.objects.filter(name="rules").update(generation=_GENERATION):
            Job.objects.bulk_create([Job(name="rules")], ignore_conflicts=True)
        yield


class AnnouncingQuerySet[M: models.Model](PrimaryQuerySet[M]):
    """Tells every process of the changes for which Django sends no signal."""

    def update(self, **values: Any) -> int:
        if changed := super().update(**values):
            _announce_change()
        return changed

    def bulk_create(self, *args: Any, **kwargs: Any) -> list[M]:
        created = super().bulk_create(*args, **kwargs)
        _announce_change()
        return created


class AnnouncingManager[M: models.Model](PrimaryManager[M]):
    def get_queryset(self) -> AnnouncingQuerySet[M]:
        return AnnouncingQuerySet(self.model, using=self._db)


class RuleKind(models.TextChoices):
    PIN = "pin", _("Pin an article")
    BAN = "ban", _("Never recommend")
    BOOST = "boost", _("Boost")
    BURY = "bury", _("Bury")
    APART = "apart", _("Keep apart")
    NO_BOX = "no_box", _("Show no box")
    AT_MOST = "at_most", _("At most so many in a box")
    AT_LEAST = "at_least", _("At least so many in a box")
    SHELF_LIFE = "shelf_life", _("Shelf life")


# The kinds of rule that have a use for each field, where not all do.
_QUOTAS = {RuleKind.AT_MOST, RuleKind.AT_LEAST}
_USED_BY = {
    "article": set(RuleKind) - _QUOTAS,
    "section": set(RuleKind) - {RuleKind.PIN, RuleKind.BOOST},
    "attribute": set(RuleKind) - {RuleKind.PIN},
    "under_article": {RuleKind.PIN},
    "under_section": {RuleKind.PIN},
    "under_attribute": {RuleKind.PIN},
    "placement": {RuleKind.PIN, *_QUOTAS},
    "other_article": {RuleKind.APART},
    "other_section": {RuleKind.APART},
    "other_attribute": {RuleKind.APART},
    "count": _QUOTAS,
    "days": {RuleKind.SHELF_LIFE},
}
MAX_QUOTA, MAX_SHELF_LIFE_DAYS = 100, 36_500


class RuleManager(AnnouncingManager["Rule"]):
    def not_ended(self) -> models.QuerySet[Rule]:
        return self.exclude(ends__lte=clock.for_query(clock.now()))


def _article(label: Any) -> Any:
    return models.ForeignKey(
        Article,
        models.DO_NOTHING,
        verbose_name=label,
        null=True,
        blank=True,
        db_constraint=False,
        related_name="+",
    )


def _attribute(label: Any) -> Any:
    return models.CharField(
        label, max_length=MAX_NAMED_LENGTH, blank=True, default="", db_default=""
    )


class Rule(PrimaryModel):
    """An editor's rule about an article, a section or an attribute.

    A pin may say where it holds, and a rule that keeps two apart names the other one.
    """

    kind = models.CharField(_("rule"), max_length=10, choices=RuleKind, default=RuleKind.PIN)
    article = _article(_("article"))
    section = models.CharField(_("or section"), max_length=255, blank=True)
    attribute = _attribute(_("or attribute"))
    under_article = _article(_("under the article"))
    under_section = models.CharField(_("or in the section"), max_length=255, blank=True)
    under_attribute = _attribute(_("or under the attribute"))
    placement = models.CharField(_("in the placement"), max_length=MAX_PLACEMENT_LENGTH, blank=True)
    other_article = _article(_("from the article"))
    other_section = models.CharField(_("or from the section"), max_length=255, blank=True)
    other_attribute = _attribute(_("or from the attribute"))
    count = models.SmallIntegerField(
        _("how many"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_QUOTA)],
    )
    days = models.FloatField(
        _("days"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0.01), MaxValueValidator(MAX_SHELF_LIFE_DAYS)],
    )
    starts = models.DateTimeField(_("starts"), null=True, blank=True)
    ends = models.DateTimeField(_("ends"), null=True, blank=True)
    note = models.CharField(_("note"), max_length=255, blank=True)
    # The former name of a section whose renaming this rule has followed.
    renamed_from = models.CharField(max_length=255, default="", db_default="", editable=False)

    objects: ClassVar[RuleManager] = RuleManager()

    article_id: int | None
    under_article_id: int | None
    other_article_id: int | None

    class Meta:
        verbose_name = _("rule")
        verbose_name_plural = _("rules")

    def __str__(self) -> str:
        sentences = {
            RuleKind.PIN: gettext("Pin %(it)s everywhere"),
            RuleKind.BAN: gettext("Never recommend %(it)s"),
            RuleKind.BOOST: gettext("Boost %(it)s"),
            RuleKind.BURY: gettext("Bury %(it)s"),
            RuleKind.APART: gettext("Keep %(it)s apart from %(other)s"),
            RuleKind.NO_BOX: gettext("Show no box under %(it)s"),
            RuleKind.AT_MOST: gettext("At most %(count)s from %(it)s in a box"),
            RuleKind.AT_LEAST: gettext("At least %(count)s from %(it)s in a box"),
            RuleKind.SHELF_LIFE: gettext("Recommend %(it)s for %(days)s days"),
        }
        if self.days == 1:
            sentences[RuleKind.SHELF_LIFE] = gettext("Recommend %(it)s for one day")
        elif self.days is None:
            sentences[RuleKind.SHELF_LIFE] = gettext("Recommend %(it)s at any age")
        if self.placement:
            sentences[RuleKind.AT_MOST] = gettext(
                "At most %(count)s from %(it)s in “%(placement)s”"
            )
            sentences[RuleKind.AT_LEAST] = gettext(
                "At least %(count)s from %(it)s in “%(placement)s”"
            )
        under = _name(self.under_article, self.under_section, self.under_attribute)
        if under and self.placement:
            sentences[RuleKind.PIN] = gettext("Pin %(it)s under %(under)s, in “%(placement)s”")
        elif under:
            sentences[RuleKind.PIN] = gettext("Pin %(it)s under %(under)s")
        elif self.placement:
            sentences[RuleKind.PIN] = gettext("Pin %(it)s in “%(placement)s”")
        return sentences[RuleKind(self.kind)] % {
            "it": _name(self.article, self.section, self.attribute) or gettext("other articles"),
            "other": _name(self.other_article, self.other_section, self.other_attribute),
            "count": self.count,
            "days": floatformat(self.days, "-2"),
            "under": under,
            "placement": self.placement,
        }

    def clean(self) -> None:
        errors = self._errors_in_subjects()
        for name in ATTRIBUTE_FIELDS:
            try:
                setattr(self, name, getattr(self, name) and attributes.parse(getattr(self, name)))
            except ValueError:
                errors[name] = _("Write a name and a value, as in region:north.")
        if self.kind in _QUOTAS and self.count is None:
            errors["count"] = _("Say how many.")
        for name in ("under_article", "other_article"):
            if self.article_id and self.article_id == getattr(self, f"{name}_id"):
                errors[name] = _("An article is never recommended under itself.")
        for name, kinds in _USED_BY.items():
            if self.kind not in kinds and self.serializable_value(name):
                errors[name] = _("This kind of rule has no use for this. Empty it, to go on.")
        for name in ("starts", "ends"):
            # Near the ends of the calendar a change of zone overflows, and no rule could be loaded.
            if (when := getattr(self, name)) and not 2000 <= when.year <= 2200:
                errors[name] = _("Choose a year from 2000 to 2200, or leave it empty.")
        if self.starts and self.ends and self.ends <= self.starts:
            errors["ends"] = _("The end must come after the start.")
        if errors:
            raise ValidationError(errors)

    def _errors_in_subjects(self) -> dict[str, Any]:
        """Return an error for each place in which the rule names too much or too little."""
        errors: dict[str, Any] = {}
        fields = zip(ARTICLE_FIELDS, SECTION_FIELDS, ATTRIBUTE_FIELDS, strict=True)
        it, under, other = (sum(bool(self.serializable_value(f)) for f in each) for each in fields)
        either = _("Choose an article, a section or an attribute, but only one.")
        if self.kind == RuleKind.PIN:
            if not self.article_id:
                errors["article"] = _("Choose the article.")
        elif self.kind == RuleKind.BOOST and it != 1:
            errors["article"] = _("Choose an article or an attribute, but not both.")
        elif self.kind in _QUOTAS and it != 1:
            errors["section"] = _("Choose a section or an attribute, but not both.")
        elif it > 1 or (not it and self.kind != RuleKind.SHELF_LIFE):
            errors["article"] = either
        elif not it and self.days is None:
            errors["days"] = _("A shelf life for all other articles needs a number of days.")
        if under > 1:
            errors["under_article"] = either
        if self.kind == RuleKind.APART and other != 1:
            errors["other_article"] = either
        return errors


def _name(article: Article | None, section: str, attribute: str) -> str:
    if article:
        return gettext("“%s”") % article.title
    if attribute:
        return gettext("articles with %s") % attribute
    return section and gettext("the section %s") % section


class Experiment(PrimaryModel):
    """A comparison of two strategies in one placement. It runs until it is stopped."""

    name = models.CharField(_("name"), max_length=200)
    placement = models.CharField(_("placement"), max_length=MAX_PLACEMENT_LENGTH, blank=True)
    first = models.CharField(_("strategy A"), max_length=MAX_STRATEGY_LENGTH, default="blend")
    second = models.CharField(_("strategy B"), max_length=MAX_STRATEGY_LENGTH, default="latest")
    share = models.SmallIntegerField(
        _("readers who get B, in percent"),
        default=50,
        validators=[MinValueValidator(10), MaxValueValidator(90)],
    )
    # A kind of conversion. It is chosen beforehand, since each measure adds to the risk of error.
    goal = models.CharField(
        pgettext_lazy("of an experiment", "goal"),
        max_length=MAX_KIND_LENGTH,
        blank=True,
        default="",
        db_default="",
        validators=[
            RegexValidator(
                KIND_PATTERN.pattern, _("Name a conversion in lower case, such as “subscribed”.")
            )
        ],
    )
    started = models.DateTimeField(_("started"), auto_now_add=True)
    stopped = models.DateTimeField(_("stopped"), null=True, editable=False)
    # Null once it has stopped. This stands in for a partial index, which MariaDB lacks.
    running_in = models.GeneratedField(
        expression=models.Case(models.When(stopped__isnull=True, then="placement")),
        output_field=models.CharField(max_length=MAX_PLACEMENT_LENGTH),
        db_persist=True,
    )

    objects: ClassVar[AnnouncingManager[Self]] = AnnouncingManager()

    class Meta:
        verbose_name = _("experiment")
        verbose_name_plural = _("experiments")
        constraints = [
            models.UniqueConstraint(fields=["running_in"], name="recsim_one_running_experiment")
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.first == self.second:
            raise ValidationError(_("Choose two different strategies."))
        running = Experiment.objects.filter(stopped=None, placement=self.placement)
        if not self.stopped and (other := running.exclude(pk=self.pk).first()):
            raise ValidationError(
                gettext("“%s” is running in this placement. Stop it first.") % other
            )


@receiver([post_save, post_delete], sender=Rule)
@receiver([post_save, post_delete], sender=Experiment)
def _announce_change(**kwargs: Any) -> None:
    """Store a new version of the rules. Every box fetches it, so a change holds at once."""
    with editing():
        Artifact.objects.write(
            _GENERATION, ArtifactKind.RULES_VERSION, [(0, secrets.token_bytes(8))]
        )
