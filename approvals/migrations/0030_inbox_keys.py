from django.db import migrations, models

_INDEX = models.Index(fields=["inbox_key", "created_at"], condition=models.Q(needs_attention=True), name="inbox_cards")


class Migration(migrations.Migration):
    """Existing cards get no key. The inbox finds their tabs by its general conditions."""

    dependencies = [("approvals", "0029_plain_model_names")]

    operations = [
        migrations.RemoveIndex("card", "inbox_cards"),
        migrations.AddField("card", "inbox_key", models.TextField(db_default="")),
        migrations.AddIndex("card", _INDEX),
    ]
