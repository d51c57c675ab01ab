from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("django_recsim", "0011_segments"),
    ]

    operations = [
        migrations.AddField(
            model_name="erasure",
            name="article_digest",
            field=models.BigIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="erasure",
            name="during_list",
            field=models.BooleanField(db_default=True),
        ),
        migrations.AlterField(
            model_name="erasure",
            name="reader",
            field=models.BigIntegerField(db_index=True),
        ),
    ]
