from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("django_recsim", "0013_headline_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="Total",
            fields=[
                ("name", models.CharField(max_length=30, primary_key=True, serialize=False)),
                ("value", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
    ]
