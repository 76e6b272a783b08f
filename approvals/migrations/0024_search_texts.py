from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0023_sightings")]

    operations = [
        migrations.CreateModel(
            "SearchText",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("erasable", models.BooleanField()),
                ("card", models.ForeignKey("approvals.card", models.PROTECT, related_name="search_texts")),
            ],
        ),
    ]
