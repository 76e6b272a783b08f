from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0026_former_names")]

    operations = [
        migrations.AddField("installation", "clock_stepped_at", models.DateTimeField(null=True)),
        migrations.AddField("installation", "timeline", models.PositiveBigIntegerField(null=True)),
    ]
