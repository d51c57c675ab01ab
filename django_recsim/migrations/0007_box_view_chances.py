"""Adds to a box view what boxes need to learn from it."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("django_recsim", "0006_delete_proofs"),
    ]

    operations = [
        migrations.AddField(
            model_name="boxview",
            name="chances",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="boxview",
            name="is_repeat",
            field=models.SmallIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="boxview",
            name="own_story",
            field=models.IntegerField(db_default=0),
        ),
    ]
