from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0026_former_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="installation",
            name="clock_stepped_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="installation",
            name="timeline",
            field=models.PositiveBigIntegerField(null=True),
        ),
    ]
