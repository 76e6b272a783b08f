from django.apps.registry import Apps
from django.db import migrations, models


def add_mailboxes(apps: Apps, _editor: object) -> None:
    """People who already have an address get every notice."""
    topics = ["unsettled", "answered", "asked_again", "escalation", "new", "reminder", "expiry"]
    receivers = apps.get_model("approvals", "Receiver").objects
    for person in apps.get_model("approvals", "User").objects.exclude(email=""):
        receivers.create(kind="email", name=person.username, person=person, topics=topics)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0009_webhooks")]

    operations = [
        migrations.AddField("user", "language", models.CharField(blank=True, default="", max_length=16)),
        migrations.AddField("user", "time_zone", models.CharField(blank=True, default="", max_length=64)),
        migrations.RunPython(add_mailboxes, migrations.RunPython.noop),
    ]
