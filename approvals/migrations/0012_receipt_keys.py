import django.utils.timezone
from django.db import migrations, models

import approvals.models.receipts


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0011_audit_chain"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReceiptKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("salt", models.CharField(default=approvals.models.receipts.new_salt, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("published_until", models.DateTimeField(null=True)),
            ],
        ),
    ]
