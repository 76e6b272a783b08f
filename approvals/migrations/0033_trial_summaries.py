import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0032_budgets_and_trials"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="trial_notice_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="summary",
            name="trial_agent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.agent",
            ),
        ),
        migrations.AddField(
            model_name="summary",
            name="trial_tool",
            field=models.CharField(max_length=500, null=True),
        ),
        migrations.AddField(
            model_name="summary",
            name="would_be",
            field=models.CharField(max_length=24, null=True),
        ),
        migrations.AddField(
            model_name="summary",
            name="trial_causes",
            field=models.TextField(null=True),
        ),
        migrations.AddIndex(
            model_name="summary",
            index=models.Index(
                condition=models.Q(("trial_agent__isnull", False)),
                fields=["trial_agent", "submitted"],
                name="trial_cards",
            ),
        ),
    ]
