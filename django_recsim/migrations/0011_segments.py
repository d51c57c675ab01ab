from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("django_recsim", "0010_conversions"),
    ]

    operations = [
        migrations.CreateModel(
            name="SampledMember",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("criteria", models.JSONField(default=dict)),
                ("author", models.CharField(max_length=255, verbose_name="saved by")),
            ],
            options={
                "verbose_name": "segment",
                "verbose_name_plural": "segments",
                "abstract": False,
                "default_permissions": (),
            },
        ),
    ]
