from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0014_decision_totals")]

    operations = [migrations.AddField(model_name="user", name="failed_attempts", field=models.JSONField(default=dict))]
