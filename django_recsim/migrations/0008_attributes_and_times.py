"""Adds articles' attributes, updates and expiries, and the rules that go by them."""

import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("django_recsim", "0007_box_view_chances"),
    ]

    operations = [
        migrations.CreateModel(
            name="ArticleAttribute",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("attribute", models.BigIntegerField()),
                ("article", models.BigIntegerField(db_index=True)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Attribute",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("text", models.CharField(max_length=255)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="article",
            name="attributes",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="article",
            name="expires",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="article",
            name="updated",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="rule",
            name="attribute",
            field=models.CharField(
                blank=True, db_default="", default="", max_length=255, verbose_name="or attribute"
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="count",
            field=models.SmallIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(100),
                ],
                verbose_name="how many",
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="days",
            field=models.FloatField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.01),
                    django.core.validators.MaxValueValidator(36500),
                ],
                verbose_name="days",
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="other_attribute",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                max_length=255,
                verbose_name="or from the attribute",
            ),
        ),
        migrations.AddField(
            model_name="rule",
            name="under_attribute",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                max_length=255,
                verbose_name="or under the attribute",
            ),
        ),
        migrations.AlterField(
            model_name="rule",
            name="kind",
            field=models.CharField(
                choices=[
                    ("pin", "Pin an article"),
                    ("ban", "Never recommend"),
                    ("boost", "Boost"),
                    ("bury", "Bury"),
                    ("apart", "Keep apart"),
                    ("no_box", "Show no box"),
                    ("at_most", "At most so many in a box"),
                    ("at_least", "At least so many in a box"),
                    ("shelf_life", "Shelf life"),
                ],
                default="pin",
                max_length=10,
                verbose_name="rule",
            ),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(fields=["updated"], name="recsim_article_updated"),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(fields=["section", "published"], name="recsim_article_in_section"),
        ),
        migrations.RemoveIndex(model_name="article", name="recsim_article_section"),
        migrations.AddIndex(
            model_name="articleattribute",
            index=models.Index(fields=["attribute", "article"], name="recsim_attribute_articles"),
        ),
    ]
