from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0016_applied_versions")]

    operations = [
        migrations.AddField("card", "has_new_claim", models.BooleanField(default=False, db_default=False)),
        migrations.AddField("card", "finished_voters", models.TextField(db_default="")),
        migrations.AddField("card", "gist_text", models.TextField(db_default="{}")),
        migrations.AddField("card", "short_state_text", models.TextField(null=True)),
        migrations.AddIndex(
            "card",
            models.Index(condition=models.Q(has_new_claim=True), fields=["changed_at"], name="cards_with_new_claims"),
        ),
    ]
