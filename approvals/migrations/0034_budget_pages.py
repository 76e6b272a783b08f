from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0033_trial_summaries"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("type", "budget_nearly_spent")), fields=["at"], name="budget_warnings"
            ),
        ),
        migrations.AddIndex(
            model_name="spend",
            index=models.Index(
                condition=models.Q(("given_back", False)),
                fields=["budget", "at", "pot", "amount", "given_back"],
                name="spends_in_window",
            ),
        ),
    ]
