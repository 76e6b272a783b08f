from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0021_claimed_targets")]

    operations = [
        migrations.AddField(model_name="delivery", name="reached", field=models.TextField(blank=True, default="")),
        migrations.AddField(model_name="delivery", name="repeats", field=models.UUIDField(null=True)),
    ]
