from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("django_recsim", "0012_erased_articles"),
    ]

    operations = [
        migrations.CreateModel(
            name="HeadlineBitmap",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("bits", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HeadlineBlock",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("last_revision", models.BigIntegerField(db_index=True)),
                ("published", models.BinaryField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
    ]
