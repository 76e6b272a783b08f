from collections import Counter
from typing import Any

from django.db import migrations, models


def count_past_decisions(apps: Any, schema_editor: Any) -> None:
    """Those that are still news are counted when they are spread."""
    event, news, total = (apps.get_model("approvals", name) for name in ("Event", "News", "DecisionTotal"))
    alias = schema_editor.connection.alias
    spread = event.objects.using(alias).filter(~models.Exists(news.objects.filter(event=models.OuterRef("pk"))))
    counts = Counter(
        data["decision"] for data in spread.filter(type="decided").values_list("data", flat=True).iterator()
    )
    total.objects.using(alias).bulk_create(total(verdict=verdict, count=count) for verdict, count in counts.items())


class Migration(migrations.Migration):
    dependencies = [("approvals", "0013_erasure")]

    operations = [
        migrations.CreateModel(
            name="DecisionTotal",
            fields=[
                ("verdict", models.CharField(max_length=24, primary_key=True, serialize=False)),
                ("count", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.RunPython(count_past_decisions, migrations.RunPython.noop),
    ]
