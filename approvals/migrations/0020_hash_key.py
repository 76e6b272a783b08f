"""Adds the key of the stored hashes. `hash_key_setup` fills it later, once the secret key is checked."""

from django.db import migrations, models

from approvals.models.sealed import SealedField


class Migration(migrations.Migration):
    dependencies = [("approvals", "0019_submissions")]

    operations = [
        migrations.AddField("installation", "sealed_hash_key", SealedField(blank=True, default="")),
        migrations.AddField("installation", "erasures_in_wal", models.PositiveIntegerField(default=0)),
    ]
