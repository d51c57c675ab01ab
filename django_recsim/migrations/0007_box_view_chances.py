"""Lets a box view record its entries' chances, and which are on the page's own story."""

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
            name="own_story",
            field=models.IntegerField(db_default=0),
        ),
    ]
