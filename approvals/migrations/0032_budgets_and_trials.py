import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0031_smaller_rows"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="trial_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.CreateModel(
            name="Spend",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("budget", models.CharField(max_length=500)),
                ("pot", models.CharField(blank=True, max_length=64)),
                ("number", models.BigIntegerField()),
                ("amount", models.TextField()),
                ("total_before", models.TextField()),
                ("at", models.DateTimeField()),
                ("given_back", models.BooleanField(default=False)),
                (
                    "card",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="spends", to="approvals.card"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["budget", "pot", "at", "number"], name="spends_by_time"),
                    models.Index(
                        condition=models.Q(("given_back", True)),
                        fields=["budget", "pot", "at"],
                        name="spends_given_back",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("budget", "pot", "number"), name="one_spend_per_number")
                ],
            },
        ),
    ]
