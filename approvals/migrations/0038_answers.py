import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0037_touches"),
    ]

    operations = [
        migrations.AddField(
            model_name="decision",
            name="content",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.content",
            ),
        ),
    ]
