from django.db import migrations, models

_VERSION = models.OneToOneField(
    "approvals.matrixversion", models.PROTECT, related_name="applied", primary_key=True, serialize=False
)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0015_failed_attempts")]

    operations = [migrations.CreateModel("AppliedVersion", [("version", _VERSION)])]
