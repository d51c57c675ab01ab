import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="BoxView",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("at", models.BigIntegerField(db_index=True)),
                ("placement", models.CharField(max_length=100)),
                ("strategy", models.CharField(max_length=20)),
                ("article", models.BigIntegerField()),
                ("clicked", models.BigIntegerField()),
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
                "permissions": (("export_targets", "Can download target lists"),),
                "default_permissions": ("view",),
                "indexes": [models.Index(fields=["published"], name="recsim_article_published")],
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
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("reader", "article"), name="recsim_read_once")
                ],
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
    ]
