from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("news", "0003_muted_sections"),
    ]

    operations = [
        migrations.AddField(
            model_name="story",
            name="district",
            field=models.CharField(
                blank=True,
                choices=[
                    ("harbourside", "Harbourside"),
                    ("wend-valley", "Wend Valley"),
                    ("moors", "The Moors"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="story",
            name="expires_at",
            field=models.DateTimeField(
                blank=True,
                help_text="After this it keeps its page, but is not recommended.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="story",
            name="format",
            field=models.CharField(
                choices=[
                    ("report", "Report"),
                    ("live", "Live"),
                    ("weather", "Weather"),
                    ("notice", "Notice"),
                    ("guide", "Guide"),
                ],
                default="report",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="story",
            name="front_page_position",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="1 is the lead. The newest stories fill any free places.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="story",
            name="latest_news_at",
            field=models.DateTimeField(
                blank=True,
                help_text="When a live blog last had news. A correction is no news.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="story",
            name="premium",
            field=models.BooleanField(default=False, help_text="Only subscribers may read it."),
        ),
    ]
