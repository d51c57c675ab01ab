import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ArticleTally",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("seen", models.BigIntegerField()),
                ("clicks", models.BigIntegerField()),
                ("finished", models.BigIntegerField()),
                ("article", models.BigIntegerField(db_index=True)),
                ("day", models.IntegerField(db_index=True)),
                ("own_box", models.SmallIntegerField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("owner", models.BigIntegerField(db_index=True)),
                ("step", models.CharField(max_length=30)),
                ("number", models.IntegerField()),
                ("worker", models.BigIntegerField(default=0)),
                ("claimed_until", models.BigIntegerField(default=0)),
                ("data", models.BinaryField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="BoxView",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.BigIntegerField(db_index=True)),
                ("placement", models.CharField(max_length=100)),
                ("strategy", models.CharField(max_length=20)),
                ("article", models.BigIntegerField()),
                ("entries", models.BinaryField()),
                ("experiment", models.BigIntegerField()),
                ("bucket", models.SmallIntegerField()),
                ("clicked", models.BigIntegerField()),
                ("finished", models.SmallIntegerField()),
                ("counted", models.SmallIntegerField()),
                ("pending", models.SmallIntegerField(db_index=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DroppedReads",
            fields=[
                ("day", models.IntegerField(primary_key=True, serialize=False)),
                ("count", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("model", models.BigIntegerField(db_index=True)),
                ("vector", models.BinaryField()),
                ("revision", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reader", models.BigIntegerField()),
                ("at", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Experiment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                (
                    "placement",
                    models.CharField(blank=True, max_length=100, verbose_name="placement"),
                ),
                (
                    "first",
                    models.CharField(
                        choices=[
                            ("blend", "Blend"),
                            ("similar", "Similar"),
                            ("also_read", "Also read"),
                            ("trending", "Trending"),
                            ("latest", "Latest articles"),
                        ],
                        default="blend",
                        max_length=20,
                        verbose_name="strategy A",
                    ),
                ),
                (
                    "second",
                    models.CharField(
                        choices=[
                            ("blend", "Blend"),
                            ("similar", "Similar"),
                            ("also_read", "Also read"),
                            ("trending", "Trending"),
                            ("latest", "Latest articles"),
                        ],
                        default="latest",
                        max_length=20,
                        verbose_name="strategy B",
                    ),
                ),
                (
                    "share",
                    models.SmallIntegerField(
                        default=50,
                        validators=[
                            django.core.validators.MinValueValidator(10),
                            django.core.validators.MaxValueValidator(90),
                        ],
                        verbose_name="readers who get B, in percent",
                    ),
                ),
                ("started", models.DateTimeField(auto_now_add=True, verbose_name="started")),
                (
                    "stopped",
                    models.DateTimeField(editable=False, null=True, verbose_name="stopped"),
                ),
            ],
            options={
                "verbose_name": "experiment",
                "verbose_name_plural": "experiments",
            },
        ),
        migrations.CreateModel(
            name="ExperimentTally",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("seen", models.BigIntegerField()),
                ("clicks", models.BigIntegerField()),
                ("finished", models.BigIntegerField()),
                ("experiment", models.BigIntegerField(db_index=True)),
                ("bucket", models.SmallIntegerField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ImportedHour",
            fields=[
                ("hour", models.IntegerField(primary_key=True, serialize=False)),
                ("marks", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("name", models.CharField(max_length=30, primary_key=True, serialize=False)),
                ("owner", models.BigIntegerField(default=0)),
                ("lease_until", models.BigIntegerField(default=0)),
                ("generation", models.BigIntegerField(default=0)),
                ("started", models.BigIntegerField(default=0)),
                ("succeeded", models.BigIntegerField(default=0)),
                ("summary", models.TextField(default="")),
                ("error", models.TextField(default="")),
                ("notes", models.JSONField(default=dict)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="OptOut",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PendingView",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reader", models.BigIntegerField(db_index=True)),
                ("addresses", models.JSONField()),
                ("network", models.BigIntegerField()),
                ("at", models.BigIntegerField()),
                (
                    "depth",
                    models.SmallIntegerField(
                        choices=[(0, "Opened"), (1, "Walled"), (2, "Read"), (3, "Finished")]
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PlacementTally",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("seen", models.BigIntegerField()),
                ("clicks", models.BigIntegerField()),
                ("finished", models.BigIntegerField()),
                ("hour", models.IntegerField(db_index=True)),
                ("placement", models.CharField(db_index=True, max_length=100)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="QueryShape",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("parameters", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ReadTally",
            fields=[
                ("hour", models.IntegerField(primary_key=True, serialize=False)),
                ("reads", models.BigIntegerField()),
                ("finished", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Salt",
            fields=[
                ("day", models.IntegerField(primary_key=True, serialize=False)),
                ("value", models.CharField(max_length=64)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Article",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("source", models.CharField(max_length=255, verbose_name="source")),
                ("key", models.TextField(verbose_name="key")),
                ("title", models.TextField(verbose_name="title")),
                ("published", models.BigIntegerField(verbose_name="published")),
                ("language", models.CharField(max_length=255, verbose_name="language")),
                ("site", models.CharField(max_length=255, verbose_name="site")),
                ("section", models.CharField(max_length=255, verbose_name="section")),
                ("sensitive", models.BooleanField(verbose_name="sensitive")),
                ("listed", models.BooleanField(verbose_name="listed")),
                ("sketch", models.BinaryField()),
                ("fingerprint", models.BigIntegerField()),
                ("revision", models.BigIntegerField(db_index=True)),
            ],
            options={
                "verbose_name": "article",
                "verbose_name_plural": "articles",
                "permissions": (
                    ("view_article", "Can see the overview, the map and each article’s boxes"),
                    ("export_targets", "Can make and download campaigns"),
                    (
                        "handle_privacy",
                        "Can fetch and erase any reader’s history, and stop profiling",
                    ),
                    (
                        "act_for_readers",
                        "Can ask for and record reads as any reader, through the API",
                    ),
                ),
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["published"], name="recsim_article_published"),
                    models.Index(fields=["section"], name="recsim_article_section"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Address",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "article",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="django_recsim.article",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Map",
            fields=[],
            options={
                "verbose_name": "map",
                "verbose_name_plural": "map",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_recsim.article",),
        ),
        migrations.CreateModel(
            name="Member",
            fields=[],
            options={
                "verbose_name": "reader",
                "verbose_name_plural": "readers",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_recsim.article",),
        ),
        migrations.CreateModel(
            name="Overview",
            fields=[],
            options={
                "verbose_name": "overview",
                "verbose_name_plural": "overview",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_recsim.article",),
        ),
        migrations.CreateModel(
            name="PrivacyRequest",
            fields=[],
            options={
                "verbose_name": "privacy request",
                "verbose_name_plural": "privacy requests",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("django_recsim.article",),
        ),
        migrations.CreateModel(
            name="Campaign",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("author", models.CharField(max_length=255, verbose_name="made by")),
                ("created", models.BigIntegerField()),
                ("options", models.JSONField(default=dict)),
                ("secret", models.BigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("waiting", "Being made"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                            ("cleared", "Expired"),
                        ],
                        db_index=True,
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("attempts", models.SmallIntegerField(default=0)),
                ("percent", models.SmallIntegerField(default=0)),
                ("message", models.TextField(default="")),
                ("made", models.BigIntegerField(default=0)),
                ("recipients", models.BigIntegerField(default=0, verbose_name="recipients")),
                ("report", models.JSONField(default=dict)),
                ("sent", models.BigIntegerField(db_index=True, default=0)),
                ("sender", models.CharField(default="", max_length=255)),
                ("measured", models.BigIntegerField(default=0)),
                ("results", models.JSONField(default=list)),
                ("next_edition", models.BigIntegerField(db_index=True, default=0)),
                ("is_edition", models.BooleanField(default=True)),
                (
                    "series",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="editions",
                        to="django_recsim.campaign",
                    ),
                ),
            ],
            options={
                "verbose_name": "campaign",
                "verbose_name_plural": "campaigns",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Download",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("user", models.CharField(max_length=255)),
                ("by_feed", models.BooleanField(default=False)),
                ("at", models.BigIntegerField()),
                ("format", models.CharField(max_length=20)),
                ("rows", models.BigIntegerField(null=True)),
                ("left_out", models.JSONField(default=dict)),
                (
                    "campaign",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="downloads",
                        to="django_recsim.campaign",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Read",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reader", models.BigIntegerField()),
                ("article", models.BigIntegerField()),
                ("at", models.BigIntegerField()),
                ("last_at", models.BigIntegerField(db_index=True)),
                (
                    "depth",
                    models.SmallIntegerField(
                        choices=[(0, "Opened"), (1, "Walled"), (2, "Read"), (3, "Finished")]
                    ),
                ),
                ("crowd", models.BigIntegerField(db_index=True)),
                ("from_box", models.SmallIntegerField()),
                ("by_link", models.SmallIntegerField()),
                ("box_view", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["reader", "at"], name="recsim_read_latest")],
                "constraints": [
                    models.UniqueConstraint(fields=("reader", "article"), name="recsim_read_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="RouteTally",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("seen", models.BigIntegerField()),
                ("clicks", models.BigIntegerField()),
                ("finished", models.BigIntegerField()),
                ("article", models.BigIntegerField()),
                ("under", models.BigIntegerField()),
                ("placement", models.CharField(max_length=100)),
                ("last_day", models.IntegerField(db_index=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
                "indexes": [models.Index(fields=["article", "seen"], name="recsim_route_busiest")],
            },
        ),
        migrations.CreateModel(
            name="Row",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("generation", models.BigIntegerField()),
                (
                    "kind",
                    models.SmallIntegerField(
                        choices=[
                            (1, "Cosine"),
                            (2, "Text"),
                            (3, "Text Vector"),
                            (4, "Text Term"),
                            (5, "Text Head"),
                            (6, "Links"),
                            (7, "Progress"),
                            (8, "Shelf"),
                            (9, "Shelf Version"),
                            (10, "Weights"),
                            (11, "Weights Version"),
                            (12, "Rules Version"),
                            (13, "Map"),
                            (14, "Proof"),
                        ]
                    ),
                ),
                ("item", models.BigIntegerField()),
                ("data", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("generation", "kind", "item"), name="recsim_row_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("pin", "Pin an article"),
                            ("ban", "Never recommend"),
                            ("boost", "Boost an article"),
                            ("bury", "Bury"),
                            ("apart", "Keep apart"),
                            ("no_box", "Show no box"),
                        ],
                        default="pin",
                        max_length=10,
                        verbose_name="rule",
                    ),
                ),
                (
                    "section",
                    models.CharField(blank=True, max_length=255, verbose_name="or section"),
                ),
                (
                    "under_section",
                    models.CharField(blank=True, max_length=255, verbose_name="or in the section"),
                ),
                (
                    "placement",
                    models.CharField(blank=True, max_length=100, verbose_name="in the placement"),
                ),
                (
                    "other_section",
                    models.CharField(
                        blank=True, max_length=255, verbose_name="or from the section"
                    ),
                ),
                ("starts", models.DateTimeField(blank=True, null=True, verbose_name="starts")),
                ("ends", models.DateTimeField(blank=True, null=True, verbose_name="ends")),
                ("note", models.CharField(blank=True, max_length=255, verbose_name="note")),
                (
                    "article",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="django_recsim.article",
                        verbose_name="article",
                    ),
                ),
                (
                    "other_article",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="django_recsim.article",
                        verbose_name="from the article",
                    ),
                ),
                (
                    "under_article",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="django_recsim.article",
                        verbose_name="under the article",
                    ),
                ),
            ],
            options={
                "verbose_name": "rule",
                "verbose_name_plural": "rules",
            },
        ),
        migrations.CreateModel(
            name="CampaignPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.SmallIntegerField(
                        choices=[
                            (1, "Lines"),
                            (2, "Articles"),
                            (3, "Chosen Articles"),
                            (4, "Chosen Readers"),
                            (5, "Suppressed"),
                            (6, "Read Articles"),
                        ]
                    ),
                ),
                ("lowest", models.BigIntegerField(default=0)),
                ("highest", models.BigIntegerField(default=0)),
                ("given", models.BinaryField(default=b"")),
                ("data", models.BinaryField()),
                (
                    "campaign",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="django_recsim.campaign",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(
                        fields=["campaign", "kind", "lowest", "highest"], name="recsim_part"
                    )
                ],
            },
        ),
    ]
