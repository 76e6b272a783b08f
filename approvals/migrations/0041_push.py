import django.db.models.deletion
from django.db import migrations, models

import approvals.models.sealed


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0040_teamwork"),
    ]

    operations = [
        migrations.CreateModel(
            name="Device",
            fields=[
                (
                    "receiver",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="device",
                        serialize=False,
                        to="approvals.receiver",
                    ),
                ),
                ("browser", models.CharField(max_length=64, unique=True)),
                ("endpoint", models.CharField(max_length=64, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="PushKey",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("sealed_key", approvals.models.sealed.SealedField()),
            ],
        ),
        migrations.AlterField(
            model_name="receiver",
            name="kind",
            field=models.CharField(
                choices=[("email", "Email"), ("apprise", "Chat or push"), ("webhook", "Webhook"), ("push", "Web Push")],
                max_length=8,
            ),
        ),
    ]
