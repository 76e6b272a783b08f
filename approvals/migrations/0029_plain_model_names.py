from django.db import migrations, models

_NAMES = {"Claim": "ActionBlock", "ClaimedTarget": "BlockedTarget", "Mark": "ActionHistory", "News": "OutboxEntry"}


class Migration(migrations.Migration):
    """Only the models get new names. The tables keep theirs."""

    dependencies = [("approvals", "0028_lapsed_access")]

    operations = [
        *(migrations.AlterModelTable(old, f"approvals_{old.lower()}") for old in _NAMES),
        *(migrations.RenameModel(old, new) for old, new in _NAMES.items()),
        migrations.AlterField("ActionBlock", "card", models.ForeignKey("approvals.card", models.PROTECT, "blocks")),
    ]
