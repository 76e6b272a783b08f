import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0015_failed_attempts"),
    ]

    operations = [
        migrations.CreateModel(
            name="AppliedVersion",
            fields=[
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="applied",
                        serialize=False,
                        to="approvals.matrixversion",
                    ),
                ),
            ],
        ),
    ]
