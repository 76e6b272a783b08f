from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0025_fill_search_texts")]

    operations = [
        migrations.AddField("agent", "former_names", models.JSONField(default=list)),
        migrations.AddField("agent", "retired_at", models.DateTimeField(null=True)),
        migrations.AddField(
            "group", "renamed_to", models.ForeignKey("approvals.group", models.CASCADE, "former_names", null=True)
        ),
    ]
