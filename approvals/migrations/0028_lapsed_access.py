from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0027_continuity")]

    operations = [migrations.AddField(model_name="user", name="lapsed_at", field=models.DateTimeField(null=True))]
