import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0025_fill_search_texts"),
    ]

    operations = [
        migrations.AddField(model_name="agent", name="former_names", field=models.JSONField(default=list)),
        migrations.AddField(model_name="agent", name="retired_at", field=models.DateTimeField(null=True)),
        migrations.AddField(
            model_name="group",
            name="renamed_to",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="former_names",
                to="approvals.group",
            ),
        ),
    ]
