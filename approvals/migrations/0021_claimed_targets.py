import json
from typing import Any

from django.db import migrations, models

from admission.routing import target_index


def index_claims(apps: Any, _schema_editor: Any) -> None:
    claimed_target = apps.get_model("approvals", "ClaimedTarget")
    claims = apps.get_model("approvals", "Claim").objects.exclude(kind="in_flight")
    for card_id, environment, footprint in claims.values_list("card", "environment", "footprint").iterator():
        keys = target_index.to_store(environment, json.loads(footprint)["targets"])
        claimed_target.objects.bulk_create(claimed_target(card_id=card_id, key=key) for key in keys)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0020_hash_key")]

    operations = [
        migrations.CreateModel(
            name="ClaimedTarget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.BigIntegerField(db_index=True)),
                ("card", models.ForeignKey("approvals.card", models.PROTECT, related_name="+")),
            ],
        ),
        migrations.RunPython(index_claims),
    ]
