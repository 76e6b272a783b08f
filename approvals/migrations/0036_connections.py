import uuid

from django.db import migrations, models

import approvals.models.sealed


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0035_lookups"),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150, unique=True)),
                ("url", models.TextField()),
                ("environments", models.JSONField(default=list)),
                ("header_names", models.JSONField(default=list)),
                ("sealed_headers", approvals.models.sealed.SealedField()),
                ("stamp", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.AddField(
            model_name="proposal",
            name="sealed_secret",
            field=approvals.models.sealed.SealedField(blank=True, db_default="", default=""),
        ),
    ]
