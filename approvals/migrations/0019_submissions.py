from django.db import migrations, models

_ENDINGS = [("done", "Done"), ("repeatable", "Repeatable"), ("failed", "Failed")]


class Migration(migrations.Migration):
    dependencies = [("approvals", "0018_fill_card_lists")]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("attempt", models.UUIDField()),
                ("sent_at", models.DateTimeField(db_index=True)),
                ("answered_at", models.DateTimeField(null=True)),
                ("ending", models.CharField(blank=True, choices=_ENDINGS, max_length=16)),
                ("encrypted_answer", models.TextField(blank=True)),
            ],
        ),
    ]
