"""The stored hashes are keyed after the migrations, by `services.hash_keys`, once the secret key has been checked."""

from django.db import migrations, models

import approvals.models.sealed


class Migration(migrations.Migration):
    dependencies = [("approvals", "0019_submissions")]

    operations = [
        migrations.AddField(
            model_name="installation",
            name="sealed_hash_key",
            field=approvals.models.sealed.SealedField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="installation", name="erasures_in_wal", field=models.PositiveIntegerField(default=0)
        ),
    ]
