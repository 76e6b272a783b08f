from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0022_repeated_deliveries")]

    operations = [
        migrations.CreateModel(
            "Sighting",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.PositiveIntegerField()),
                ("revision_before", models.PositiveIntegerField(null=True)),
                ("card", models.ForeignKey("approvals.card", models.PROTECT, "+", db_index=False)),
                ("person", models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, "+", db_index=False)),
            ],
            {"constraints": [models.UniqueConstraint(fields=("card", "person"), name="one_sighting_per_person")]},
        ),
    ]
